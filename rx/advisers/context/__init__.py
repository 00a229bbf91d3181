"""Fits each request to its model's window."""
