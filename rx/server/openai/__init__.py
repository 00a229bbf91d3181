"""Chat Completions as a server speaks it."""
