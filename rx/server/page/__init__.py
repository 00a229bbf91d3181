"""The web page, and the file that `rx show --html` writes. Neither needs the extra `server`."""
