"""The hits that are stored depend on the records, never on how they were filed."""

import gzip
import itertools
import json
import os
import random
import shutil
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest

import footfall
from footfall.core import clock
from footfall.sample import logs
from footfall.warehouse.connection import Warehouse
from support.filing import OPERATIONS, Filing
from support.hits import counts, day_of_hits, visit, write
from support.released import OLD_DAYS, ZONE

TABLES = ("event", "event_errors")
CSV = ["WatchID,ClientID,UTCEventTime", "1,7,01/06/2026 09:00", "2,7,01/06/2026 09:05", "3,7,never"]


def column(name, workspace="."):
    return sorted(footfall.open(workspace).sql(f"SELECT toString({name}) AS x FROM ods.event_dist")["x"])


def cyrillic(path):
    hits = [json.dumps(json.loads(line), ensure_ascii=False) for line in day_of_hits(count=4, Title="Дом")]
    Path(path).write_bytes("\n".join([*hits, visit(1, "2026-06-01T21:00:00", 99), ""]).encode("cp1251"))


def caddy_log(path):
    Path(path).write_text("".join(logs.day_of_logs(OLD_DAYS[0], plays=5, zone=ZONE)), encoding="utf-8")


def killed(monkeypatch, at, *arguments):
    """Run a command that dies before its write of that number."""
    writes = itertools.count()

    def dying(method):
        def write(self, *more, **values):
            if next(writes) >= at:
                raise KeyboardInterrupt
            return method(self, *more, **values)

        return write

    with monkeypatch.context() as patch, pytest.raises(SystemExit) as exit:
        for name in ("run", "insert"):
            patch.setattr(Warehouse, name, dying(getattr(Warehouse, name)))
        footfall.cli.execute(list(arguments))
    assert exit.value.code in (0, 130)


def test_a_file_that_grows_and_is_then_rotated(command):
    hits = day_of_hits(count=3)
    command("load", write("h.jsonl", hits[:1]))
    write("h.jsonl", hits[:2]).rename("h.jsonl.1")
    command("load", write("h.jsonl", hits[2:]))
    assert counts() == (3, 0)


def test_a_folder_of_compressed_files_of_any_name(command):
    Path("in").mkdir()
    pd.DataFrame({"WatchID": [9], "ClientID": [7], "UTCEventTime": ["2026-06-01 09:00:00"]}).to_parquet("plain")
    contents = {"a.gz": day_of_hits(count=2), "b.jsonl.gzip": day_of_hits(count=2, first=3)}
    for name, lines in contents.items():
        Path("in", name).write_bytes(gzip.compress("\n".join(lines).encode()))
    Path("in/c.parquet.gz").write_bytes(gzip.compress(Path("plain").read_bytes()))
    Path("in/logo.png").write_bytes(b"\x89PNG\r\n\x1a\n\xff\xfe")
    assert "logo.png is in no format" in command("load", "in").err
    assert command("load", "in").err == ""
    assert counts() == (5, 0)
    loads = footfall.open().validate().scope.loads
    assert {load["load"]: load["accepted"] for load in loads} == {"a.gz": 2, "b.jsonl.gzip": 2, "c.parquet.gz": 1}


def test_known_lines_are_skipped_and_edited_hits_replace(command):
    lines = [*day_of_hits(count=5), "broken"]
    command("load", write("h.jsonl", lines))
    lines[2] = lines[2].replace('"Title":""', '"Title":"new"').replace('"Title": ""', '"Title": "new"')
    assert "1 accepted, 0 rejected; 5 known lines skipped" in command("load", write("h.jsonl", lines[::-1])).out
    assert (counts(), column("Title")[-1]) == ((5, 1), "new")


def test_a_log_is_refused_before_anything_is_stored(command):
    caddy_log("z.log")
    assert "Caddy" in command("load", write("a.jsonl", day_of_hits()), "z.log", status=2).err
    assert counts() == (0, 0)


def test_following_the_advice_on_encoding(command, layout):
    cyrillic("h.jsonl")
    assert "--encoding" in command("load", "h.jsonl").err
    command("load", "h.jsonl", "--encoding", "cp1251")
    os.utime("h.jsonl")
    assert "no new hits" in command("load", "h.jsonl").out
    assert (counts(), column("Title")) == ((5, 0), ["", *["Дом"] * 4])
    assert "5 accepted + 0 duplicates + 0 rejects + 5 erased" in command("check").out


