"""Stages that an external agent works in."""
