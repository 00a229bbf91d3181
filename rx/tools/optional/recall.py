"""The `recall` tool. The runner carries it out, as memory lies on its machine."""
