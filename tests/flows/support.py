from tests.support.turns import call


def submit(**artifact):
    return call("submit", **artifact)


def write(path, content):
    return call("write_file", path=path, content=content)


def verdict(ok, reason="Because."):
    return submit(ok=ok, reason=reason)


def said(request):
    """Everything in a request's messages, as one text."""
    return "\n".join(str(message.get("content") or "") for message in request["messages"])


def tools_of(request):
    return {tool["function"]["name"] for tool in request.get("tools", ())}


def steps_in(request):
    return sum(message["role"] == "assistant" for message in request["messages"])


def started(rx, goal=None):
    return [e["run"] for e in rx.events(goal) if e["type"] == "stage.started"]


def by_branch(rx, *scripts):
    """Answers each branch from its own list, whichever of them asks first."""

    def respond(request):
        seeds = {
            data["model"].get("seed"): int(data["options"]["branch"].split(".")[-2])
            for data in rx.data("run.configured")
            if "branch" in data["options"]
        }
        return scripts[seeds[request.get("seed")] - 1][steps_in(request)]

    return respond


def replays(rx, *goal):
    rx("replay", *goal, expect=0)
