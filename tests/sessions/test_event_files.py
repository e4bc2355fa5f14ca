"""A workspace's event files: each row counts once, however the files are handled between runs."""

import gzip
import itertools
import json
import os
import random
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import footfall
from footfall.core import atomic
from footfall.core.errors import InputError
from footfall.inputs.memory import Memory
from footfall.sessions import increments, slices, sources, staging
from footfall.sessions.stored import known_files
from support import filing, killing, oracles
from support.released import OLD_DAYS, tables_of

JUNE = 1_780_272_000  # 2026-06-01
HEADER = "visitor,time,page"


def rows(first, end):
    return [(f"v{n % 3}", JUNE + 700 * n, f"/{n}") for n in range(first, end)]


def line(row, is_json, header=HEADER):
    values = row[0], f"{datetime.fromtimestamp(row[1], UTC):%Y-%m-%d %H:%M:%S}", *row[2:]
    cells = dict(zip(header.split(","), values, strict=False))
    return json.dumps(cells) if is_json else ",".join(cells.values())


def write(name, some):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    is_json = "json" in path.name
    data = "".join(f"{text}\n" for text in [HEADER] * (not is_json) + [line(row, is_json) for row in some]).encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)


def stored(root="."):
    return [row for path in Path(root).glob("data/sessionised/*.parquet") for row in pq.read_table(path).to_pylist()]


def run(events="in", root=".", **settings):
    footfall.open(root, events=events, **settings).sessionise()
    return stored(root)


def check(expected, events="in", root="."):
    """Run, and compare the rows, their ids and the daily counts with a plain loop's."""
    ids = oracles.session_ids([(visitor, at * 10**6, "") for visitor, at, _ in expected])
    found = sorted((row["page"], row["session_id"]) for row in run(events, root))
    assert found == sorted(zip((row[2] for row in expected), ids, strict=True))
    days = footfall.open(root).mart("event_days")
    assert (days["events"].sum(), days["sessions"].sum()) == (len(expected), len(set(ids)))


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_increments_read_only_what_is_new_and_keep_deleted_files(command):
    Path("a.csv").write_text("visitor,time\nada,2026-06-01 09:00\nada,2026-06-01 10:00\n")
    Path("b.csv").write_text("visitor,time\nbo,2026-06-05 09:00\n")
    book = footfall.open(events="*.csv")
    assert book.sessionise().startswith("read 2 event files")
    Path("a.csv").rename("renamed.csv")
    assert book.sessionise().startswith("read 0 event files")
    Path("renamed.csv").unlink()
    Path("late.csv").write_text("visitor,time\nada,2026-06-01 09:30\n")
    assert book.sessionise().startswith("read 1 event file and updated the session ids in 1 stored file; 4 rows")
    assert list(book.mart("event_days")["sessions"]) == [1, 1]
    footfall.open(events="*.csv", sessions={"gap": "10m"}).sessionise()
    assert book.query("SELECT DISTINCT session_id FROM sessionised").size == 4


