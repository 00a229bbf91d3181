"""A conversation with a router that answers, and starts, reports on and steers goals."""
