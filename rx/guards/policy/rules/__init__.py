"""What the gate knows about programs and paths, as data, one file a topic."""
