"""Models: one file a wire protocol, and what they share."""