@pytest.mark.slow
@pytest.mark.parametrize("is_touched", [False, True])
def test_another_date_order_or_zone_replaces(command, is_touched):
    write("h.csv", [CSV[0].replace("UTCEventTime", "dateTime"), *CSV[1:]])
    for arguments, expected in [
        (["--date-order", "mdy", "--timezone", "UTC"], "2026-01-06 09:00:00"),
        (["--date-order", "dmy"], "2026-06-01 09:00:00"),
        (["--timezone", "Asia/Tokyo"], "2026-06-01 00:00:00"),
    ]:
        if is_touched:
            os.utime("h.csv")
        command("load", "h.csv", *arguments)
        assert (counts(), column("UTCEventTime")[0]) == ((2, 1), expected)
    command("check")


def test_a_format_of_ones_own_and_a_change_to_it(command):
    Path("formats").mkdir()
    text = """-- gives: hits\n-- a line has: "uid":
        SELECT j->>'id' AS WatchID, j->>'uid' AS ClientID, j->>'at' AS UTCEventTime, 'one' AS Title
        FROM (SELECT try_cast(line AS JSON) AS j FROM rows)"""
    write("own.jsonl", ['{"id": 1, "uid": 7, "at": 1780304400}', "", "broken"])
    for title in ("one", "two"):
        Path("formats/mine.sql").write_text(text.replace("one", title))
        command("load", "own.jsonl")
        assert (counts(), column("Title"), column("EventDate")) == ((1, 1), [title], ["2026-06-01"])


@pytest.mark.slow
def test_forgetting_keeps_what_another_file_delivered(command, layout, monkeypatch):
    monkeypatch.setattr("footfall.warehouse.ledger.DELETED_AT_ONCE", 3)
    Path("in").mkdir()
    first = day_of_hits(count=10)
    write("in/a.jsonl", [*first, *day_of_hits("2026-06-02", 5, 50), "broken"])
    write("in/b.jsonl", [*first[:4], *day_of_hits(count=2, first=5, Title="edited")])
    book = footfall.open(hits="in")
    book.load()
    book.sessionise()
    assert "Did you mean 'a.jsonl'" in command("forget", "--file", "a.json", status=2).err
    assert book.forget(file="a.jsonl") == "12 messages of a.jsonl taken back"
    assert counts() == (6, 0)
    assert list(book.mart("daily_traffic")["events"]) == [6]
    assert "6 accepted + 0 duplicates + 0 rejects + 12 erased" in command("check").out
    book.load()
    assert counts() == (15, 1)
    for name in ("b.jsonl", "a.jsonl"):
        Path("in", name).unlink()
        command("forget", "--file", name)
    assert book.forget(file="a.jsonl") == "0 messages of a.jsonl taken back"
    assert counts() == (0, 0)
    assert book.mart("daily_traffic").empty
    command("check")


@pytest.mark.slow
def test_forgetting_survives_a_kill_at_every_write(command, monkeypatch):
    command("load", write("a.jsonl", day_of_hits(count=3)))
    for at in range(2, 16):
        command("load", write("b.jsonl", [*day_of_hits(count=5, Title="b"), "broken"]))
        killed(monkeypatch, at, "forget", "--file", "b.jsonl")
        command("load", "a.jsonl")
        assert counts() in [(3, 0), (5, 1)]
    command("check")


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["data/intake", "data/warehouse", "an older memory"])
def test_memory_and_ledger_agree_after_a_restore(command, lost):
    lines = [*day_of_hits(count=4), "broken", *day_of_hits(count=4, first=10), "also broken"]
    command("load", write("h.jsonl", lines[:5]))
    shutil.copytree("data/intake", "older")
    command("load", write("h.jsonl", lines))
    shutil.rmtree("data/warehouse" if lost == "data/warehouse" else "data/intake")
    if lost == "an older memory":
        shutil.copytree("older", "data/intake")
    command("load", "h.jsonl")
    assert "8 accepted + 0 duplicates + 2 rejects" in command("check").out
    command("forget", "--file", "h.jsonl")
    assert counts() == (0, 0)


