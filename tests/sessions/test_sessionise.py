"""`footfall sessionise`: formats, files as people save them, and outputs."""

import gzip
import resource
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import footfall
from footfall.sample.events import write_events
from support import killing, oracles

NINE = 1_781_341_200_000_000  # 2026-06-13 09:00 UTC
ROWS = [("007", 0), ("007", 30), ("007", 61), ("7", 5), ("12345678901234567890", 5)]
IDS = oracles.session_ids([(visitor, NINE + minutes * 60_000_000, "") for visitor, minutes in ROWS])


def text(header="visitor_id,timestamp", row="{visitor},{at:%Y-%m-%dT%H:%M:%SZ}", newline="\n"):
    times = [pd.Timestamp(NINE, unit="us") + pd.Timedelta(minutes=minutes) for _, minutes in ROWS]
    rows = [
        row.format(visitor=visitor, at=at, epoch=at.value // 10**9)
        for (visitor, _), at in zip(ROWS, times, strict=True)
    ]
    return newline.join([header, *rows, ""]).lstrip("\n")


def ids(path):
    return [row[0] for row in duckdb.sql(f"SELECT session_id FROM '{path}'").fetchall()]


SAVED = {
    "clean.csv": text(),
    "semicolons.csv": text("visitor_id;timestamp", "{visitor};{at:%d.%m.%Y %H:%M:%S}", "\r\n"),
    "padded.csv": text("timestamp, visitor_id", "{at:%Y-%m-%d %H:%M} , {visitor} "),
    "compact.csv": text(row="{visitor},{at:%Y%m%d%H%M%S}"),
    "bigquery.csv": text(row="{visitor},{at:%Y-%m-%d %H:%M:%S.%f} UTC"),
    "bom.csv": "\ufeff" + text(),
    "title.csv": "Events of June\n\n" + text() + ",\n\n",
    "case.csv": text("Visitor ID,TIMESTAMP"),
    "american.csv": text(row="{visitor},{at:%m/%d/%Y %I:%M %p}"),
    "months.csv": text(row='"{visitor}","{at:%d %b %Y %H:%M:%S} +0000"'),
    "seconds.tsv": text("visitor_id\ttimestamp", "{visitor}\t{epoch}"),
    "milliseconds.tsv": text("visitor_id\ttimestamp", "{visitor}\t{epoch}000"),
    "lines.jsonl": text("", '{{"visitor_id": "{visitor}", "timestamp": {epoch}000000}}\n'),
    "packed.csv.gz": text(),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(command, name):
    Path(name).write_bytes(gzip.compress(SAVED[name].encode()) if name.endswith("gz") else SAVED[name].encode())
    assert "5 rows, 3 visitors, 4 sessions" in command("sessionise", name, "--out", "out.parquet").err
    assert ids("out.parquet") == IDS


@pytest.mark.parametrize(
    ("content", "cause", "remedy"),
    [
        (b"visitor,time\na,01/02/2026 09:00\n", "--date-order", ["--date-order", "dmy"]),
        ("visitor,time\nИван,2026-06-01 09:00\n".encode("cp1251"), "--encoding", ["--encoding", "cp1251"]),
        ("visitor,time\na,2026-06-01 09:00\n".encode("utf-16"), "--encoding", ["--encoding", "utf-16"]),
        (b"visitor,date,time\na,2026-06-01,1780000000\n", "Its columns are: visitor, date, time", ["--time", "time"]),
        (b"who,time\na,1780000000\n", "--visitor", ["--visitor", "WHO"]),
        (b"visitor,time\na,1780000000\nb,soon\n", "row 2: 'soon' is not a time", None),
        (b"visitor,time\na,1780000000\nb,1780000000,3\nc,1780000000\n", "row 3", None),
        (b"visitor,time\na,46186.375\n", "a spreadsheet's days", None),
        (b"visitor,time\n", "no rows", None),
        (b"", "no rows", None),
        (b"PAR1 and then nothing", "Cannot read", None),
    ],
)
def test_what_cannot_be_read_is_named(command, content, cause, remedy):
    Path("events.csv").write_bytes(content)
    assert cause in command("sessionise", "events.csv", "--out", "out.csv", status=2).err
    assert [path.name for path in Path().iterdir()] == ["events.csv"]
    if remedy:
        assert "1 session" in command("sessionise", "events.csv", "--out", "out.csv", *remedy).err


@pytest.mark.parametrize(
    ("start", "end", "limit"),
    [('{"visitor": "a", "time": 1, "x": "', '"}', "event over 16 MB"), ("visitor,time\na,1\nb", ",1", "row over 8 MB")],
)
def test_a_record_past_the_limit_is_named(command, start, end, limit):
    Path("events").write_text(f"{start}{'x' * 34_000_000}{end}\n")
    assert limit in command("sessionise", "events", "--out", "out.csv", status=2).err


def test_a_time_with_no_zone_is_read_in_the_given_one(command):
    Path("events.csv").write_text("visitor,time\na,2026-06-13 11:00:00\na,2026-06-13T09:10:00Z\n")
    command("sessionise", "events.csv", "--out", "out.csv", "--timezone", "Europe/Oslo")
    assert ids("out.csv") == oracles.session_ids([("a", NINE, "")]) * 2


def test_columns_types_and_values_survive(command):
    table = pa.table(
        {
            "nested": [[{"a": 1}], None],
            "user_id": pa.array([2**64 - 1, None], pa.uint64()),
            "ts": pa.array([NINE * 1000 + 999] * 2, pa.timestamp("ns", "Europe/Oslo")),
            "price": [Decimal("1.10"), Decimal("2.25")],
            "session_id": ["=theirs", "b"],
        }
    )
    pq.write_table(table, "in.parquet")
    command("sessionise", "in.parquet", "--out", "out", "--sessions", "sessions.csv")
    out = pq.read_table("out")
    assert out.drop_columns("session_id").equals(
        pq.read_table("in.parquet").rename_columns({"session_id": "source_session_id"})
    )
    assert out["session_id"].to_pylist() == oracles.session_ids([(2**64 - 1, NINE, ""), (None, NINE, "")])
    assert pd.read_csv("sessions.csv")[["events", "session_number"]].to_numpy().tolist() == [[1, 1]]
    command("sessionise", "in.parquet", "--out", "out.csv")
    assert ",=theirs," in Path("out.csv").read_text()


def test_the_session_table_and_partitioned_folders(command):
    Path("in/country=NO").mkdir(parents=True)
    Path("in/country=NO/part.csv").write_text(text())
    command("sessionise", "in", "--out", "out.parquet", "--sessions", "sessions.parquet")
    assert set(pd.read_parquet("out.parquet")["country"]) == {"NO"}
    sessions = pd.read_parquet("sessions.parquet").query("visitor == '007'")
    assert sessions[["duration_seconds", "events", "session_number"]].to_numpy().tolist() == [[1800, 2, 1], [0, 1, 2]]
    assert list(sessions["session_id"]) == IDS[1:3]


def test_frames_tables_and_relations_come_back_as_they_went_in():
    frame = pd.DataFrame(
        {"visitor": [42, 42, None], "time": pd.to_datetime([NINE] * 3, unit="us"), 0: "x"}, index=[9, 5, 7]
    )
    wanted = oracles.session_ids([(42, NINE, ""), (42, NINE, ""), (None, NINE, "")])
    result = footfall.sessionise(frame)
    assert result.drop(columns="session_id").equals(frame) and "session_id" not in frame
    assert list(result["session_id"][:2]) == wanted[:2] and pd.isna(result["session_id"][7])
    relation = duckdb.connect().sql("SELECT 42 AS visitor, TIMESTAMP '2026-06-13 09:00' AS time, uuid() AS id")
    result = footfall.sessionise(relation)
    assert (result.types[:3], result["session_id"].fetchall()) == (relation.types, [(wanted[0],)])
    assert footfall.sessionise(frame[:0]).shape == (0, 4)


def test_outputs_that_would_destroy_something_are_refused(command):
    Path("in").mkdir()
    Path("in/events.csv").write_text(text())
    Path("theirs").mkdir()
    Path("theirs/thesis.parquet").touch()
    assert "overwrite the input" in command("sessionise", "in", "--out", "in/events.csv", status=2).err
    assert "overwrite the input" in command("sessionise", "in", "--out", "in", status=2).err
    assert "thesis.parquet" in command("sessionise", "in", "--out", "theirs", status=2).err
    for _ in range(2):
        command("sessionise", "in", "--out", "ours")
    assert pq.read_table("ours")["session_id"].to_pylist() == IDS


@pytest.mark.slow
@pytest.mark.parametrize("out", ["out", "out.parquet"])
def test_a_kill_or_a_full_disk_leaves_the_previous_output_whole(command, out):
    write_events(Path("in.parquet"), date(2026, 6, 1), 3, 60_000, 5_000)
    arguments = ["sessionise", Path("in.parquet").absolute(), "--out", Path(out).absolute()]
    command(*arguments)
    whole = pq.read_table(out)

    def is_whole():
        assert pq.read_table(out).equals(whole)

    killing.kill_repeatedly(arguments, {}, is_whole, kills=6)
    limited = subprocess.run(
        [sys.executable, "-m", "footfall", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000)),
        capture_output=True,
        text=True,
    )
    assert (limited.returncode, "free space" in limited.stderr) == (1, True)
    is_whole()
    assert sorted(path.name for path in Path().iterdir()) == ["in.parquet", out]


@pytest.mark.parametrize("name", ["clean.csv", "lines.jsonl"])
def test_a_full_disk_is_not_blamed_on_the_input(tmp_path, name):
    (tmp_path / name).write_text(SAVED[name])
    limited = subprocess.run(
        [sys.executable, "-m", "footfall", "sessionise", tmp_path / name, "--out", tmp_path / "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
    )
    assert (limited.returncode, "free space" in limited.stderr) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_one_output_file_never_changes_a_value(command):
    at = pd.Timestamp(NINE, unit="us")
    frames = {"small": (5, at), "float": (5.0, at), "large": (2**60 + 1, at), "zoned": (5, at.tz_localize("UTC"))}
    for name, (visitor, time) in frames.items():
        pd.DataFrame({"visitor": [visitor], "time": [time]}).to_parquet(f"{name}.parquet")
    assert "1 session" in command("sessionise", "small.parquet", "float.parquet", "--out", "out.parquet").err
    for pair in (["large.parquet", "float.parquet"], ["small.parquet", "zoned.parquet"]):
        assert "a folder" in command("sessionise", *pair, "--out", "out.parquet", status=2).err
        command("sessionise", *pair, "--out", "out")
    Path("in.jsonl").write_text(
        '{"visitor": 1, "time": 20260601, "v": "x", "o": {"a": "b"}}\n{"visitor": 1, "time": 20260602, "v": 1}\n'
    )
    assert "2 sessions" in command("sessionise", "in.jsonl", "--out", "out.csv").err
    assert pd.read_csv("out.csv")[["v", "o"]].iloc[0].tolist() == ["x", '{"a":"b"}']
    Path("in.jsonl").write_text('{"visitor": 1, "time": 1, "E": 1, "e": 2}\n')
    assert "two letter cases" in command("sessionise", "in.jsonl", "--out", "out.csv", status=2).err


def test_public_logs(command, shared):
    summary = command("sessionise", shared / "events/nasa-1995-08-01.tsv.gz", "--out", "nasa").err
    assert "30,969 rows, 2,365 visitors, 2,989 sessions" in summary
    columns = ["--visitor", "domain_userid", "--time", "derived_tstamp"]
    summary = command("sessionise", shared / "events/snowplow_web_events.csv", "--out", "snow", *columns).err
    assert "160 rows" in summary and "1 row with no visitor" in summary
