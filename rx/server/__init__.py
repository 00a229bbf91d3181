"""`rx serve`: goals and models over HTTP. Only `page/` works without the extra `server`."""
