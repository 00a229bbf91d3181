"""The embedded model: `fetch` finds or downloads it, and `engine` serves it on loopback."""
