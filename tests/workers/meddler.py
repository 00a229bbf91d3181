"""Stands between a runner and the test's broker, and repeats or drops what the runner publishes."""

import socket
import threading
from contextlib import suppress


class Meddler:
    """`copies(subject, payload)` says how many times a message arrives."""

    def __init__(self, broker, copies=lambda subject, payload: 1):
        self.published = []
        self._broker_port, self._copies = broker.port, copies
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"nats://127.0.0.1:{self._listener.getsockname()[1]}/pool"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def saw(self, text):
        return any(text in payload for _, payload in self.published)

    def redeliver(self):
        """Publish everything again, and return once the broker has it."""
        with socket.create_connection(("127.0.0.1", self._broker_port)) as broker:
            again = b"".join(_publication(*message) for message in self.published)
            broker.sendall(b'CONNECT {"verbose": false}\r\n' + again + b"PING\r\n")
            assert b"PONG\r\n" in broker.makefile("rb")

    def _accept(self):
        with suppress(OSError):
            while True:
                runner, _ = self._listener.accept()
                broker = socket.create_connection(("127.0.0.1", self._broker_port))
                for end in (runner, broker):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for job in (self._pass_on, self._pass_back):
                    threading.Thread(target=job, args=(runner, broker), daemon=True).start()

    def _pass_on(self, runner, broker):
        with suppress(OSError), runner.makefile("rb") as stream:
            for line in stream:
                verb, *words = line.split()
                if verb not in (b"PUB", b"HPUB"):
                    broker.sendall(line)
                    continue
                body = stream.read(int(words[-1]) + 2)
                # Copies go without headers, by which JetStream would know them.
                subject, payload = words[0], body[int(words[-2]) if verb == b"HPUB" else 0 : -2]
                if copies := self._copies(subject, payload):
                    broker.sendall(line + body + _publication(subject, payload) * (copies - 1))
                self.published.append((subject, payload))
        with suppress(OSError):
            broker.shutdown(socket.SHUT_RDWR)

    def _pass_back(self, runner, broker):
        with runner, broker, suppress(OSError):
            while data := broker.recv(2**16):
                runner.sendall(data)


def _publication(subject, payload):
    return b"PUB %b %d\r\n%b\r\n" % (subject, len(payload), payload)
