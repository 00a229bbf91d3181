"""Real `kill -9` at random moments, and the promises that must hold afterwards."""
