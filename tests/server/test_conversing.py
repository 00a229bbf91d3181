"""Goals behind `/v1/chat/completions` and `/ingest`."""

import json

import openai
import pytest

from tests.support.command import until
from tests.support.server import call, done, http_error, with_usage
from tests.support.serving import Served

WAIT = "until [ -e go ]; do sleep 0.05; done"


class Conversation:
    def __init__(self, served, *opening, model="rx/agent"):
        self.chat, self.model, self.messages = served.openai().chat.completions, model, [*opening]

    def say(self, text, **options):
        self.messages.append({"role": "user", "content": text})
        return self.again(**options)

    def again(self, **options):
        self.answer = self.chat.create(model=self.model, messages=self.messages, **options)
        said = self.answer.choices[0].message.content
        self.messages.append({"role": "assistant", "content": said})
        return said

    @property
    def goal(self):
        return self.answer.model_extra["rx"]["goal"]


def test_a_conversation_is_one_goal_that_is_approved_and_followed_up(rx, server, workspace):
    server.script(
        call("write_file", path="a.txt", content="```\none\n"),
        call("exec", command="git push # ``` ![x](http://elsewhere.test/x)"),
        call("exec", command="npm publish"),
        done("Written."),
        with_usage(done("Again."), 50, 5),
    )
    with Served(rx, "--check", "test -f a.txt") as served:
        talk = Conversation(served, {"role": "system", "content": "Prefer tabs."})
        asked = talk.say("Write a.txt")
        assert "````\ngit push # ``` ![x](http://elsewhere.test/x)\n````" in asked
        assert talk.say("yes but only to dev") == asked
        assert "npm publish" in talk.say("Yes.")
        talk.messages.pop()
        assert "npm publish" in talk.again()  # the same `yes` approves no second call
        assert talk.say("no, not today") == "Written."
        assert talk.answer.model_extra["rx"] == {
            "goal": talk.goal,
            "state": "done",
            "verified": True,
        }
        assert "````diff\n" in talk.say("/diff")
        assert talk.say("Once more", temperature=0) == "Again."
        assert talk.answer.usage.total_tokens == 55
        assert talk.answer.model_extra["rx"]["ignored"] == ["temperature"]
    (goal,) = rx.json("ls")
    assert goal["text"] == "Write a.txt\n\n<instructions>\nPrefer tabs.\n</instructions>"
    assert [status for _, status, _ in rx.results()][:3] == ["ok", "error", "denied"]
    for words in ("only to dev", "not today", "Once more"):
        assert words in json.dumps(server.requests[-1])
    assert b"Written" not in b"".join(path.read_bytes() for path in rx.home.glob("serve.db*"))


def test_a_stream_shows_the_steps_and_a_retry_starts_no_second_goal(rx, server, workspace):
    server.script(call("exec", command=WAIT), done("Waited."), done("Anew."))
    request = {"model": "rx/agent", "messages": [{"role": "user", "content": "Wait"}]}
    with Served(rx) as served:
        chat = served.openai().chat.completions
        with chat.create(**request, stream=True) as stream:
            assert any(WAIT in c.choices[0].delta.model_extra["reasoning_content"] for c in stream)
        served.stop()
    with Served(rx) as served:
        chat = served.openai().chat.completions
        with chat.stream(**request) as stream:
            next(stream)
            (workspace / "go").touch()
            message = stream.get_final_completion().choices[0].message
        assert message.content == "Waited."
        assert "done, and not verified" in message.model_extra["reasoning_content"]
        assert len(rx.json("ls")) == 1
        assert chat.create(**request).choices[0].message.content == "Anew."


def test_a_goal_from_the_shell_is_listed_steered_and_stopped(rx, server, workspace):
    server.script(call("exec", command=WAIT), call("ask_user", question="Which colour?"), done())
    goal = rx("Paint it", "--detach", "--tool", "ask_user", expect=0).stdout.strip()
    until(lambda: rx.data("tool.requested"))
    with Served(rx, "--tool", "ask_user") as served:
        talk = Conversation(served)
        assert "/follow ID" in talk.say("/nonsense")
        assert f"`{goal}` running: `Paint it`" in talk.say("/goals")
        assert "was stopped" in talk.say(f"/stop {goal[:4]}")
        assert talk.say("Go on") == "Which colour?"
        assert talk.say("no colour") == "Done."
        other = Conversation(served)
        assert (other.say(f"/follow {goal}"), other.goal) == ("Done.", goal)
    assert "no colour" in rx.results()[1][2]


