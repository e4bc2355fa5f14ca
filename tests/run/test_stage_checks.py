"""The checks at the end of the notebooks pass on what was stored, and fail when it is damaged."""

import random
from datetime import datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import footfall
from footfall.run import second_count
from footfall.workspace import marts
from support.hits import day_of_hits, visit, write
from support.logs import counted, request

pytestmark = pytest.mark.usefixtures("command")
DAY = "2026-06-02"


def traffic():
    """Three days of visitors who cross midnight, change campaign and send several events at once."""
    chance, start = random.Random(5), datetime(2026, 6, 1, 18)
    return [
        (chance.randint(1, 8), start + timedelta(minutes=5 * chance.randint(0, 430)), chance.choice(["", "", "a", "b"]))
        for _ in range(700)
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    "sessions", [{}, {"gap": "5m"}, {"gap": "2h", "split": ["midnight", "campaign"]}, {"split": "campaign"}], ids=str
)
def test_the_check_follows_the_workspaces_rule(sessions, monkeypatch):
    rows = traffic()
    hits = [visit(who, str(at), n, UTMCampaign=tag) for n, (who, at, tag) in enumerate(rows, 1)]
    for half in (0, 1):  # a session's events lie in both files
        write(f"{half}.csv", ["visitor,time,campaign", *(f"{who},{at},{tag}" for who, at, tag in rows[half::2])])
        book = footfall.open(events="*.csv", sessions=sessions, timezone="Europe/Oslo")
        book.sessionise()
    book = footfall.open(hits=write("hits.jsonl", hits), events="*.csv", sessions=sessions, date=DAY)
    book.load()
    book.sessionise()
    stored = book.mart("daily_traffic", DAY, DAY)["sessions"].sum()
    of_hits, of_files = book.check_sessions().splitlines()
    assert of_hits == f"Hits of {DAY}: {stored} sessions both ways" and stored > 5
    assert int(of_files.split()[4]) > 5
    monkeypatch.setattr(second_count, "EVENTS", 300)
    assert book.check_sessions().count("one visitor in 2") == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    ["DELETE WHERE ClientID = 3", "UPDATE events = events + 1 WHERE ClientID = 3", "UPDATE session_id = 'x' WHERE 1"],
)
def test_damaged_sessions_in_the_warehouse_fail(damage):
    book = footfall.open(hits=write("hits.jsonl", day_of_hits()))
    book.load()
    book.sessionise()
    book.sql(f"ALTER TABLE dds.session_rep {damage} SETTINGS mutations_sync = 2", write=True)
    with pytest.raises(footfall.FootfallError, match="the events give 10 sessions"):
        book.check_sessions()
    book.workspace.web_state.unlink()
    book.sessionise()
    assert "10 sessions both ways" in book.check_sessions()


@pytest.mark.slow
def test_hits_that_came_after_the_sessions_are_no_fault(layout):
    book = footfall.open(hits=write("hits.jsonl", day_of_hits()))
    book.load()
    book.sessionise()
    footfall.open(hits=write("late.jsonl", [visit(1, "2026-06-01T03:00:00", 900)])).load()
    assert "9 sessions both ways" in book.check_sessions()


@pytest.mark.parametrize("damage", [lambda ids: ids[:1] * 3, lambda ids: ids[::-1], lambda ids: [*ids[:2], None]])
def test_damaged_sessions_of_event_files_fail(damage):
    write("events.csv", ["visitor,time", "ada,2026-06-01 09:00", "ada,2026-06-01 09:10", "ada,2026-06-01 11:00"])
    book = footfall.open(events="events.csv")
    book.sessionise()
    assert book.check_sessions() == "Event files of 2026-06-01: 2 sessions both ways"
    (path,) = book.workspace.sessionised.glob("*.parquet")
    rows = pq.read_table(path)
    pq.write_table(rows.set_column(2, "session_id", pa.array(damage(rows["session_id"].to_pylist()))), path)
    with pytest.raises(footfall.FootfallError, match="the events give 2 sessions"):
        book.check_sessions()


@pytest.mark.parametrize(
    ("tables", "message"),
    [(["episode_stats"], "episode_stats has 0 downloads"), (["episode_stats", "podcast_funnel"], "5 log lines were")],
)
def test_lost_downloads_fail_even_if_the_tables_agree(tables, message):
    lines = [request(), request("2026-06-01 11:00"), request(path="/media/other/a.mp3"), request(status=404), "{\n"]
    book = counted(lines)
    assert book.check_downloads() == "5 log lines read, each with one outcome\n2026-06-01: 2 downloads both ways"
    for name in tables:
        rows = marts.read(book.workspace, name)
        marts.publish(book.workspace, name, rows.filter(pc.fill_null(pc.not_equal(rows["tenant_id"], "other"), True)))
    with pytest.raises(footfall.FootfallError, match=message):
        book.check_downloads()
    Path("data/marts/podcast_funnel").rename("gone")
    book.count_downloads()
    assert "2 downloads both ways" in book.check_downloads()


def test_the_check_covers_visitors_who_come_back_and_goes_by_the_stored_rule(capfd):
    hits = [visit(1, f"2026-06-0{day} 10:{minute}0", 10 * day + minute) for day in range(1, 6) for minute in (0, 1)]
    book = footfall.open(hits=write("hits.jsonl", hits), sessions={"gap": "5m"})
    book.load(), book.sessionise()
    later = footfall.open(date=DAY)
    assert later.check_sessions() == f"Hits of {DAY}: 2 sessions both ways"
    assert later.metrics("sessions")["sessions"][0] == 2 and "a gap of 5 minutes" in "".join(capfd.readouterr())
