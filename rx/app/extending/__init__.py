"""Joins the user's gates, advisers, subscribers and hooks to a goal that has any."""
