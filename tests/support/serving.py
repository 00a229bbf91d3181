"""Runs the installed `rx serve` on a free port.

with Served(rx, "--max-goals", 2) as served:
    goal = served.start("Write a.txt")["id"]
    assert served.at_rest(goal)["state"] == "done"
"""

import json

import httpx

TOKEN = "a-token-for-the-tests"


class Client:
    """`http` sends the token."""

    def __init__(self, url, token=TOKEN):
        self.url, self.token = url, token
        self.headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=url, headers=self.headers, timeout=60, trust_env=False)

    def get(self, path, expect=200, **params):
        return _body(self.http.get(path, params=params), expect)

    def post(self, path, expect=200, **body):
        return _body(self.http.post(path, json=body), expect)

    def openai(self, **options):
        """The official client."""
        from openai import DefaultHttpxClient, OpenAI

        direct = DefaultHttpxClient(trust_env=False)
        options = {"api_key": self.token, "max_retries": 0, **options}
        return OpenAI(base_url=f"{self.url}/v1", http_client=direct, **options)

    def start(self, goal, **choices):
        return self.post("/v1/goals", 201, goal=goal, **choices)

    def at_rest(self, goal):
        report = self.get(f"/v1/goals/{goal}", wait=50)
        assert report["state"] not in ("queued", "running"), report
        return report

    def events(self, goal, **params):
        """Over SSE, as they come."""
        with self.http.stream("GET", f"/v1/goals/{goal}/events", params=params) as response:
            assert response.status_code == 200
            for line in response.iter_lines():
                if line.startswith("data: "):
                    yield json.loads(line.removeprefix("data: "))


class Served(Client):
    """With `token=None` the server makes one up."""

    def __init__(self, rx, *args, token=TOKEN, port=0, env=None, **options):
        self._rx, self.errors = rx, None
        env = {"RX_SERVE_TOKEN": token, **(env or {})}
        self.process = rx.start("serve", "--port", port, *args, env=env, **options)
        self.process.stdout.readline()
        self.link = self.process.stdout.readline().strip()
        assert self.link, rx.finish(self.process)
        url, _, generated = self.link.partition("/?token=")
        super().__init__(url.rstrip("/"), token or generated)
        self.port = int(self.url.rpartition(":")[2])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        if self.errors is None:
            self.process.terminate()
            result = self._rx.finish(self.process)
            self.errors = result.stderr
            self.http.close()
            assert "A request failed" not in self.errors, self.errors
        return self.process.returncode


def _body(response, expect):
    assert response.status_code == expect, response.text
    return response.json()
