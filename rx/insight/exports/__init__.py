"""Goals in other programs' formats."""
