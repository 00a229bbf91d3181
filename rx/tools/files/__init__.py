"""What the file tools share: paths, encodings, safe saving and diffs."""
