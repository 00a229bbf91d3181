"""Flows: declared graphs of stages. Nothing here runs one; `rx.app.staging` does."""
