"""The downloads depend on the requests, never on how the logs were filed or on one bad clock."""

import gzip
import itertools
import json
import random
import re
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import footfall
from footfall.core import clock
from footfall.podcast import logs, store
from footfall.sample.logs import day_of_logs
from support import oracles
from support.filing import OPERATIONS, STEPS, Filing
from support.logs import counted, figures, outcomes, request
from support.released import NEW_DAYS, OLD_DAYS, ZONE, coarsened, fresh_workspace, tables_of

pytestmark = pytest.mark.usefixtures("command")
START = datetime(2026, 6, 1, tzinfo=UTC)


def masked(text, by=r"\1.0"):
    return re.sub(r"(\d+\.\d+\.\d+)\.\d+", by, text)


def week(days=7, plays=25, in_seconds=False, seed=1):
    lines = [line for day in range(days) for line in day_of_logs(date(2026, 6, 1 + day), plays, seed)]
    return [re.sub(r'("ts":\d+)\.\d+', r"\1", line) for line in lines] if in_seconds else lines


def count(folder="logs", workspace=".", recount=False):
    book = footfall.open(workspace, logs=Path(folder).absolute(), rules="starter")
    book.count_downloads(recount)
    return book


def file(name, lines):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(lines))


def at_once(lines):
    file("whole/all.log", lines)
    count("whole", "once")
    return figures("once")


class Killed(BaseException):
    pass


@pytest.mark.slow
@given(st.integers(0, 999), STEPS, st.data())
def test_any_filing_between_runs_and_kills_equals_the_plain_counter(tmp_path_factory, monkeypatch, seed, steps, data):
    check_filing(tmp_path_factory.mktemp("filing"), monkeypatch, seed, steps, lambda: data.draw(st.booleans()))


def test_one_filing_of_every_kind(tmp_path, monkeypatch):
    steps = [(operation, place % 3 == 0) for place, operation in enumerate(OPERATIONS)]
    check_filing(tmp_path, monkeypatch, 1, steps, itertools.cycle([False, True]).__next__)


def check_filing(root, monkeypatch, seed, steps, is_killed):
    monkeypatch.setattr(logs, "BLOCK_BYTES", 9_000)
    draw, requests = random.Random(seed), {}

    def lines():
        at = START
        while True:
            at += timedelta(hours=2 * draw.random())
            listener, start, size = draw.randrange(1, 4), draw.randrange(8) * 100_000, draw.randrange(1, 12) * 100_000
            line = request(at, f"198.51.100.{listener}", size=size, start=start).strip()
            requests[line] = (clock.to_us(at), listener, "one", start, size)
            yield line

    filing = Filing(root / "logs", ".log", lines(), seed)
    book = footfall.open(root / "workspace", logs=filing.folder, rules="starter")
    for operation, runs in [*steps, ("touch", True)]:
        getattr(filing, operation)()
        if runs and is_killed():
            with monkeypatch.context() as patch, pytest.raises(Killed):
                patch.setattr(store, "write_state", lambda *_: (_ for _ in ()).throw(Killed()))
                book.count_downloads()
        if runs:
            book.count_downloads()
            filing.ran()
    stats = book.mart("episode_stats").groupby("date")["unique_downloads"].sum()
    expected = oracles.downloads([requests[line] for line in filing.records])
    assert {(day.date(), "one"): number for day, number in stats.items()} == expected
    assert sum(outcomes(book).values()) == len(filing.records)


