"""Somebody else's request, in the form of Chat Completions, put to a model on any wire."""
