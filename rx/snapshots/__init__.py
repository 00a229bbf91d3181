"""Snapshots of a workspace, and what can be done with them, on the machine that has it."""
