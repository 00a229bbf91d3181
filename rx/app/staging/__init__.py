"""Reads flows, and runs them: a run for each stage, over the goal's one log."""
