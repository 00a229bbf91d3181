"""The log, the pure kernel that reads it, and the ports through which it acts."""
