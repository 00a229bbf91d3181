"""Shell text as a tree."""
