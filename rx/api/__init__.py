"""rx inside another Python program. It stands on `rx.app`, as the command line does."""
