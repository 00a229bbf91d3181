"""rx: an agent that you hand a goal in a shell and can walk away from."""

__version__ = "0.1.0"
__all__ = ["__version__"]
