"""`rx init` and `rx model`: choosing, getting and saving a model."""
