"""The `git` tool."""
