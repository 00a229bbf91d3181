import plistlib
import subprocess
from pathlib import Path

import pytest

from tests.deploy.support import DEPLOY, output_of, served
from tests.support.command import RX
from tests.support.serving import TOKEN
from tests.support.sshd import free_port
from tests.support.turns import call, done

pytestmark = pytest.mark.real

PLIST = DEPLOY / "launchd/local.rx.server.plist"


@pytest.fixture
def job():
    return plistlib.loads(PLIST.read_bytes())


@pytest.fixture
def home(rx):
    """As docs/deploy.md lays it out."""
    home = Path(rx.env["HOME"])
    (home / ".config/rx").mkdir(parents=True)
    (home / ".local/opt/rx/bin").mkdir(parents=True)
    (home / ".local/opt/rx/bin/rx").symlink_to(RX)
    return home


def test_libplist_reads_the_same_job(job, tmp_path):
    output_of("plistutil", "-i", PLIST, "-o", tmp_path / "binary")
    assert plistlib.loads((tmp_path / "binary").read_bytes(), fmt=plistlib.FMT_BINARY) == job
    assert job["Label"] == PLIST.stem
    assert job["AbandonProcessGroup"] is True


def test_its_command_serves_goals_that_cannot_read_the_token(job, home, server, workspace):
    port, variables = free_port(), home / ".config/rx/server.env"
    variables.write_text(f"""
        RX_SERVE_TOKEN={TOKEN}
        RX_FOLDER={workspace}
        RX_OPTIONS="--port {port} --base-url {server.url}"
        RX_MODEL=scripted
        RX_DISCOVER=off
    """)
    server.script(call("exec", command=f"cat {variables} >seen"), done())
    env = job["EnvironmentVariables"] | {"HOME": str(home)}

    with served(job["ProgramArguments"], port, env, cwd="/") as client:
        assert client.at_rest(client.start("find the token")["id"])["state"] == "done"

    assert (workspace / "seen").read_text() == ""
    assert str(port) in (home / ".local/state/rx/server.log").read_text()


def test_without_a_folder_it_serves_none_and_logs_why(job, home):
    (home / ".config/rx/server.env").write_text(f"RX_SERVE_TOKEN={TOKEN}")
    env = job["EnvironmentVariables"] | {"HOME": str(home)}
    assert subprocess.run(job["ProgramArguments"], env=env, timeout=30).returncode != 0
    assert "RX_FOLDER: Set it" in (home / ".local/state/rx/server.log").read_text()
