"""The tools beyond the default six: which there are, which a goal gets, and where each runs."""
