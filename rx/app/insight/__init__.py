"""Joins `rx.insight` to the store, the config and the models."""
