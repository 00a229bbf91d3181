"""Which model should work next. Nothing here opens one, or reads a clock."""
