import sqlite3
from contextlib import closing

import pytest

from rx.core.errors import StoreError
from rx.core.events import Event
from rx.host import filesystem
from rx.stores import schema
from rx.stores.sqlite import SqliteStore

FIRST = Event("g", "main", 1, "2026-01-01T00:00:00Z", "goal.started", {"workspace": "/w"})


@pytest.fixture
def path(tmp_path):
    with closing(SqliteStore(tmp_path / "rx.db")) as store:
        store.append([FIRST])
    return tmp_path / "rx.db"


def ask(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(sql).fetchone()


def test_it_is_a_versioned_and_fully_synced_wal(path):
    assert ask(path, "PRAGMA journal_mode") == ("wal",)
    assert ask(path, "PRAGMA user_version") == (len(schema.MIGRATIONS),)
    with closing(SqliteStore(path)) as store:
        assert store._query("PRAGMA synchronous") == [(3,)]


@pytest.mark.parametrize("sql", ["UPDATE events SET type = 'x'", "DELETE FROM events"])
def test_events_are_append_only_for_other_programs_too(path, sql):
    with pytest.raises(sqlite3.IntegrityError):
        ask(path, sql)


def test_a_migration_runs_once_and_keeps_the_events(path, monkeypatch):
    later = [*schema.MIGRATIONS, ("CREATE TABLE later (x)",)]
    monkeypatch.setattr(schema, "MIGRATIONS", later)
    for _ in range(2):
        with closing(SqliteStore(path)) as store:
            assert list(store.read("g")) == [FIRST]
    assert ask(path, "PRAGMA user_version") == (len(later),)


def test_a_migration_that_fails_leaves_the_store_as_it_was(path, monkeypatch):
    version = len(schema.MIGRATIONS)
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, ("DROP TABLE inbox", "oops")])
    with pytest.raises(StoreError):
        SqliteStore(path)
    assert ask(path, "PRAGMA user_version") == (version,)
    assert ask(path, "SELECT count(*) FROM inbox") == (0,)


def test_an_event_of_a_higher_version_is_refused_by_name(path):
    ask(path, "INSERT INTO events VALUES (1, 2, 2, 'main', '', 'x', '{}')")
    with closing(SqliteStore(path)) as store, pytest.raises(StoreError, match="version 2"):
        list(store.read("g"))


def test_on_a_network_file_system_it_uses_a_rollback_journal(path, monkeypatch):
    mounts = [("/", "ext4"), (str(path.parent.resolve()), "nfs4")]
    monkeypatch.setattr(filesystem, "_mounts", lambda: mounts)
    with closing(SqliteStore(path)) as store:
        store.append([FIRST._replace(seq=2, type="x.note")])
        assert not path.with_name("rx.db-wal").exists()
    assert ask(path, "PRAGMA journal_mode") == ("delete",)


@pytest.mark.parametrize(
    ("folder", "kind"),
    [("/home/my dir/rx", "nfs"), ("/home/my dirt", "ext4"), ("/home/my dir/a/rx", "tmpfs")],
)
def test_the_innermost_and_latest_mount_counts(folder, kind):
    table = (
        "/dev/sda / ext4 rw 0 0\nauto /home/my\\040dir autofs rw 0 0\n"
        "srv:/x /home/my\\040dir nfs rw 0 0\nnone /home/my\\040dir/a tmpfs rw 0 0\n"
    )
    assert filesystem.type_of(folder, filesystem.parse_linux_mounts(table)) == kind


def test_the_mount_listing_of_macos_is_understood():
    table = "/dev/disk3s1 on / (apfs, local)\n//me@nas/home on /Volumes/my home (smbfs, nodev)\n"
    assert filesystem.type_of("/Volumes/my home/rx", filesystem.parse_bsd_mounts(table)) == "smbfs"
