"""A swap is verified by count, and its staged copy is kept until then."""

from contextlib import contextmanager

import pytest

import footfall
from footfall.metrics.web_refresh import refresh
from footfall.warehouse.connection import Warehouse
from support.hits import counts, day_of_hits, visit, write


@contextmanager
def losing(monkeypatch, words, table, where):
    """After a statement with these words some rows are missing, as if a lagging replica had run it."""
    run = Warehouse.run

    def faulty(self, statement, *more, **values):
        run(self, statement, *more, **values)
        for node in self.nodes if words in statement else ():
            run(self, f"ALTER TABLE {table}_rep DELETE WHERE {where}", node)

    with monkeypatch.context() as patch:
        patch.setattr(Warehouse, "run", faulty)
        yield


def count(rows):
    return footfall.open().sql(f"SELECT count() FROM {rows}").iloc[0, 0]


def test_a_short_replay_keeps_its_copy_and_the_next_load_completes_it(command, layout, monkeypatch):
    command("load", write("hits.jsonl", day_of_hits()))
    with losing(monkeypatch, "REPLACE PARTITION", "ods.event", "ClientID = 3"):
        write("new.jsonl", day_of_hits(Title="new"))
        error = command("load", "new.jsonl", "--replace-day", "2026-06-01", status=1).err
        assert "rows of 2026-06-01" in error and "ops.replay_day is kept" in error
        assert "ops.replay_day is kept" in command("load", "hits.jsonl", status=1).err
    assert (count("ods.event_dist"), count("ops.replay_day_dist")) == (36, 40)
    assert "replay was interrupted" in command("check", status=1).out
    command("load", "hits.jsonl")
    assert (count("ods.event_dist WHERE Title = 'new'"), count("ops.replay_day_dist")) == (40, 0)
    command("check")


def test_a_day_that_was_staged_short_is_never_swapped_in(command, monkeypatch):
    command("load", write("hits.jsonl", day_of_hits()))
    with losing(monkeypatch, "INSERT INTO ops.replay_day", "ops.replay_day", "ClientID = 3"):
        write("new.jsonl", day_of_hits(Title="new"))
        error = command("load", "new.jsonl", "--replace-day", "2026-06-01", status=1).err
    assert "Of the 40 events of 2026-06-01, 36 reached" in error
    command("load", "hits.jsonl")
    assert counts() == (40, 0) and count("ods.event_dist WHERE Title = 'new'") == 0
    command("check")


@pytest.mark.slow
def test_short_sessions_keep_their_copy_and_the_next_refresh_mends_every_swapped_day(command, layout, monkeypatch):
    # Three days without a pause, so that a hit on the last changes a session of the first.
    times = [
        f"2026-06-{day:02}T{hour:02}:{minute:02}:00"
        for day in (1, 2, 3)
        for hour in range(24)
        for minute in (0, 20, 40)
    ]
    hits = [visit(1, at, number) for number, at in enumerate(times, 1)]
    command("load", write("hits.jsonl", hits[:-1]))
    refresh(footfall.open().workspace)
    command("load", write("late.jsonl", hits[-1:]))
    with (
        losing(monkeypatch, "REPLACE PARTITION", "dds.session", "1"),
        pytest.raises(footfall.FootfallError, match=r"has 0 rows of 2026-06-01 .* dds\.next_session is kept"),
    ):
        refresh(footfall.open().workspace)
    assert (count("dds.session_dist"), count("dds.next_session_dist")) == (0, 1)
    refresh(footfall.open().workspace)
    assert count(f"dds.session_dist WHERE events = {len(hits)}") == count("dds.session_dist") == 1
    assert count("dds.next_session_dist") == 0
