"""What users add to rx: the kinds of plugin, and how they are found and loaded."""
