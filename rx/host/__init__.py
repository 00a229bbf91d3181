"""What several modules need from the machine that rx runs on."""
