"""`rx bench`: runs suites of goals, scores them, and times models."""
