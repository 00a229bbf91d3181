"""Runs within a goal, for a flow's stages and for `delegate`. A plain goal loads none of it."""
