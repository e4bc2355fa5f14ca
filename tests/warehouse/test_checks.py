"""Each check, against the damage that it exists to find."""

from datetime import timedelta
from pathlib import Path

import pytest

import footfall
from footfall.core import clock
from support.cluster import PASSWORD
from support.hits import day_of_hits, visit, write

SYNC = "SETTINGS mutations_sync = 2"


@pytest.fixture
def loaded(command, layout):
    load(day_of_hits() + day_of_hits("2026-06-02", first=100))


def load(lines, **settings):
    book = footfall.open(hits=write(f"{hash(tuple(lines))}.jsonl", lines), **settings)
    book.load()
    book.sessionise()


def verdicts(**settings):
    """The checks that do not pass."""
    findings = footfall.open(**{"date": "2026-06-02"} | settings).validate().findings
    return {name: found.verdict for name, found in findings.items() if found.verdict not in ("pass", "pending")}


def on_each_shard(layout, statement):
    if layout:
        for shard in (0, 1):
            layout.run(shard, statement)
    else:
        footfall.open().sql(statement, write=True)


@pytest.mark.slow
def test_all_pass_after_a_redelivery_a_merge_a_replay_and_expiry(command, layout, loaded, monkeypatch):
    assert verdicts() == {}
    load(day_of_hits(Title="edited")[::-1])
    assert verdicts() == {}
    assert "80 accepted + 40 duplicates" in command("check").out
    on_each_shard(layout, "OPTIMIZE TABLE ods.event_rep FINAL")
    assert verdicts() == {}
    command("load", write("again.jsonl", day_of_hits(Title="new")), "--replace-day", "2026-06-01")
    assert verdicts() == {}
    on_each_shard(layout, "TRUNCATE TABLE stg.hits_raw_rep")
    assert verdicts() == {}
    history = footfall.open().mart("checks")
    assert history["checked_at"].nunique() == 6


@pytest.mark.slow
def test_rejects_that_vanish_are_excused_only_once_expired(command, monkeypatch):
    load([*day_of_hits("2026-06-02", count=200), "broken"])
    on_each_shard(None, "TRUNCATE TABLE ods.event_errors_rep")
    assert verdicts() == {"Layer balance": "fail"}
    later = clock.now() + timedelta(days=40)
    monkeypatch.setattr(clock, "now", lambda: later)
    assert verdicts() == {}


def test_rows_deleted_from_one_shard(command, layout, loaded):
    deletion = f"ALTER TABLE ods.event_rep DELETE WHERE WatchID < 20 {SYNC}"
    layout.run(0, deletion) if layout else command("sql", "--write", deletion)
    assert verdicts() == {"Layer balance": "fail", "Sessions cover events": "fail"}
    assert "of its events are not in ODS" in command("check", status=1).out
    on_each_shard(layout, "TRUNCATE TABLE stg.hits_raw_rep")
    assert verdicts()["Layer balance"] == "fail"


@pytest.mark.slow
def test_sessions_that_vanished(command, layout, loaded):
    on_each_shard(layout, f"ALTER TABLE dds.session_rep DELETE WHERE ClientID = 3 {SYNC}")
    assert verdicts() == {"Sessions cover events": "fail"}


@pytest.mark.slow
def test_a_mart_that_does_not_add_up(command):
    load(day_of_hits("2026-06-02"))
    pages = next(Path("data/marts/pages").glob("*.parquet"))
    footfall.open().query("FROM pages").assign(views=1).astype({"date": "date32[pyarrow]"}).to_parquet(pages)
    assert "pages.views" in command("check", status=1).out


def test_days_not_yet_sessionised_are_pending(command):
    command("load", write("hits.jsonl", day_of_hits()))
    assert footfall.open().validate().findings["Sessions cover events"].verdict == "pending"


def test_a_row_on_the_wrong_shard_and_on_both(command, cluster):
    load(day_of_hits("2026-06-02"))
    cluster.run(0, "INSERT INTO ods.event_rep SELECT * FROM ods.event_dist WHERE _shard_num = 2 LIMIT 1")
    found = verdicts()
    assert found["Placement"] == found["No duplicates"] == "fail"
    command("check", status=1)


@pytest.mark.slow
def test_a_column_without_its_zone(command, layout, loaded):
    statement = "ALTER TABLE ods.event_rep MODIFY COLUMN UTCEventTime DateTime"
    layout.run(1, statement) if layout else command("sql", "--write", statement)
    assert verdicts()["Contract"] == "fail"
    assert "column: UTCEventTime" in command("check", status=1).out
    assert "breaks the contract" in command("load", write("more.jsonl", day_of_hits(first=900)), status=1).err


def test_a_stopped_shard(command, cluster):
    load(day_of_hits("2026-06-02"))
    cluster.stop(1)
    outcome = command("check", status=1)
    assert verdicts() == {"Delivery": "fail"}
    assert PASSWORD not in outcome.out + outcome.err
    cluster.start()
    assert verdicts() == {}


def test_an_insert_that_waits_in_the_queue(command, cluster):
    load(day_of_hits("2026-06-02"))
    cluster.run(0, "SYSTEM STOP DISTRIBUTED SENDS ods.event_dist")
    copy = "INSERT INTO ods.event_dist SETTINGS parallel_distributed_insert_select = 0 SELECT * FROM ods.event_dist"
    cluster.run(0, copy)
    assert verdicts()["Delivery"] == "fail"


@pytest.mark.slow
def test_health_warns_unless_told_to_fail(command):
    week_before = day_of_hits("2026-05-26", count=200, first=500)
    late_evening = [visit(50 + n, "2026-06-01T23:30:00", 900 + n, EventDate="2026-06-02") for n in range(5)]
    load([*week_before, *late_evening, *["broken"] * 9])
    warned = ["Health: rejects", "Health: freshness", "Health: volume", "Health: event dates"]
    assert verdicts() == dict.fromkeys(warned, "warn")
    assert verdicts(warehouse={"health_fails": True}) == dict.fromkeys(warned, "fail")
    lenient = {"max_reject_share": 0.7, "max_age_hours": 48, "max_volume_change": 1, "max_misdated_share": 1}
    assert verdicts(warehouse=lenient) == {}
    # The rejects are 4% of the file, but 9 of the 14 lines of their day.
    assert verdicts(warehouse=lenient | {"max_reject_share": 0.5}) == {"Health: rejects": "warn"}


@pytest.mark.slow
def test_disagreement_with_visit_id_only_warns(command):
    load([visit(1, f"2026-06-02T20:0{n}:00", n, VisitID=n) for n in range(1, 5)])
    assert verdicts(warehouse={"health_fails": True}) == {"Agreement with VisitID": "warn"}


def test_attaching_with_a_read_only_user(command, cluster, monkeypatch):
    command("load", write("hits.jsonl", [*day_of_hits("2026-06-02", count=200), "broken"]), "--workspace", "theirs")
    on_each_shard(cluster, "DROP DATABASE ops SYNC")
    attached = {"warehouse": {"attach": True}}
    footfall.open(**attached).sessionise()
    assert footfall.open().mart("daily_traffic")["events"].sum() == 200
    monkeypatch.setenv("FOOTFALL_CLICKHOUSE_URL", cluster.url("reader"))
    assert "ACCESS_DENIED" in command("sql", "--write", "DROP TABLE ods.event_dist", status=2).err
    assert verdicts(**attached) == {}
    cluster.run(1, f"ALTER TABLE ods.event_rep DELETE WHERE WatchID < 20 {SYNC}")
    assert verdicts(**attached)["Layer balance"] == "fail"