@pytest.mark.parametrize("in_seconds", [pytest.param(False, marks=pytest.mark.slow), True])
@pytest.mark.parametrize("change", ["merged", "split", "masked", "blanked", "joined and apart"])
def test_logs_that_were_read_are_rearranged_or_masked(change, in_seconds):
    lines = week(in_seconds=in_seconds)
    lines.insert(40, lines[39][:150] + "\n")
    file("logs/a.log", lines[::2])
    file("logs/b.log", lines[1::2])
    if change != "joined and apart":
        count()
    if change in ("masked", "blanked"):
        for path in Path("logs").iterdir():
            path.write_text(masked(path.read_text(), r"\1.0" if change == "masked" else "x"))
    else:
        for path in Path("logs").iterdir() if change != "joined and apart" else ():
            path.unlink()
        for part in range(parts := 5 if change == "split" else 1):
            file(f"logs/new{part}.log", lines[part::parts])
    count()
    assert figures() == (expected := at_once(lines))
    count(recount=True)
    assert figures() == expected


def test_late_lines_are_recounted_from_logs_that_were_merged():
    lines, late = week(), week(1, seed=2)
    file("logs/a.log", lines[::2])
    file("logs/b.log", lines[1::2])
    count()
    Path("logs/a.log").unlink()
    file("logs/b.log", lines)
    file("logs/late.log", late)
    assert not count().mart("podcast_days")["is_approximate"].any()
    assert figures() == at_once(lines + late)


def test_two_servers_that_serve_one_episode_in_the_same_seconds_both_count():
    draw = random.Random(1)
    lines = [
        request(START + timedelta(seconds=draw.randrange(900)), f"198.51.{n // 250}.{n % 250 + 1}") for n in range(600)
    ]
    file("logs/a.log", sorted(lines[:300]))
    count()
    file("logs/b.log", sorted(lines[300:]))
    assert outcomes(count()) == {"download": 600}


def test_a_listener_in_the_same_second_as_the_last_one_read_counts():
    counted([request()])
    assert outcomes(counted([request(), request(address="198.51.100.8")])) == {"download": 2}


@pytest.mark.parametrize(("old", "new"), [(1, 1), (1, 9), (9, 1), (9, 2)])
def test_so_does_one_in_the_next_log_once_the_last_is_gone(old, new):
    lines = [request(START + timedelta(seconds=n - (n >= old)), f"198.51.100.{n + 1}") for n in range(old + new)]
    file("logs/a.log", lines[:old])
    count()
    Path("logs/a.log").unlink()
    file("logs/b.log", lines[old:])
    assert outcomes(count()) == {"download": old + new}


@pytest.mark.parametrize("total", [1, 2, 4])
def test_a_tiny_log_that_is_masked_and_cut_into_lines_counts_once(total):
    lines = [request(START + timedelta(seconds=n), f"198.51.100.{n + 1}") for n in range(total)]
    file("logs/0.log", lines)
    count()
    for number, line in enumerate(lines):
        file(f"logs/{number}.log", masked(line))
    assert outcomes(count()) == {"download": total}


@pytest.mark.parametrize(("total", "copied"), [(1, 1), (9, 2)])
def test_a_log_that_is_joined_to_a_copy_of_a_line_or_two(total, copied):
    lines = [request(START + timedelta(seconds=n, microseconds=7)) for n in range(total)]
    file("logs/a.log", lines)
    count()
    Path("logs/a.log").unlink()
    file("logs/joined.log", lines + lines[-copied:])
    assert sum(outcomes(count()).values()) == total


@pytest.mark.parametrize(
    "archive",
    ["access-2026-06-01.log.gz", "access-20260601T1000-size.log.zst", "access-Jun-01_10.00.log", "access.log-20260601",
     "access.log.1.gzip"],
)  # fmt: skip
def test_a_live_log_leads_to_its_archives_and_not_to_another_servers(archive):
    with pa.output_stream(archive, "gzip" if archive.endswith("gzip") else "detect") as stream:
        stream.write(request("2026-06-01 09:00", "198.51.100.9").encode())
    Path("access-8080.log").write_text(request("2026-06-01 08:00", "198.51.100.10"))
    assert outcomes(counted([request()])) == {"download": 2}