@pytest.mark.slow
def test_a_clock_that_was_years_ahead(command, monkeypatch):
    book, later = footfall.open(hits=write("h.jsonl", day_of_hits(count=3))), clock.now() + timedelta(3650)
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now", lambda: later)
        book.load()
    book.sessionise()
    command("load", write("edit.jsonl", day_of_hits(count=1, page="/new")))
    assert column("URL")[-1] == "https://shop.example/new"
    assert sum(stamp.startswith(str(later.year)) for stamp in column("_load_ts")) == 2
    assert "1 day" in book.sessionise()
    command("load", "edit.jsonl", "--replace-day", "2026-06-01", "--allow-fewer")
    command("check")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("FILING_SEEDS", 4))))
def test_any_filing_gives_the_same_hits(command, monkeypatch, seed):
    def record(n):
        line = visit(1 + n % 7, f"2026-06-0{1 + n % 3}T09:{n % 60:02}:00", n, Title="v")
        return line[:-1] if n % 6 == 0 else line

    def edit(lines):
        return [line.replace('"v', '"vv', 1) if line.endswith("}") and draw.random() < 0.5 else line for line in lines]

    draw = random.Random(seed)
    filing = Filing(Path("in").absolute(), ".jsonl", map(record, itertools.count(1)), seed, edit=edit)
    for _ in range(5):
        for operation in draw.choices(OPERATIONS, k=3):
            getattr(filing, operation)()
        killed(monkeypatch, draw.randrange(2, 12), "load", "in")
        command("load", "in")
        filing.ran()
        hits = [json.loads(line) for line in filing.records if line.endswith("}")]
        assert column("concat(WatchID, Title)") == sorted(f"{hit['WatchID']}{hit['Title']}" for hit in hits)
        assert counts()[1] == len(filing.records) - len(hits)
    assert footfall.open().validate().findings["Layer balance"].verdict == "pass"


@pytest.mark.slow
def test_what_the_release_loaded_adds_nothing_however_it_is_filed(released, command):
    first, second, third, fourth, fifth, sixth = sorted(released.hits.iterdir())[:6]
    fewer = write("fewer.jsonl", first.read_text().splitlines()[:5]).absolute()
    released.command("load", fewer, "--replace-day", OLD_DAYS[0], "--allow-fewer")
    events, rejects = counts(released.root)
    second.rename(released.hits / "moved.jsonl")
    write(third, sorted(third.read_text().splitlines() + fourth.read_text().splitlines()))
    write(fifth, [*fifth.read_text().splitlines(), visit(1, "2026-06-05T09:00:00", 1)])
    assert "1 new message:" in command("load", "--workspace", released.root).out
    assert counts(released.root) == (events + 1, rejects)
    for name in ("moved.jsonl", sixth.name):
        assert "still among the inputs" in command("forget", "--file", name, "--workspace", released.root).err
    assert {str(OLD_DAYS[1]), str(OLD_DAYS[5])}.isdisjoint(column("EventDate", released.root))
    command("check", "--workspace", released.root)


@pytest.mark.slow
def test_what_the_release_loaded_can_be_corrected_and_forgotten(released, command):
    before = [int(released.command("sql", f"SELECT count() FROM ods.{name}_dist").split()[1]) for name in TABLES]
    here = ["--workspace", released.root]
    cyrillic("ru.jsonl")
    caddy_log("wrong.jsonl")
    write("h.csv", CSV)
    paths = [Path(name).absolute() for name in ("ru.jsonl", "wrong.jsonl", "h.csv")]
    released.command("load", *paths, "--date-order", "mdy")
    assert "no new hits" in command("load", "h.csv", *here).out
    command("forget", "--file", "wrong.jsonl", *here)
    command("load", "ru.jsonl", "--encoding", "cp1251", *here)
    command("load", "h.csv", "--date-order", "dmy", *here)
    assert counts(released.root) == (before[0] + 7, before[1] + 1)
    assert "2026-01-06" not in column("EventDate", released.root)
    command("check", *here)