def test_increments_are_not_doubled_by_compressing_growing_or_moving(command):
    text = "visitor_id,timestamp\n" + "".join(f"007,2026-06-13T09:0{minute}:00Z\n" for minute in range(5))

    def events(workspace):
        book = footfall.open(workspace, events="in")
        book.sessionise()
        return book.mart("event_days")["events"].sum()

    Path("a/in").mkdir(parents=True)
    Path("a/in/day.csv").write_text(text)
    assert events("a") == 5
    Path("a/in/day.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert events("a") == 5
    Path("a/in/day.csv").unlink()
    Path("a/in/day.csv.gz").write_bytes(gzip.compress(f"{text}bo,2026-06-13\n".encode()))
    assert events("a") == 6
    Path("a").rename("b")
    Path("b/in/day.csv.gz").write_bytes(gzip.compress(text.replace("007", "008").encode()))
    assert events("b") == 5


@pytest.mark.parametrize("events", ["in", "in/events.jsonl"])
@pytest.mark.parametrize("keeps_archive", [True, False])
def test_rotation_keeps_the_history(capfd, events, keeps_archive):
    write("in/events.jsonl", rows(0, 100))
    run(events)
    if keeps_archive:
        write("in/events.jsonl.1.gz", rows(0, 100))
    write("in/events.jsonl", rows(100, 200))
    check(rows(0, 200), events)
    assert ("kept as well" in capfd.readouterr().err) != keeps_archive


@pytest.mark.parametrize("name", ["all.csv", "all.jsonl"])
def test_files_are_joined_and_then_edited(name):
    write("in/a.csv", rows(0, 100))
    write("in/b.csv", rows(100, 200))
    write("in/c.csv", rows(200, 210))
    run()
    shutil.rmtree("in")
    write(f"in/{name}", rows(0, 200))
    check(rows(0, 210))
    write(f"in/{name}", edited := [*rows(0, 50), ("bo", JUNE, "/new"), *rows(60, 200)])
    check(edited + rows(200, 210))


def test_files_are_joined_with_their_headers():
    write("in/a.csv", rows(0, 100))
    write("in/b.csv", rows(100, 200))
    Path("in/all.csv").write_text("".join(f"\ufeff{Path(name).read_text()}" for name in ("in/a.csv", "in/b.csv")))
    check(rows(0, 200))


@pytest.mark.parametrize("arrange", [list, sorted])
@pytest.mark.parametrize(
    "parts",
    [
        [rows(0, 4), rows(4, 200), rows(0, 4)],  # a small file and its copy
        [rows(0, 100), rows(95, 200)],
        [rows(0, 100), rows(99, 200)],
    ],
)
def test_a_join_that_holds_known_rows_twice_adds_nothing(capfd, parts, arrange):
    for number, part in enumerate(parts):
        write(f"in/{number}.csv", part)
    check(rows(0, 200))
    write("in/all.csv", arrange(itertools.chain(*parts[::-1])))
    check(rows(0, 200))
    assert "extra duplicate" not in capfd.readouterr().err


def test_a_twin_that_no_join_explains_counts_and_is_named(capfd):
    write("in/a.csv", rows(0, 50))
    write("in/b.csv", rows(0, 100)[::-1])
    run()
    write("in/c.csv", rows(7, 8) + rows(0, 120))
    check(rows(7, 8) + rows(0, 120))
    assert "c.csv repeats an earlier file, with 1 extra duplicate" in capfd.readouterr().err
    increments.forget_file(footfall.open().workspace, "c.csv")
    write("in/c.csv", rows(0, 120))
    check(rows(0, 120))


def test_a_row_with_an_id_is_joined_to_its_copy():
    Path("a.csv").write_text("visitor,time,event_id\n" + (first := "ada,2026-06-01 09:00,e1\n"))
    run("*.csv")
    Path("all.csv").write_text(f"{Path('a.csv').read_text()}{first}bo,2026-06-01 10:00,e2\n")
    Path("a.csv").unlink()
    assert sorted(row["event_id"] for row in run("*.csv")) == ["e1", "e2"]


@pytest.mark.parametrize("end", [20, 25])
@pytest.mark.parametrize("is_split", [True, False])
def test_a_file_that_is_trimmed_in_place_says_how_to_keep_its_rows(capfd, is_split, end):
    write("in/a.csv", rows(0, 20))
    run()
    write("in/a.csv", rows(10, end))
    if not is_split:
        check(rows(10, end))
        assert "a.csv has lost its earliest 10 rows" in capfd.readouterr().err
    write("in/older.csv", rows(0, 10))
    check(rows(0, end))
    assert "has lost" not in capfd.readouterr().err


def test_a_copy_grows():
    write("in/a.csv", rows(0, 100))
    run()
    write("in/elsewhere/b.csv", rows(0, 100))
    check(rows(0, 100))
    write("in/elsewhere/b.csv", rows(0, 200))
    check(rows(0, 200))


@pytest.mark.parametrize("how", ["link", "move"])
def test_a_file_is_rewritten_under_another_path(how):
    write("in/a.csv", rows(0, 200))
    run()
    Path("other").symlink_to("in") if how == "link" else Path("in").rename("other")
    write("other/a.csv", edited := [(visitor, at, f"/en{page}") for visitor, at, page in rows(0, 200)])
    check(edited, "other")


def test_equal_rows_stay_until_an_edit_removes_one():
    write("in/a.csv", rows(0, 50) + rows(7, 8))
    write("in/b.csv", rows(49, 100))
    check(rows(0, 100) + rows(7, 8) + rows(49, 50))
    write("in/a.csv", rows(0, 50))
    check(rows(0, 100) + rows(49, 50))


def test_two_rows_show_a_copy_but_one_is_left_open(capfd):
    write("in/a.csv", rows(0, 2))
    write("in/b.csv", rows(2, 4))
    run()
    write("in/all.csv", rows(0, 20)[::-1])
    check(rows(0, 20))
    write("in/c.csv", rows(9, 10))
    check(rows(0, 20) + rows(9, 10))
    assert "c.csv shares one row" in capfd.readouterr().err


@pytest.mark.parametrize("one_by_one", [True, False])
@pytest.mark.parametrize("has_twins", [True, False])
def test_exports_that_both_hold_the_row_at_their_border(capfd, one_by_one, has_twins):
    twins = rows(150, 151) * has_twins
    write("in/a.csv", rows(0, 100))
    if one_by_one:
        run()
    write("in/b.csv", rows(99, 200) + twins)
    check(rows(0, 200) + twins + rows(99, 100) * has_twins)
    assert ("b.csv shares one row" in capfd.readouterr().err) == has_twins


def test_a_rare_twin_or_a_stray_date_does_not_hide_an_overlap():
    odd = [*rows(500, 501), ("v0", 978_307_200, "/past")]
    write("in/a.csv", rows(0, 100))
    write("in/b.csv", rows(98, 1200) + odd)
    check(rows(0, 1200) + odd)


def test_one_row_is_known_again_by_its_milliseconds():
    Path("a.csv").write_text("visitor,time\na,2026-06-01 09:00:00.120\nb,2026-06-01 09:00:01.250\n")
    Path("b.csv").write_text("visitor,time\nb,2026-06-01 09:00:01.250\nc,2026-06-01 09:00:02.375\n")
    Path("c.csv").write_text("time,visitor\n2026-06-01 09:00:00.120,a\n")
    assert sorted(row["visitor"] for row in run("*.csv")) == ["a", "b", "c"]


EDITS = {
    "a value": [("v0", JUNE, "/mended"), *rows(1, 20)],
    "a visitor": [*rows(0, 19), ("bo", JUNE + 700 * 19, "/19")],
    "a whole column": [(visitor, at, f"/en{page}") for visitor, at, page in rows(0, 20)],
    "rows removed and added": rows(0, 5) + rows(7, 25),
    "the first row removed, and another": rows(1, 5) + rows(6, 20),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_file_is_renamed_and_edited_at_once(edit):
    write("in/a.csv", rows(0, 20))
    run()
    Path("in/a.csv").unlink()
    write("in/mended.csv", EDITS[edit])
    check(EDITS[edit])


@pytest.mark.parametrize(
    ("new", "is_in_doubt"),
    [
        (rows(2, 22), False),  # a window that moved on
        (rows(0, 18), True),
        (rows(0, 18) + rows(20, 25), True),  # its end was split off, and then it grew
        (rows(0, 20)[::2], True),
        ([(visitor, at, f"/timing{page}") for visitor, at, page in rows(0, 12)], True),
    ],
)
def test_a_deleted_file_keeps_its_rows_beside_one_that_is_no_edit_of_it(capfd, new, is_in_doubt):
    write("in/a.csv", rows(0, 20))
    run()
    Path("in/a.csv").unlink()
    write("in/b.csv", new)
    check(sorted({*rows(0, 20), *new}))
    assert ("forget --file a.csv" in capfd.readouterr().err) == is_in_doubt
    increments.forget_file(footfall.open().workspace, "a.csv")
    assert len(stored()) == len(new)


def test_a_moved_file_is_known_after_a_change_of_zone():
    write("in/a.csv", rows(0, 20))
    run()
    shutil.rmtree("in")
    write("in/new/a.csv", [(visitor, at, "/") for visitor, at, _ in rows(0, 20)])
    assert len(run(timezone="America/Chicago")) == 20


def test_the_public_log_cut_in_two_loses_nothing(shared):
    header, *lines = gzip.decompress((shared / "events/nasa-1995-08-01.tsv.gz").read_bytes()).splitlines(True)
    Path("in").mkdir()
    Path("in/a.tsv").write_bytes(b"".join([header, *lines[::2]]))
    Path("in/b.tsv").write_bytes(b"".join([header, *lines[1::2]]))
    found = run()
    assert (len(found), len({row["session_id"] for row in found})) == (30_969, 2_989)


def test_a_row_is_known_in_another_format_and_after_other_settings():
    frame = pd.DataFrame(rows(0, 20), columns=HEADER.split(",")).assign(price=range(20), tags=[{"a": [1, 2]}] * 20)
    frame["time"] = pd.to_datetime(frame["time"], unit="s")
    Path("in").mkdir()
    frame.to_parquet("in/a.parquet")
    run()
    again = frame.assign(price=frame["price"] * 1.0, empty=None).iloc[::-1, ::-1]
    again.to_json("in/b.jsonl", orient="records", lines=True, date_format="iso")
    assert len(run()) == 20
    Path("in/a.parquet").unlink()
    again.to_parquet("in/c.parquet")
    assert len(run(timezone="Asia/Tokyo", sessions={"gap": "1h"})) == 20
    Path("in/c.parquet").unlink()
    assert increments.forget_file(footfall.open().workspace, "b.jsonl") == 20


def test_equal_files_in_two_partitions_are_different_rows():
    for country in ("NO", "SE"):
        write(f"in/country={country}/part.csv", rows(0, 10))
    assert sorted(row["country"] for row in run()) == ["NO"] * 10 + ["SE"] * 10
    write("in/country=DK/part.csv", rows(0, 10))
    assert len(run(sessions={"gap": "1h"})) == 30
    write("in/country=NO/copy.csv", rows(0, 10)[::-1])
    assert len(run(sessions={"gap": "1h"})) == 30


def test_another_encoding_or_date_order_replaces():
    Path("a.csv").write_bytes("visitor,time\nАня,01/06/2026 09:00\n".encode("cp1251"))
    with pytest.raises(InputError, match="not utf-8"):
        run("a.csv")
    run("a.csv", encoding="cp1252", date_order="mdy")
    os.utime("a.csv")
    assert [row["visitor"] for row in run("a.csv", encoding="cp1251", date_order="dmy")] == ["Аня"]
    assert [str(day)[:10] for day in footfall.open().mart("event_days")["date"]] == ["2026-06-01"]


def test_new_rows_keep_the_date_order_that_their_file_showed():
    Path("a.csv").write_text(text := "visitor,time\na,05/30/2026\na,05/31/2026\n")
    run("a.csv")
    Path("a.csv").write_text(f"{text}a,06/01/2026\n")
    for gap in ("30m", "1h"):
        run("a.csv", sessions={"gap": gap})
        assert str(footfall.open().mart("event_days")["date"].iloc[-1])[:10] == "2026-06-01"


def test_forgetting_a_file():
    write("in/a.csv", rows(0, 10))
    write("in/b.csv", rows(10, 30))
    workspace = footfall.open().workspace
    assert increments.forget_file(workspace, "a.csv") is None
    run()
    assert known_files(workspace) == ["in/a.csv", "in/b.csv"]
    Path("in/a.csv").unlink()
    assert [increments.forget_file(workspace, name) for name in ("a.csv", "a.csv")] == [10, None]
    check(rows(10, 30))
    assert increments.forget_file(workspace, "in/b.csv") == 20
    assert (stored(), footfall.open().marts()) == ([], [])
    check(rows(10, 30))


def test_other_files_are_named_once_but_a_fault_stops_the_run(capfd):
    write("in/a.csv", rows(0, 10))
    Path("in/notes.md").write_text("About the time, and the visitor\n")
    Path("in/prices.csv").write_text("product,price\ntea,3\n")
    for times in (2, 0):
        check(rows(0, 10), ".")
        assert capfd.readouterr().err.count("Passed over") == times
    write("in/b.csv", rows(10, 20))
    Path("in/c.csv").write_text(f"{HEADER}\nbo,soon,/\n")
    with pytest.raises(InputError, match=r"c\.csv, column 'time', data row 1"):
        run()


@pytest.mark.parametrize("suffix", ["csv", "jsonl.gz"])
def test_small_files_are_stored_together(suffix):
    for number in range(40):
        write(f"in/{number}.{suffix}", rows(5 * number, 5 * number + 5))
    check(rows(0, 200))
    assert len(list(Path("data/sessionised").glob("*.parquet"))) == 1
    write(f"in/7.{suffix}", rows(35, 38))
    check(rows(0, 38) + rows(40, 200))


def test_a_file_of_many_slices_grows(monkeypatch):
    monkeypatch.setattr(sources, "SLICE_ROWS", 7)
    monkeypatch.setattr(staging, "SMALL_BYTES", 1)
    for end in (30, 60):
        pd.DataFrame(rows(0, end), columns=HEADER.split(",")).to_parquet("a.parquet", row_group_size=7)
        check(rows(0, end), "a.parquet")


def test_stray_dates_draw_no_other_day_into_the_work(monkeypatch):
    everything = []
    for day in range(6):
        some = [*rows(130 * day, 130 * day + 20), ("v0", 978_307_200 + day, "/past"), ("v0", 4_070_908_800, f"/{day}")]
        write(f"in/{day}.csv", some := some if day in (0, 5) else some[:-2])
        joined, join_all = [], slices.join_all
        with monkeypatch.context() as patch:
            patch.setattr(slices, "join_all", lambda parts, *rest: joined.extend(parts) or join_all(parts, *rest))  # noqa: B023
            check(everything := everything + some)
    assert len(joined) == 2


class Killed(BaseException):
    pass


def run_until(monkeypatch, moment, events="in", root="."):
    """Stop a run just before its commit, or just after."""

    def kill(*_):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(*{"before": (increments, "write_state"), "after": (Memory, "sweep")}[moment], kill)
        run(events, root)


class FilingInThrees(filing.Filing):
    """Each record is three rows. Without an event id, one or two equal rows could be chance."""

    def _write(self, path, lines):
        super()._write(path, [text.replace("#", part) for text in lines for part in "abc"])

    def read(self, path):
        return [text.replace("=a", "=#") for text in super().read(path)[::3]]


@pytest.mark.slow
@given(filing.STEPS, st.integers(0, 10**6), st.booleans(), st.booleans())
def test_any_filing_gives_the_same_rows(tmp_path_factory, monkeypatch, steps, seed, is_json, has_ids):
    root, draw, known = tmp_path_factory.mktemp("filing"), random.Random(seed), {}
    header = f"{HEADER},event_id" if has_ids else HEADER

    def record(visitor, at, page):
        text = line((visitor, at, page, page), is_json, header)
        known[text] = [(visitor, at, page.replace("#", part)) for part in ("#" if has_ids else "abc")]
        return text

    def edit(lines):
        visitor, at, page = known[lines[0]][0]
        return [record(visitor, at, f"/edited{page[:-1]}#"), *lines[1 : max(len(lines) - 1, 2)]]

    def run_and_check():
        if moment := draw.choice([None, None, "before", "after"]):
            run_until(monkeypatch, moment, root=root)
        check([row for text in files.records for row in known[text]], root=root)
        files.ran()

    endless = (record(visitor, at, f"{page}=#") for n in itertools.count() for visitor, at, page in rows(n, n + 1))
    kind, suffix = filing.Filing if has_ids else FilingInThrees, ".jsonl" if is_json else ".csv"
    files = kind(root / "in", suffix, endless, seed, header * (not is_json), edit)
    for operation, runs in [*steps, ("touch", True)]:
        if operation == "edit":  # a file of a row or two that gets another name and other rows cannot be known again
            run_and_check()
        getattr(files, operation)()
        if runs or operation == "edit":
            run_and_check()


@pytest.mark.slow
def test_kills_at_any_moment():
    Path("params").mkdir()
    atomic.write_text(Path("params/footfall.yml"), "events: in\n")
    write("in/0.csv", rows(0, 50))
    assert killing.finish(killing.start_stage(Path.cwd(), "sessionise")) == 0
    for step in range(1, 9):
        write(f"in/{step}.csv", rows(50 * step - 20, 50 * step + 50))
        process = killing.start_stage(Path.cwd(), "sessionise")
        process.join(0.06 * step)
        process.kill()
        killing.finish(process)
    check(rows(0, 450))


@pytest.mark.slow
@pytest.mark.parametrize("how", ["unchanged", "grown", "rotated", "joined", "restored"])
def test_the_files_of_a_released_workspace_add_nothing(released, monkeypatch, how):
    paths, added = sorted(released.events.iterdir()), 0
    texts = {path: path.read_text() for path in paths}
    header, first = texts[paths[0]].splitlines(True)[:2]
    if how == "grown":
        added = bool(paths[-1].write_text(texts[paths[-1]] + first.replace("2026", "2025")))
    if how == "rotated":
        Path(f"{paths[0]}.1.gz").write_bytes(gzip.compress(texts[paths[0]].encode()))
        added = bool(paths[0].write_text(header + first.replace("2026", "2027")))
    if how in ("joined", "restored"):
        for path in paths[1:]:
            path.unlink()
    if how == "joined":
        paths[0].write_text(header + "".join(text.removeprefix(header) for text in texts.values()))
    run_until(monkeypatch, "before", released.events, released.root)
    run(released.events, released.root)
    if how == "restored":
        for path in paths:
            path.write_text(texts[path])
    assert len(run(released.events, released.root)) == 100 * len(OLD_DAYS) + added
    tables = tables_of(released.root)
    for name in ("sessionised", "event_days"):
        assert all(row in tables[name] for row in released.tables[name])
