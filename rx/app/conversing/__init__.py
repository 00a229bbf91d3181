"""A goal as the other side of a conversation, for clients that send the whole talk each time."""
