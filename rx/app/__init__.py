"""Wires the modules to the core: what a command or a program calls to work on goals."""
