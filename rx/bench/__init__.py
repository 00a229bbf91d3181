"""The pure parts of `rx bench`: suites and statistics."""
