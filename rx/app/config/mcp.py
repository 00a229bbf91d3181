"""The `[mcp.NAME]` tables of a config file."""
