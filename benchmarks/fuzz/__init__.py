"""The code behind scripts/fuzz."""
