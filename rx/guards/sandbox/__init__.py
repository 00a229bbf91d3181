"""Confines commands and file tools. docs/sandbox.md says what is promised."""
