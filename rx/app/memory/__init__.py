"""Joins memory to the config, to past goals and to running ones."""
