"""A host's whole path, from a real Caddy to a real PostgreSQL, and what is kept of listeners on the way."""

import gzip
import http.client
import json
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import psycopg
import pytest

from conftest import ROOT
from footfall.core import clock
from footfall.podcast.rows import ROW
from support.logs import APP, counted, request
from support.machine import wait_until
from support.servers import Postgres, caddy

STATS = "SELECT tenant_id, episode_id, client_name, sum(unique_downloads) FROM footfall.episode_stats GROUP BY 1, 2, 3"
pytestmark = pytest.mark.usefixtures("command")


@pytest.fixture
def postgres(monkeypatch):
    server = Postgres()
    server.start()
    monkeypatch.setenv("FOOTFALL_POSTGRES_URL", server.url())
    yield server
    server.remove()


def ask(url, query):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(query)
        return sorted(cursor) if cursor.description else None


def fetch(port, path, agent=APP, listener=2, span=None, abort=False):
    connection = http.client.HTTPConnection("127.0.0.1", port, source_address=(f"127.0.0.{listener}", 0))
    connection.connect()
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    connection.request("GET", path, headers={"User-Agent": agent} | ({"Range": f"bytes={span}"} if span else {}))
    with connection.getresponse() as response:
        response.read(1_000_000 if abort else None)
    connection.close()


def test_from_caddy_to_postgres_across_a_roll(command, postgres, tmp_path):
    for name, size in {"nord/one.mp3": 3_000_000, "nord/long.mp3": 200_000_000, "sør/two.mp3": 3_000_000}.items():
        (tmp_path / "media" / name).parent.mkdir(parents=True, exist_ok=True)
        with (tmp_path / "media" / name).open("wb") as file:
            file.truncate(size)
    log = tmp_path / "logs/podcast_access.log"
    count = ["podcast", log, "--rules", "starter", "--workspace", "workspace"]
    with caddy(ROOT / "docs/podcast-servers.md", tmp_path) as port:
        fetch(port, "/media/nord/one.mp3")
        fetch(port, "/media/s%C3%B8r/two.mp3", listener=3, span="0-599999")
        fetch(port, "/media/nord/one.mp3", "curl/8.5.0", listener=4)
        wait_until(lambda: log.exists() and log.read_text().count("\n") == 3, "Caddy to log")
        command(*count)
        fetch(port, "/media/nord/long.mp3", listener=5, abort=True)
        for _ in range(300):
            fetch(port, "/media/scanner/" + "x" * 4000)
        fetch(port, "/media/s%C3%B8r/two.mp3", listener=3, span="500000-999999")
        for span in ("0-1", "0-599999", "0-599999"):
            fetch(port, "/media/nord/one.mp3", listener=6, span=span)
        wait_until(lambda: list(log.parent.glob("*.gz")) and log.read_text().count("127.0.0.6") >= 3, "the roll")
    command(*count)
    nord = [("nord", "long", "AntennaPod", 1), ("nord", "one", "AntennaPod", 1)]
    assert ask(postgres.url(), STATS) == [*nord, ("sør", "two", "AntennaPod", 1)]
    lines = dict(ask(postgres.url(), "SELECT outcome, sum(lines) FROM footfall.podcast_funnel GROUP BY 1"))
    assert lines == {"download": 3, "repeat": 1, "below threshold": 2, "probe": 1, "bot": 1, "not media": 300}
    assert ("long", "under 25%") in ask(postgres.url(), "SELECT episode_id, share_served FROM footfall.podcast_served")
    assert "127.0.0." not in postgres.dump()

    ask(
        postgres.url(),
        "CREATE ROLE nord LOGIN; CREATE ROLE nobody LOGIN; INSERT INTO footfall.tenant_roles VALUES ('nord', 'nord')",
    )
    assert (ask(postgres.url("nord"), STATS), ask(postgres.url("nobody"), STATS)) == (nord, [])
    tables = ask(postgres.url(), "SELECT table_name FROM information_schema.columns WHERE column_name = 'tenant_id'")
    assert {
        row for (table,) in tables for row in ask(postgres.url("nord"), f"SELECT tenant_id FROM footfall.{table}")
    } == {("nord",)}
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        ask(postgres.url("nord"), "INSERT INTO footfall.tenant_roles VALUES ('nord', 'sør')")


def test_with_postgres_down_the_figures_are_kept_and_the_next_run_catches_up(command, postgres):
    counted([request()])
    postgres.stop()
    Path("access.log").write_text(request() + request("2026-06-03 10:00"))
    error = command("podcast", "access.log", "--rules", "starter", status=1).err
    assert "next run catches up" in error and "s3cr3t" not in error
    assert len(command("export", "episode_stats").rows) == 2
    postgres.start()
    assert "no new log lines" in command("podcast", "access.log", "--rules", "starter").out
    assert ask(postgres.url(), STATS) == [("show", "one", "AntennaPod", 2)]
    assert (
        "Another workspace"
        in command("podcast", "access.log", "--rules", "starter", "--workspace", "other", status=2).err
    )


def secrets():
    """The salts, and the hashes of addresses."""
    salts = {salt for salt, _ in json.loads(Path("data/podcast/state.json").read_bytes())["salts"].values()}
    rows = [np.fromfile(path, ROW) for path in Path("data/podcast").glob("*.rows")]
    return salts | {int(value) for some in rows for name in ("address", "next_address") for value in some[name]} - {0}


def test_closed_days_leave_no_salt_and_no_hash():
    counted([request()])
    early = secrets()
    assert len(early) == 4
    assert all(
        path.stat().st_mode & 0o077 == 0 for path in [Path("data/podcast"), *Path("data/podcast").glob("*.rows")]
    )
    counted([request(), request("2026-06-07 10:00")])
    assert len(secrets()) == 4 and secrets().isdisjoint(early)
    stored = b"".join(path.read_bytes() for path in Path("data").rglob("*") if path.is_file())
    assert not any(
        (secret.encode() if isinstance(secret, str) else np.int64(secret).tobytes()) in stored for secret in early
    )


def test_secrets_are_destroyed_within_a_week_even_if_the_log_stands_still(monkeypatch):
    counted([request()])
    later = clock.now() + timedelta(days=7)
    monkeypatch.setattr(clock, "now", lambda: later)
    assert counted([request()]).mart("episode_stats")["unique_downloads"].sum() == 1
    assert secrets() == set()


def test_prune_deletes_only_old_archives_that_were_read_whole_and_only_when_told(command):
    old, recent, unread = (Path(f"access.log.{number}.gz") for number in (1, 2, 3))
    old.write_bytes(gzip.compress(request("2020-01-01 10:00").encode()))
    recent.write_bytes(gzip.compress(request(datetime.now(UTC)).encode()))
    counted([request("2020-01-02 10:00")])
    unread.write_bytes(gzip.compress(request("2020-01-03 10:00").encode()))
    assert "would delete" in command("prune", "access.log").out and old.exists()
    command("prune", "access.log", "--delete")
    assert sorted(Path().glob("access*")) == [Path("access.log"), recent, unread]


def test_a_table_that_an_earlier_footfall_made_gains_its_new_column(postgres):
    counted([request()])
    ask(postgres.url(), "ALTER TABLE footfall.podcast_days DROP COLUMN is_estimate")
    counted([request(), request("2026-06-02 12:00", status=206)])
    assert ask(postgres.url(), "SELECT is_estimate FROM footfall.podcast_days WHERE date = '2026-06-02'") == [(True,)]
