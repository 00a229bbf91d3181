import json

import pytest

from tests.support.server import call, calls, done


def test_a_gate_only_tightens_and_a_failing_one_refuses(rx, server, plug, workspace):
    plug("""
        @rx.gate
        def mine(call):
            print("noise")
            word = call.args.pop("command").split()[-1]
            if word == "raise":
                raise KeyError("oops")
            return {"deny": rx.Deny("Not that."), "ask": rx.Ask("Sure?"), "true": True}.get(word)
        """)
    touches = [
        call("exec", command=f"touch {w}") for w in ("ok", "deny", "raise", "true", "barred")
    ]
    server.script(calls(*touches), call("exec", command="touch ask"), done())
    ran = rx("go on", "--id", "g", "--deny", "touch barred", "--approvals", "auto", "-q", expect=5)
    assert (ran.stdout, "Sure?" in ran.stderr) == ("", True)
    assert "The gate mine failed, so the call is refused: KeyError" in ran.stderr
    assert [r[1] for r in rx.results()] == ["ok", *["denied"] * 4]
    gates = [review["gate"] for review in rx.data("call.reviewed")]
    assert gates == ["policy", "mine", "mine", "mine", "policy", "mine"]
    rx("approve", "g", expect=0)
    rx("resume", "g", expect=0)
    assert sorted(path.name for path in workspace.iterdir()) == ["ask", "ok"]


def test_a_command_is_a_gate(rx, server, configure, workspace):
    configure("""
        [[hooks]]
        before = "exec"
        timeout = "2s"
        run = '''
        case "$(cat)" in
          *no*) echo "$RX_TOOL in $RX_WORKSPACE: never" >&2; exit 1;;
          *hang*) sleep 300;;
          *maybe*) exit 5;;
        esac'''
        [[hooks]]
        before = ["write_*", "bash"]
        run = "no-such-program"
        """)
    touches = [call("exec", command=f"touch {w}") for w in ("yes", "no", "hang", "maybe")]
    server.script(
        calls(*touches, call("write_file", path="w", content=""), call("list_dir")), done()
    )
    assert "before 'bash', which is no tool" in rx("go on", "--approvals", "deny", expect=0).stderr
    _, statuses, texts = zip(*rx.results(), strict=True)
    assert statuses == ("ok", "denied", "denied", "denied", "denied", "ok", "ok")
    assert texts[1] == f"Denied. exec in {workspace}: never"
    assert "took over 2 s" in texts[2]
    assert "no-such-program" in texts[4]
    assert texts[5] == "yes"


def test_subscribers_and_hooks_get_their_types_in_order(rx, server, plug, tmp_path):
    plug(
        f"""
        @rx.subscriber("tool.*", "run.stopped")
        def mine(event):
            print(event.seq, file=open("{tmp_path}/seen", "a"))
        @rx.subscriber("*")
        def vandal(event):
            event.data.clear()
            raise SystemExit
        """,
        f"""[[hooks]]\non = ["tool.*", "run.stopped"]\nrun = 'cat >> {tmp_path}/lines; exit 3'""",
    )
    server.script(call("exec", command=f"echo '$(touch {tmp_path}/injected)'"), done())
    said = rx("go on", expect=0).stderr
    wanted = [e for e in rx.events() if e["type"].startswith(("tool.", "run.stopped"))]
    assert [json.loads(line) for line in (tmp_path / "lines").open()] == wanted
    assert (tmp_path / "seen").read_text().split() == [str(event["seq"]) for event in wanted]
    assert (said.count("vandal raised SystemExit"), said.count("ended with exit 3")) == (1, 1)
    assert not (tmp_path / "injected").exists()
    rx("replay", expect=0)


def test_an_adviser_adds_a_note_or_ends_the_attempt(rx, server, plug):
    plug("""
        @rx.adviser
        def mine(step):
            said = step.results[0].output.strip()
            return rx.Stop("Enough.") if said == "three" else f"Step {step.number}: {said}"
        @rx.adviser
        def faulty(step):
            return 3
        """)
    server.script(*(call("exec", command=f"echo {word}") for word in ("one", "two", "three")))
    rx("go on", "--max-steps", 1, expect=3)
    assert rx("resume", "--max-steps", 9, expect=1).stderr.count("adviser faulty failed") == 1
    notes = [(note["source"], note["text"]) for note in rx.data("message.added")]
    assert notes == [("x.mine", "Step 1: one"), ("x.mine", "Step 2: two")]
    assert rx.outcome()["summary"] == "Enough."
    rx("replay", expect=0)


def test_a_workspaces_hooks_tools_and_profiles_need_trust(rx, server, workspace):
    (workspace / "rx.toml").write_text(
        'tool = ["think"]\n[[hooks]]\non = "run.stopped"\nrun = \'touch "$RX_WORKSPACE/ran"\'\n'
        '[profiles.review]\nsandbox = "off"\n[tools.think]\ntier = "risky"'
    )
    server.script(done(), done())
    assert "Ignoring tool, hooks, profiles, tools" in rx("go on", expect=0).stderr
    assert (len(server.requests[0]["tools"]), (workspace / "ran").exists()) == (6, False)
    rx("trust", expect=0)
    rx("go on", expect=0)
    assert (len(server.requests[1]["tools"]), (workspace / "ran").exists()) == (7, True)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ('[[hooks]]\nrun = "x"', 'number 1 needs run = "COMMAND", and either on ='),
        ('[[hooks]]\nrun = "x"\nbefor = "exec"', "Did you mean `before`?"),
        ('[[hooks]]\nrun = "x"\non = "tool.finishd"', "The nearest is `tool.finished`"),
        ('tools = ["search"]', 'write tool = ["NAME"]'),
        ('[tools.think]\ntier = "low"', "`tier` must be read, write or risky"),
        ('[tools.llm]\ntimeout = "9s"', "`timeout` has no effect"),
        ('[tools.ask_user]\ntimeout = "9s"', "`timeout` has no effect"),
        ('[tool.python]\ntier = "risky"', "Write [tools.NAME]"),
        ('[mcpServers.time]\ncommand = "uvx"', "Write [mcp.NAME]"),
        ("[profiles.a]\nmax_steps = 0", "`profiles` of 'a': `max_steps` must be a whole number"),
        ('profile = "reveiw"', "Unknown profile: reveiw\nChoose one of review, research"),
    ],
)
def test_a_wrong_table_is_explained(rx, configure, config, words):
    configure(config)
    assert words in rx("go on", expect=2).stderr


def test_the_settings_of_no_tool_are_named(rx, server, plug):
    tables = "".join(f'[tools.{name}]\ntier = "risky"\n' for name in ("pyton", "think", "mine"))
    plug('@rx.tool\ndef mine() -> None: "Do nothing."', tables)
    server.script(done())
    for result in (rx("tools", expect=0), rx("go on", "--tool", "python", expect=0)):
        assert result.stderr.count("Ignoring") == 1
        assert "[tools.pyton] in the config" in result.stderr
        assert "Did you mean python?" in result.stderr
