"""The `calculator` tool."""
