"""Passes a client's request to a configured model, with routing and telemetry, and no goal."""
