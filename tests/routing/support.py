from tests.support.server import ScriptedServer, http_error

QUOTA = http_error(429, {"error": {"type": "insufficient_quota", "message": "No credit."}})


def limited(seconds):
    return http_error(429, "Slow down.", {"Retry-After": str(seconds)})


def dead_url():
    with ScriptedServer() as server:
        return server.url


def routes(rx):
    return [(r["from"], r["model"], r["cause"]) for r in rx.data("model.routed")]


def answerers(rx):
    return [reply["model"] for reply in rx.data("model.replied")]


def keys_seen(server):
    return {visit.headers.get("authorization") for visit in server.visits}
