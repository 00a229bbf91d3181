"""The built-in tools: one file a tool, and what they share."""
