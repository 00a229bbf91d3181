"""A goal with several models: `--fallback` and `-m auto`. Other goals import none of this."""
