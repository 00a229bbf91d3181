"""Sends a finished run's requests again and does nothing else: the floor of a step's time.

Usage: bare_client.py URL LAST_BODY_FILE SIZE... Each of rx's requests extends the one before, so
the last one and the sizes give them all.
"""

import http.client
import sys
from pathlib import Path
from urllib.parse import urlsplit

_CLOSING = b"]}"


def main(url: str, last_body: str, *sizes: str) -> None:
    address, last = urlsplit(url), Path(last_body).read_bytes()
    connection = http.client.HTTPConnection(address.netloc)
    for size in sizes:
        body = last[: int(size) - len(_CLOSING)] + _CLOSING
        connection.request("POST", f"{address.path}/chat/completions", body)
        connection.getresponse().read()


if __name__ == "__main__":
    main(*sys.argv[1:])
