"""Goals over HTTP, from their start to a fork."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.command import until
from tests.support.server import call, done
from tests.support.serving import Served


def test_a_goal_is_started_approved_followed_up_and_forked(rx, server, workspace):
    server.script(
        call("write_file", path="a.txt", content="one\n"),
        call("exec", command="git push"),
        call("exec", command="npm publish"),
        done("Written."),
    )
    with Served(rx, "--allow", "true") as served:
        started = served.start("Write a.txt", check="test -f a.txt")
        goal, path = started["id"], f"/v1/goals/{started['id']}"
        waiting = served.at_rest(goal)["waiting"]
        assert waiting["arguments"] == {"command": "git push"}
        assert "waits no more" in served.post(f"{path}/approve", 409, call="c9")["error"]["message"]
        served.post(f"{path}/say", text="Use tabs.")
        served.post(f"{path}/approve", call=waiting["call"])
        served.post(f"{path}/deny", call=served.at_rest(goal)["waiting"]["call"], reason="Not yet.")
        report = served.at_rest(goal[:5])
        assert (report["state"], report["verified"], report["result"]) == ("done", True, "Written.")
        assert (report["changed_files"], report["workspace"]) == (["a.txt"], str(workspace))
        assert [status for _, status, _ in rx.results(goal)][1:3] == ["error", "denied"]
        assert "Use tabs." in str(server.requests[-1])
        assert "Not yet." in str(server.requests[-1])
        assert "+one" in served.get(f"{path}/diff")["patch"]

        served.post(f"{path}/resume", 409)
        server.script(call("write_file", path="a.txt", content="two\n"), done("Again."))
        served.post(f"{path}/resume", message="Now two.")
        assert served.at_rest(goal)["result"] == "Again."

        assert "no step 99" in served.post(f"{path}/fork", 400, at=99)["error"]["message"]
        server.script(call("exec", command="cat a.txt"), done("Forked."))
        fork = served.post(f"{path}/fork", 201, at=1, message="Show it.", start=True)["id"]
        assert served.at_rest(fork)["forked"]["parent"] == goal
        assert ("exec", "ok", "one") in [(n, s, out.strip()) for n, s, out in rx.results(fork)]
        page = served.get("/v1/goals", limit=1)
        assert ([row["id"] for row in page["data"]], page["has_more"]) == ([fork], True)
        assert served.get("/v1/goals", offset=1, state="done")["data"][0]["id"] == goal
        assert served.get("/v1/goals", state="failed")["data"] == []

        steps = served.get(f"{path}/steps", count=2, until=3)
        assert (steps["first_step"], steps["steps"]) == (2, 6)
        log = rx.events(goal)
        replies = [n for n, event in enumerate(log) if event["type"] == "model.replied"]
        assert steps["events"] == log[replies[1] : replies[3]]
        assert served.get(f"{path}/steps")["events"] == log


def test_one_key_starts_one_goal_at_once_and_across_a_restart(rx, server):
    server.respond = done()

    def post(served, goal="Once"):
        return served.http.post("/v1/goals", json={"goal": goal}, headers={"Idempotency-Key": "k"})

    with Served(rx) as served, ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(post, [served] * 6))
        assert sorted(answer.status_code for answer in answers) == [200] * 5 + [201]
        (goal,) = {answer.json()["id"] for answer in answers}
        served.at_rest(goal)
    with Served(rx) as served:
        assert (post(served).json()["id"], len(server.requests)) == (goal, 1)
        assert post(served, "Another").status_code == 409
        rx("rm", goal, expect=0)
        served.get(f"/v1/goals/{goal}", 404)
        assert post(served).status_code == 201


def test_a_goal_from_a_shell_is_answered_and_stopped(rx, server):
    server.script(call("ask_user", question="Which colour?"), call("exec", command="sleep 100"))
    rx("run", "Paint it", "--id", "own", "--tool", "ask_user", "--max-steps", 500, expect=5)
    with Served(rx, "--tool", "ask_user") as served:
        assert served.get("/v1/goals/own")["waiting"]["is_question"]
        assert served.post("/v1/goals/own/say", text="Blue.")["state"] == "waiting"
        served.post("/v1/goals/own/resume")
        until(lambda: len(rx.data("call.reviewed", "own")) == 2)
        assert "Blue." in str(server.requests[-1])
        served.post("/v1/goals/own/resume", 409)
        assert served.post("/v1/goals/own/stop")["state"] == "interrupted"


def test_a_goal_that_cannot_start_leaves_nothing(rx):
    with Served(rx, "--max-cost", 1) as served:
        assert "price" in served.post("/v1/goals", 400, goal="Go on")["error"]["message"]
        assert served.get("/v1/goals")["data"] == []
