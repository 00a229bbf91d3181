"""What commands, the check and the file tools may write and read."""

import shlex

import pytest

from tests.sandbox.machine import SECRET, as_one_user, kernel_like


def test_writes_outside_are_refused_and_name_the_flag(machine):
    kept = machine.put(machine.outside / "kept", "old")
    machine.ok("echo in > inside && mkdir sub && mv inside sub && ln -s ../outside link")
    flag = f"--allow-write {machine.outside}"
    for path in ("../outside/new", "link/new", machine.outside / "new", "link/kept"):
        assert flag in machine.fails(f"echo x > {path}")
        assert flag in machine.fails(f"sh -c 'touch {path}.2'")
        result = machine.call("write_file", path=path, content="x")
        assert (result.status, flag in result.output) == ("denied", True)
        assert flag in result.details["sandbox"]
    assert flag in machine.call("edit_file", path=kept, old="old", new="new").output
    assert flag in machine.call("check", command=f"rm {kept}").output
    assert flag in machine.fails(machine.python(f"import os; os.truncate('{kept}', 0)"))
    for command in (f"mv {kept} .", f"ln {kept} hard", "mkdir link/d", "ln -s x link/l"):
        machine.fails(command)
    job = machine.sh("touch link/late", background=True).details["log"]
    machine.ok(f"until grep -q 'exit code 1' {job}; do sleep 0.02; done")
    assert [path.name for path in machine.outside.iterdir()] == ["kept"]
    assert kept.read_text() == "old"


@as_one_user
def test_other_failures_are_not_blamed_on_the_sandbox(machine):
    machine.put(machine.workspace / "script", "true")
    for command in ("./script", "cat ../outside/missing", "echo Permission denied; false"):
        assert "sandbox" not in machine.sh(command).details


@as_one_user
def test_allow_write_takes_home_relative_and_missing_folders(machine):
    machine.configure(allow_write=["~/notes", "../outside"])
    machine.ok("touch ~/notes/a ../outside/b")
    assert machine.call("write_file", path="~/notes/c", content="x").status == "ok"
    machine.fails("touch ~/elsewhere")


@as_one_user
def test_a_command_cannot_redirect_a_grant_with_a_link(machine):
    machine.configure(allow_write=["out"])
    machine.ok("rmdir out && ln -s ../outside out")
    machine.stop()
    machine.configure(allow_write=["out"])
    machine.fails("touch out/x")
    assert machine.call("write_file", path="out/x", content="x").status == "denied"


def test_a_file_tool_is_stopped_even_where_its_own_check_is_outrun(machine):
    machine.setup = "from rx.guards.sandbox import advice; advice.refusal = lambda *a, **k: None"
    key = machine.put(machine.home / ".ssh/key")
    assert "Permission denied" in machine.call("read_file", path=key).output
    assert machine.call("write_file", path="../outside/x", content="x").status == "error"
    assert not any(machine.outside.iterdir())


def test_read_only_takes_the_workspace_away(machine):
    machine.put(machine.workspace / "a", "text")
    machine.configure(sandbox="read-only")
    assert machine.ok("cp a $TMPDIR/b && cat $TMPDIR/b") == "text"
    assert "--sandbox workspace" in machine.fails("echo x >> a")
    assert "--sandbox workspace" in machine.call("write_file", path="b", content="").output
    assert machine.call("read_file", path="a").output == "text"


@as_one_user
def test_off_confines_nothing(machine):
    key = machine.put(machine.home / ".ssh/key")
    machine.configure(sandbox="off")
    assert machine.ok(f"touch ../outside/a && cat {key}") == SECRET
    assert machine.call("write_file", path="../outside/b", content="").status == "ok"
    assert machine.protection() == {"mechanism": None, "no_net": True, "warnings": []}


