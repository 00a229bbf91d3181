"""The user's `config.toml` and a workspace's `rx.toml`."""
