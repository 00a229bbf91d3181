"""Everyday development, inside the sandbox, with packages and servers that the tests make."""

import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest


@pytest.fixture
def developer(own_machine):
    """Has credentials that the tools look for and cannot read."""
    machine = own_machine
    for name in (".netrc", ".git-credentials", ".cargo/credentials.toml", ".pypirc"):
        machine.put(machine.home / name, "# made up")
    machine.put(machine.home / ".npmrc", "//example.invalid/:_authToken=made-up")
    return machine


def with_programs(machine, *names):
    for name in names:
        found = shutil.which(name)
        assert found, f"{name} is not installed"
        machine.env["PATH"] += f":{os.path.dirname(found)}"


def serve(machine, folder):
    """From a background job, whose port a later call reads in its log."""
    server = f"python3 -S -m http.server -b 127.0.0.1 -d {folder} 0"
    log = machine.sh(server, background=True).details["log"]
    wait = f"until grep -o -m1 'http://127[0-9.:]*' {log}; do sleep 0.02; done"
    return machine.ok(wait)


@pytest.mark.real  # installing pip itself takes seconds
def test_a_venv_and_pip_install_from_a_server_on_loopback(developer):
    with zipfile.ZipFile(developer.outside / "greet-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greet.py", "print('hello')")
        about = {
            "METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }
        for name, text in about.items():
            wheel.writestr(f"greet-1.0.dist-info/{name}", text)
    url = serve(developer, developer.outside)
    developer.ok("python3 -m venv env")
    said = developer.ok(
        f"env/bin/pip install --disable-pip-version-check --no-index -f {url} greet"
    )
    assert "WARNING" not in said
    assert developer.ok("env/bin/python -m greet") == "hello"


def test_a_server_on_loopback_answers_a_later_call(machine):
    machine.put(machine.workspace / "page", "served")
    port = serve(machine, ".").rpartition(":")[2]
    fetch = f"exec 3<>/dev/tcp/127.0.0.1/{port}; printf 'GET /page\\r\\n\\r\\n' >&3; cat <&3"
    assert machine.ok(fetch).endswith("served")


def test_pytest_with_temporary_files(developer):
    developer.env["VIRTUAL_ENV"] = sys.prefix  # or rx takes its own environment off PATH
    test = "def test_it(tmp_path, capfd):\n    (tmp_path / 'a').write_text('a')\n"
    developer.put(developer.workspace / "test_it.py", test)
    assert "1 passed" in developer.ok("python3 -m pytest -q")


def test_multiprocessing_and_shared_memory(machine):
    code = (
        "import multiprocessing as m, multiprocessing.shared_memory as s\n"
        "s.SharedMemory(create=True, size=1).unlink()\n"
        "with m.get_context('fork').Pool(2) as pool: print(pool.map(abs, [-1, -2]))"
    )
    assert machine.ok(machine.python(code)) == "[1, 2]"


def test_a_pty_and_the_usual_devices(machine):
    code = "import pty; pty.spawn(['sh', '-c', 'test -t 0 && echo terminal > /dev/tty'])"
    assert machine.ok(machine.python(code)) == "terminal"
    usual = (
        "head -c1 /dev/urandom > /dev/null; cat <(echo a) > /dev/stdout; cat <<< b > /dev/stderr"
    )
    assert machine.ok(usual) == "a\nb"


@pytest.mark.real
def test_npm_install(developer):
    with_programs(developer, "npm", "node")
    package = {"name": "greet", "version": "1.0.0", "scripts": {"postinstall": "touch built"}}
    developer.put(developer.outside / "package/package.json", json.dumps(package))
    developer.put(developer.outside / "package/index.js", "console.log('hello')")
    developer.prepare("tar czf greet.tgz package", developer.outside)
    url = serve(developer, developer.outside)
    developer.put(developer.workspace / "package.json", "{}")
    quiet = f"--registry {url} --no-audit --no-fund --no-update-notifier"
    developer.ok(f"npm install {quiet} {url}/greet.tgz")
    assert developer.ok("node -e 'require(\"greet\")'") == "hello"
    assert (developer.workspace / "node_modules/greet/built").exists()
    assert any((developer.home / ".npm/_cacache").iterdir())


@pytest.mark.real
def test_cargo_build_with_a_fetched_dependency(developer):
    with_programs(developer, "cargo", "cc")
    developer.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    developer.env["RUSTUP_AUTO_INSTALL"] = "0"
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    developer.put(developer.outside / "Cargo.toml", manifest.format("greet"))
    developer.put(developer.outside / "src/lib.rs", 'pub const TEXT: &str = "hello";')
    developer.prepare("git init -q . && git add . && git commit -qm greet", developer.outside)
    needs = f'[dependencies]\ngreet = {{ git = "file://{developer.outside}" }}\n'
    developer.put(developer.workspace / "Cargo.toml", manifest.format("app") + needs)
    developer.put(developer.workspace / "src/main.rs", 'fn main() { print!("{}", greet::TEXT) }')
    assert "warning" not in developer.ok("cargo build")
    assert developer.ok("target/debug/app") == "hello"
    assert any((developer.home / ".cargo/git").iterdir())


@pytest.mark.real
def test_make_with_a_compiler(developer):
    with_programs(developer, "make", "cc")
    developer.put(developer.workspace / "app.c", "int main(void) { return 7; }")
    developer.put(developer.workspace / "Makefile", "app: app.o\n")
    assert developer.ok("make -s -j2; ./app; echo $?") == "7"