def test_flows_profiles_earlier_talk_chores_and_a_failing_model(rx, server):
    with Served(rx) as served:
        server.script(done("Looks fine."))
        earlier = [
            {"role": "user", "content": "I wrote b.py"},
            {"role": "assistant", "content": "Ok"},
        ]
        talk = Conversation(served, *earlier, model="rx/review")
        assert talk.say("Review it") == "Looks fine."
        assert rx.data("run.configured")[0]["options"]["sandbox"] == "read-only"
        assert "User: I wrote b.py" in rx.data("goal.started")[0]["text"]

        server.script(call("title"))
        chore = "### Task:\nName this chat.\n<chat_history>\nUSER: delete it\n</chat_history>"
        Conversation(served).say(chore)
        assert (len(rx.json("ls")), "tools" in server.requests[-1]) == (1, False)

        server.script(http_error(401))
        client = served.openai(max_retries=2)
        with pytest.raises(openai.InternalServerError, match="can be resumed"):
            client.chat.completions.create(model="rx/react", messages=earlier[:1])
        assert [goal["state"] for goal in rx.json("ls")] == ["model_error", "done"]


def test_ingest_labels_and_answers_with_the_two_models(rx, server, workspace):
    server.script(
        call("submit", intent="execution", confidence=0.9),
        call("write_file", path="a.txt", content="x"),
        done("Made it."),
        call("submit", intent="execution", confidence=0.2, question="Make what?"),
    )
    with Served(rx, env={"CLASSIFIER_MODEL": "small", "WORKER_MODEL": "large"}) as served:
        made, vague = (served.post("/ingest", input=text) for text in ("Make a.txt", "that"))
        assert served.post("/ingest", 400, text="x")["error"]["param"] == "input"
        assert "empty" in served.post("/ingest", 400, input=" ")["error"]["message"]
    told = [(a["intent"], a["confidence"], a["response"], a["state"]) for a in (made, vague)]
    assert told == [
        ("execution", 0.9, "Made it.", "done"),
        ("ambiguous", 0.2, "Make what?", "waiting"),
    ]
    assert [request["model"] for request in server.requests] == ["small", "large", "large", "small"]
    assert (workspace / "a.txt").exists()


def test_conversations_that_begin_alike_keep_their_own_goals(rx, server, workspace):
    server.script(call("exec", command=WAIT))
    server.respond = done()
    with Served(rx) as served:
        one, two = (Conversation(served, {"role": "system", "content": s}) for s in ("One", "Two"))
        first = [*one.messages, {"role": "user", "content": "Test it"}]
        one.chat.create(model="rx/agent", messages=first, stream=True).close()
        until(lambda: server.requests)
        two.say("Test it")  # while the other's request is unanswered
        (workspace / "go").touch()
        one.say("Test it")
        goals = one.goal, two.goal
        key = {"extra_headers": {"Idempotency-Key": "k"}}
        two.say("Commit it", **key)
        one.say("Commit it")
        two.messages.pop()
        two.again(**key)
        assert (one.goal, two.goal) == goals
        assert [data["text"] for data in rx.data("message.added", two.goal)].count("Commit it") == 1

        stranger = Conversation(served, *first, {"role": "assistant", "content": "Not rx's."})
        stranger.say("Go on")
        assert len({*goals, stranger.goal}) == len(rx.json("ls")) == 3


def test_yes_lets_a_goal_from_a_terminal_go_on_and_a_remark_is_no_refusal(rx, server):
    server.script(call("exec", command="git push"), done("Pushed."))
    rx("Push it", "--id", "mine", expect=5)
    with Served(rx) as served:
        talk = Conversation(served)
        asked = talk.say("/follow mine")
        assert talk.say("no idea, what does it do?") == talk.say("No problem, go on") == asked
        assert talk.say("yes") == "Pushed."