def test_credentials_are_hidden_until_named(machine):
    names = (".ssh/id_ed25519", ".aws/credentials", ".gnupg/key", ".netrc", ".config/gh/hosts.yml")
    files = [machine.put(machine.home / name) for name in names]
    files.append(machine.put(machine.home / ".npmrc", f"//example.invalid/:_authToken={SECRET}"))
    files.append(machine.put(machine.outside / "dotfiles/key"))
    (machine.home / ".ssh/linked").symlink_to(files[-1])
    files.append(machine.put(machine.outside / "cluster"))
    machine.env["KUBECONFIG"] = str(files[-1])
    machine.put(machine.home / ".config/git/config", "# plain")
    machine.configure(allow_read=["~"])
    for file in files:
        assert f"--allow-read {file}" in machine.fails(f"cat {file}")
        machine.fails(f"ln -sf {file} link && cat link")
        machine.fails(f"ln {file} hard")
        for path in (file, "link"):
            assert f"--allow-read {file}" in machine.call("read_file", path=path).output
    assert machine.call("list_dir", path="~/.ssh").status == "denied"
    assert machine.ok("ls -a ~ >/dev/null && cat ~/.config/git/config") == "# plain"

    machine.configure(allow_read=["~/.aws", "~/.ssh/id_ed25519"])
    assert machine.ok("cat ~/.aws/credentials ~/.ssh/id_ed25519") == SECRET * 2
    assert machine.call("read_file", path="~/.aws/credentials").output == SECRET
    machine.fails("cat ~/.netrc")
    machine.fails("echo x >> ~/.aws/credentials")


@as_one_user
def test_files_that_appear_later_are_judged_like_the_rest(machine):
    machine.ok("true")
    machine.put(machine.home / ".npmrc", "registry=http://example.invalid")
    machine.put(machine.home / ".aws/credentials")
    assert machine.ok("cat ~/.npmrc").startswith("registry")
    machine.fails("cat ~/.aws/credentials")


@as_one_user
def test_folders_that_the_user_replaces_stay_writable(machine):
    machine.workspace = machine.folder("projects/app")
    folder = machine.ok("echo $TMPDIR")
    machine.prepare("rmdir app && mkdir app", machine.workspace.parent)
    machine.ok("touch a")
    machine.prepare(f"rmdir {folder}")
    machine.ok("touch $TMPDIR/a")


def test_state_is_out_of_reach_except_for_the_goals_own_logs(machine):
    names = ("rx.db", "config.toml", "goals/other/events.jsonl", "goals/mine/events.jsonl")
    files = [machine.put(machine.rx_home / name) for name in names]
    files.append(machine.put(machine.home / ".local/state/rx/rx.db"))
    machine.configure(allow_write=[str(machine.rx_home), "~/.cache/rx"])
    machine.call("exec", "first", command="echo said; seq 99999")
    for file in files:
        machine.fails(f"cat {file}")
        machine.fails(f"echo x >> {file}")
        assert machine.call("read_file", path=file).status == "denied"
        assert "No flag" in machine.call("write_file", path=file, content="").output
    log = machine.scratch / "logs/first.log"
    assert machine.ok(f"head -1 {log}") == "said"
    assert machine.call("read_file", path=log).output.startswith("said")
    machine.fails(f"echo x >> {log}")
    machine.fails("mkdir -p ~/.cache/rx/bundles")
    assert all(file.read_text() == SECRET for file in files)


def test_a_workspace_inside_the_state_folder_is_usable(machine):
    machine.workspace = machine.folder(machine.rx_home / "goals/mine/copy")
    machine.put(machine.rx_home / "rx.db")
    assert machine.ok("echo x > a && cat a") == "x"
    assert machine.call("edit_file", path="a", old="x", new="y").status == "ok"
    machine.fails("cat ../../../rx.db")
    assert machine.protection()["warnings"] == []


def test_a_home_folder_as_workspace_keeps_state_and_credentials_covered(machine):
    machine.workspace, machine.rx_home = machine.home, machine.home / ".local/state/rx"
    files = [machine.put(machine.home / n) for n in (".local/state/rx/rx.db", ".ssh/id", ".netrc")]
    assert machine.protection()["warnings"] == []
    assert machine.call("exec", "first", command="echo x > new; id -u; seq 99999").status == "ok"
    assert machine.ok(f"head -1 {machine.scratch}/logs/first.log") == str(machine.user.id)
    for file in files:
        relative = file.relative_to(machine.home)
        assert SECRET not in machine.sh(f"cat {file} {relative}; echo x >> {relative}").output
        assert machine.call("read_file", path=file).status == "denied"
    for command in (
        "mv .local moved",
        "umount .ssh",
        "touch .ssh/authorized_keys",
        "mkdir -p .config/rx && touch .config/rx/config.toml",
        "mkdir -p .cache/rx/bundles",
        f"touch {machine.scratch}/logs/forged",
        f"cat /proc/{machine.worker_pid}/root/{files[0]}",
        "touch ../outside/x",
    ):
        machine.fails(command)
    assert all(file.read_text() == SECRET for file in files)
    assert (machine.home / "new").read_text() == "x\n"