def test_every_file_in_a_folder_is_read_or_named_once(command):
    file("logs/notes.txt", ["Rotate on Mondays.\n"])
    file("logs/_SUCCESS", [])
    for hour in (9, 10):
        Path(f"logs/{hour}.gz").write_bytes(gzip.compress(request(f"2026-06-01 {hour:02}:00").encode()))
    first = command("podcast", "logs", "--rules", "starter")
    assert "2 new lines" in first.out and "notes.txt" in first.err and "_SUCCESS" not in first.err
    assert "notes.txt" not in command("podcast", "logs", "--rules", "starter").err
    assert "The formats are: Caddy" in command("podcast", "logs/notes.txt", "--rules", "starter", status=2).err


def salts():
    return sorted(map(int, json.loads(Path("data/podcast/state.json").read_bytes())["salts"]))


@pytest.mark.parametrize("odd", ["2036-01-01 10:00", pytest.param("2001-01-01 10:00", marks=pytest.mark.slow)])
def test_a_line_with_a_bad_clock_has_no_other_effect(command, odd):
    lines, stray = week(), request(odd, "198.51.100.99")
    file("logs/access.log.1", lines[:100])
    file("logs/access.log", lines[100:-30:])
    count()
    before = salts()
    Path("logs/access.log.1").unlink()
    file("logs/access.log.2", [*lines[-30:-20], stray])
    days = count().mart("podcast_days", "2026-01-01", "2026-12-31")
    assert (list(days["is_provisional"]), salts()) == ([False] * 3 + [True] * 4, before)
    assert "access.log.2: deleted" in command("prune", "logs", "--delete").out
    Path("logs/access.log").unlink()
    file("logs/late.log", lines[-20:])
    assert not count().mart("podcast_days")["is_approximate"].any()
    assert figures() == at_once([*lines, stray])


@pytest.mark.parametrize("year", [2036, pytest.param(2001, marks=pytest.mark.slow)])
def test_one_run_with_the_hosts_clock_wrong_does_no_lasting_harm(monkeypatch, year):
    lines, now = week(), datetime(2026, 6, 7, 23, 59, tzinfo=UTC)
    for end, instant in [(-40, now), (-30, now.replace(year=year)), (-20, now), (None, now)]:
        monkeypatch.setattr(clock, "now", lambda instant=instant: instant)
        file("logs/access.log", lines[:end])
        days = count().mart("podcast_days")
    assert days["is_provisional"].iloc[-1] and not days["is_approximate"].any()
    assert figures() == at_once(lines)
    monkeypatch.setattr(clock, "now", lambda: now + timedelta(days=7))
    count()
    assert salts() == []


@pytest.mark.slow
@pytest.mark.parametrize("change", ["none", "rotated", "split", "masked", "split later", "late"])
def test_logs_that_the_release_counted(released, tmp_path, change):
    def podcast_tables(root):
        footfall.open(root).count_downloads()
        tables = coarsened(tables_of(root))
        return {name: rows for name, rows in tables.items() if name.startswith(("episode", "podcast"))}

    log, fresh = released.logs / "access.log", fresh_workspace(tmp_path / "fresh", OLD_DAYS + NEW_DAYS)
    lines = log.read_text().splitlines(keepends=True)
    if change == "split later":
        podcast_tables(released.root)
    if change == "rotated":
        Path(f"{log}.1.gz").write_bytes(gzip.compress(log.read_bytes()))
        log.unlink()
    elif change == "masked":
        log.write_text(masked(log.read_text()))
    elif change.startswith("split"):
        log.unlink()
        for part in (0, 1):
            file(released.logs / f"part{part}.log", lines[part::2])
    elif change == "late":
        for folder in (released.logs, fresh / "inputs/logs"):
            file(folder / "late.log", day_of_logs(OLD_DAYS[3], 40, 2, ZONE))
    with log.open("a") as more:
        more.writelines(line for day in NEW_DAYS for line in day_of_logs(day, 40, zone=ZONE))
    assert podcast_tables(released.root) == podcast_tables(fresh)
