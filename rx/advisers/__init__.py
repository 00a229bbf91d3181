"""Heuristics that watch a run between steps and log what they conclude."""