def test_without_namespaces_enclosed_state_gets_a_warning(machine):
    machine.setup = (
        "from rx.guards.sandbox import namespace\n"
        "namespace.may_mount = lambda: False; namespace.shutil.which = lambda *a, **k: None"
    )
    machine.rx_home = machine.workspace / "state"
    (warning,) = machine.protection()["warnings"]
    assert str(machine.rx_home) in warning
    assert "nsenter is not installed" in warning
    assert machine.call("write_file", path="state/rx.db", content="").status == "denied"
    machine.fails("touch ../outside/x")


def test_the_temporary_folder_is_private_short_and_removed(machine):
    folder = machine.ok("touch $TMPDIR/a && stat -c '%a %n' $TMPDIR").split()
    assert folder[0] == "700"
    assert len(folder[1]) < 40
    assert "$TMPDIR" in machine.fails(f"touch {machine.root}.beside")
    machine.stop()
    machine.prepare(f"test ! -e {folder[1]}")


@as_one_user
def test_shared_temporary_folders_are_writable_where_nothing_protected_lies_in_them(machine):
    shared = machine.folder("shared")
    machine.setup = f"from rx.guards.sandbox import policy; policy.SHARED_TEMPORARY = ['{shared}']"
    machine.ok(f"touch {shared}/a")
    machine.stop()
    machine.rx_home = shared / "state"
    machine.fails(f"touch {shared}/b")


def test_package_caches_are_writable_but_no_programs_or_settings(machine):
    for name in (".npm", ".cargo/registry", ".cargo/bin", ".m2/repository", "go/pkg", "tools/bin"):
        machine.folder(machine.home / name)
    machine.env["UV_CACHE_DIR"] = str(machine.home / "tools")
    machine.env["PATH"] += f":{machine.home}/tools/bin"
    machine.ok("cd; touch .npm/a .cargo/registry/a .m2/repository/a go/pkg/a .cache/pip/a")
    for name in (
        ".cargo/bin/a",
        ".cargo/config.toml",
        ".m2/settings.xml",
        "tools/bin/a",
        ".bashrc",
    ):
        machine.fails(f"touch ~/{name}")


@pytest.mark.parametrize("abi", [1, 2, 3, 5])
@as_one_user
def test_older_kernels_confine_files_too(machine, abi):
    machine.setup = kernel_like(abi)
    kept = machine.put(machine.outside / "kept", "old")
    machine.put(machine.home / ".netrc")
    machine.ok("echo a > a && echo b > a && mv a b")
    machine.fails("cat ~/.netrc")
    machine.fails(f"echo x > {kept}")
    for call in ("truncate(%r, 0)", "open(%r, os.O_RDONLY | os.O_TRUNC)"):
        machine.fails(machine.python("import os; os." + call % str(kept)))
    assert kept.read_text() == "old"
    found = machine.protection()
    assert found["mechanism"] == f"landlock {abi}+seccomp"
    assert ["rename" in warning for warning in found["warnings"]] == [True] * (abi == 1)


@as_one_user
def test_without_a_mechanism_there_is_a_warning_and_file_tools_stay_confined(machine):
    machine.setup = kernel_like(0)
    found = machine.protection()
    assert found["mechanism"] is None
    assert "without a sandbox" in found["warnings"][0]
    assert machine.call("write_file", path="../outside/a", content="").status == "denied"
    assert machine.ok("echo ran") == "ran"


@pytest.mark.parametrize("part", ["landlock._RESTRICT_SELF", "seccomp._MODE_FILTER"])
@as_one_user
def test_a_command_never_runs_when_confining_it_fails(machine, part):
    machine.setup = (
        f"from rx.guards.sandbox import landlock, seccomp; seccomp.available(); {part} = 9999"
    )
    for _ in range(2):
        assert "sandbox could not be set up" in machine.fails("touch ran")
    assert not (machine.workspace / "ran").exists()


@as_one_user
def test_a_long_command_and_odd_names_work(machine):
    machine.workspace = machine.folder("a \"b\" 'c' $d\nü")
    assert machine.ok(f"echo {shlex.quote('x' * 150_000)} > f; wc -c < f") == "150001"
