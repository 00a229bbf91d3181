"""Judges of single programs, one file a family."""
