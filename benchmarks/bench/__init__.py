"""Measurements of rx, one file a section."""
