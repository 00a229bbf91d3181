"""Pools of workers on NATS JetStream. Only what talks to the broker imports nats-py."""
