"""Loading hits: strict parsing, repeatable loads, tables, and replays."""

import gzip
import json
import random
import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import footfall
from footfall.sample.lessons import hit
from footfall.warehouse import hit_files
from footfall.warehouse.connection import Warehouse
from footfall.warehouse.contract import COLUMNS, KEY_FIELDS
from support.hits import counts, day_of_hits, visit, write
from support.machine import wait_until


def without(key):
    return json.dumps({name: value for name, value in json.loads(hit()).items() if name != key})


OUTCOMES = {
    "accepted": [
        hit(WatchID=2**64 - 1),
        hit(WatchID="2", ClientID=str(2**63 + 1)),
        json.dumps(dict(reversed(json.loads(hit(WatchID=3)).items()))),
        hit(WatchID=4, UTCEventTime="2026-06-01T13:00:00.987+04:00"),
        hit(WatchID=5, UTCEventTime="2026-06-01 09:00:00"),
        hit(WatchID=6, Title=None, ScreenWidth=None, GoalsReached=None),
        hit(WatchID=7, Title='"Sign":-1, \\ Blåbær \U0001f600', ClientTimeZone=-32768),
    ],
    "not_an_object": ["{", "42", '"text"', "[1]", hit() + "x", "[" * 5000 + "]" * 5000, hit(Title="x" * (3 << 20))],
    "keyset_mismatch": [
        "{}",
        without("URL"),
        hit(Extra=1),
        hit().replace('"URL"', '"url"'),
        hit()[:-1] + ', "URL": ""}',
    ],
    "key_field_unparsed": [
        *(hit(ClientID=bad) for bad in (None, -1, 1.5, True, 2**64, 1e15 + 2, "", "abc", [1])),
        *(hit(EventDate=bad) for bad in ("2026-02-30", "2200-01-01", "2026-6-1", 20260601)),
        *(hit(UTCEventTime=bad) for bad in ("2026-06-01T24:30:00Z", "2200-01-01T00:00:00Z", "2026-06-01", None)),
        hit(WatchID=-1, ScreenWidth=-1),
    ],
    "field_unparsed": [
        *(hit(ScreenWidth=bad) for bad in (70_000, "wide", -1, 1.5, True)),
        *(hit(Sign=bad) for bad in (-1, 0, None)),
        hit(Title=7),
        hit(GoalsReached=[1, -2]),
        hit(GoalsReached=1),
        hit(purchaseRevenue=["free"]),
        hit(productID=[["a"]]),
    ],
}


def test_each_message_lands_in_exactly_one_table(command, layout):
    messages = [(outcome, line) for outcome, lines in OUTCOMES.items() for line in lines]
    command("load", write("hits.jsonl", [line for _, line in messages]))
    rejects = command("sql", "SELECT kafka_offset, error_class, kafka_topic FROM ods.event_errors_dist ORDER BY 1").rows
    assert [tuple(row.values()) for row in rejects] == [
        (str(line), outcome, "hits.jsonl") for line, (outcome, _) in enumerate(messages, 1) if outcome != "accepted"
    ]
    events = footfall.open().sql("SELECT * FROM ods.event_dist ORDER BY WatchID")
    assert list(events["WatchID"]) == [2, 3, 4, 5, 6, 7, 2**64 - 1]
    assert events["ClientID"][0] == 2**63 + 1
    assert set(events["UTCEventTime"]) == {pd.Timestamp("2026-06-01 09:00", tz="UTC")}
    assert events["Title"][5] == '"Sign":-1, \\ Blåbær \U0001f600'
    assert "7 accepted + 0 duplicates" in command("check").out


def test_every_field_is_judged_and_named(command):
    faults = footfall.open().judge(hit(**{name: {"a": 1}}) for name in COLUMNS)
    assert list(faults["fault"]) == list(COLUMNS)
    assert list(faults["outcome"]) == [f"{'key_' * (name in KEY_FIELDS)}field_unparsed" for name in COLUMNS]


def test_mutated_messages_each_get_one_outcome(command):
    draw, lines = random.Random(1), []
    for number in range(2000):
        line = bytearray(hit(WatchID=10**9 + number * 1000).encode())
        at = draw.randrange(25, len(line))
        line[at : at + draw.randrange(3)] = draw.choice(
            [b"", b'"', b"\\", b",", b"}", b"\0", b"\xff", b"-", b"9", b" "]
        )
        lines.append(bytes(line))
    Path("hits.jsonl").write_bytes(b"\n".join(lines) + b"\n")
    command("load", "hits.jsonl")
    assert sum(counts()) == len(lines)
    stored = footfall.open().sql("SELECT WatchID, ClientID, CounterID FROM ods.event_dist")
    assert len(stored) > 20
    for row in stored.to_dict("records"):
        assert row.items() <= json.loads(lines[(row["WatchID"] - 10**9) // 1000].decode(errors="replace")).items()


def test_loading_again_under_any_name_changes_no_count(command, layout):
    path = write("hits.jsonl", [*day_of_hits(), "broken"])
    Path("copy.jsonl.gz").write_bytes(gzip.compress(path.read_bytes()))
    shutil.copy(path, "other.jsonl")
    assert "41 new messages" in command("load", path, "other.jsonl").out
    assert "no new hits" in command("load", "copy.jsonl.gz", path).out
    assert counts() == (40, 1)


def test_a_grown_file_adds_its_new_lines_and_an_unfinished_line_waits(command, monkeypatch):
    monkeypatch.setattr(hit_files, "BLOCK_BYTES", 20_000)
    text, path = (
        "\n".join(["broken", *day_of_hits(count=50), "also broken", *day_of_hits(first=60)]),
        Path("hits.jsonl"),
    )
    path.write_text(text[:30_000])
    assert f"line {text[:30_000].count(chr(10)) + 1}: it is unfinished" in command("load", path).err
    path.write_text(text)
    command("load", path)
    assert counts() == (90, 2)
    path.write_text(f"{text}\n{visit(1, '2026-06-01T21:00:00', 999)}\n")
    assert "1 new message" in command("load", path).out
    assert "93 raw" in command("check").out


@pytest.mark.slow
def test_one_file_can_span_many_days(command):
    days = pd.date_range("2026-01-01", periods=150)
    command("load", write("hits.jsonl", [visit(1, day.isoformat(), day.day_of_year) for day in days]))
    assert "150 accepted" in command("check").out


@pytest.mark.slow
def test_merged_parts_leave_the_disk(command):
    for first in (1, 100):
        command("load", write(f"{first}.jsonl", day_of_hits(first=first)))
    command("sql", "--write", "OPTIMIZE TABLE stg.hits_raw_rep FINAL")
    query = "SELECT count() AS parts FROM system.parts WHERE table = 'hits_raw_rep' AND NOT active"
    wait_until(
        lambda: command("load", "1.jsonl") and command("sql", query).rows == [{"parts": "0"}], "the clean-up", 15
    )


def test_bom_crlf_blank_lines_and_zstd(command):
    with pa.output_stream("hits.jsonl.zst") as file:
        file.write(("\ufeff" + "\r\n\r\n".join(day_of_hits(count=3)) + "\r\n  \r\n").encode())
    assert "3 accepted, 0 rejected" in command("load", "hits.jsonl.zst").out


def test_a_truncated_archive_is_named_and_its_whole_copy_loads(command):
    packed = gzip.compress(write("plain", day_of_hits(count=500)).read_bytes())
    Path("hits.jsonl.gz").write_bytes(packed[:-200])
    assert "Cannot read" in command("load", "hits.jsonl.gz", status=2).err
    Path("hits.jsonl.gz").write_bytes(packed)
    command("load", "hits.jsonl.gz")
    assert counts() == (500, 0)


METRICA = [
    "ym:pv:watchID\tym:pv:clientID\tym:pv:dateTime\tym:pv:goalsID\tym:pv:purchaseID\tym:pv:purchaseRevenue\t"
    "ym:pv:productEventType\tym:pv:isPageView\tym:pv:title\tym:pv:isTurboPage",
    "18446744073709551615\t7\t2026-06-01 00:30:00\t[1,2]\t[]\t[]\t[]\t1\tДом\t0",
    "2\t7\t2026-06-01 00:31:00\t[]\t[\\'a-1\\']\t[10.5]\t[\\'purchase\\']\t0\tit\\'s\t0",
    "3\t7\t2026-06-01 00:32:00\t[]\t[]\t[]\t['add']\t0\t\t0",
    "4\t7\tnever\t[]\t[]\t[]\t[]\t1\t\t0",
    "5\t7",
]


def test_metrica_export(command, layout):
    path = write("part.tsv", METRICA)
    assert "--timezone" in command("load", path, status=2).err
    assert "ym:pv:isTurboPage" in command("load", path, "--timezone", "Europe/Samara").err
    events = footfall.open().sql("SELECT * FROM ods.event_dist ORDER BY UTCEventTime")
    assert list(events["EventType"]) == ["pageview", "purchase", "add_to_cart"]
    assert list(events["Title"]) == ["Дом", "it's", ""]
    assert events["UTCEventTime"][0] == pd.Timestamp("2026-05-31 20:30", tz="UTC")
    assert set(events["EventDate"]) == {pd.Timestamp("2026-06-01")}
    assert (list(events["GoalsReached"][0]), list(events["purchaseID"][1])) == ([1, 2], ["a-1"])
    assert counts() == (3, 2)


def test_tables_as_spreadsheets_and_pandas_save_them(command):
    write(
        "sheet.csv",
        [
            "\ufeffHits of June;;",
            "",
            "watchid;CLIENTID;UTCEventTime; EventType",
            "1.0;7;13.06.2026 09:00:00; purchase",
            ";;",
        ],
    )
    rows = {"WatchID": [2], "ClientID": [7], "UTCEventTime": [pd.Timestamp("2026-06-13 11:00+02:00")]}
    pd.DataFrame(rows | {"productID": [["a", "b, c"]]}).to_parquet("frame.parquet")
    command("load", "sheet.csv", "frame.parquet")
    events = footfall.open().sql("SELECT * FROM ods.event_dist ORDER BY WatchID")
    assert list(events["UTCEventTime"]) == [pd.Timestamp("2026-06-13 09:00", tz="UTC")] * 2
    assert list(events["EventType"]) == ["purchase", "pageview"]
    assert list(events["productID"][1]) == ["a", "b, c"]
    assert (
        "no ClientID column"
        in command("load", write("few.csv", ["WatchID,UTCEventTime", "1,2026-06-01"]), status=2).err
    )


def test_replace_day(command, layout):
    other_counter, other_day = day_of_hits(count=5, CounterID=2), day_of_hits("2026-06-02", first=100)
    command("load", write("hits.jsonl", day_of_hits() + other_counter + other_day))
    fewer = write("fewer.jsonl", day_of_hits(count=30, Title="mended") + other_day[:3])
    assert "10 stored events" in command("load", fewer, "--replace-day", "2026-06-01", status=2).err
    assert "no hit with the EventDate" in command("load", fewer, "--replace-day", "2026-06-05", status=2).err
    assert counts() == (85, 0)
    command("load", fewer, "--replace-day", "2026-06-01", "--allow-fewer")
    assert command("sql", "SELECT countIf(Title = 'mended') AS n FROM ods.event_dist").rows == [{"n": "30"}]
    assert [row["events"] for row in command("export", "daily_traffic").rows] == ["5", "30", "40"]
    command("check")


def test_replaying_a_day_that_ends_up_empty_on_one_shard(command, cluster):
    command("load", write("hits.jsonl", day_of_hits()))
    command("load", write("one.jsonl", day_of_hits(count=1)), "--replace-day", "2026-06-01", "--allow-fewer")
    assert sorted(cluster.run(shard, "SELECT count() FROM ods.event_rep") for shard in (0, 1)) == [0, 1]
    command("load", "hits.jsonl", "--replace-day", "2026-06-01")
    assert counts() == (40, 0)
    command("check")


def test_a_replay_interrupted_between_shards_is_detected_and_completed(command, cluster, monkeypatch):
    command("load", write("hits.jsonl", day_of_hits()))
    run = Warehouse.run

    def dying(self, statement, node=None, *more, **values):
        if "REPLACE PARTITION" in statement and node is self.nodes[1]:
            raise SystemExit(137)
        run(self, statement, node, *more, **values)

    with monkeypatch.context() as patch:
        patch.setattr(Warehouse, "run", dying)
        command("load", write("new.jsonl", day_of_hits(Title="new")), "--replace-day", "2026-06-01", status=137)
    query = "SELECT DISTINCT Title FROM ods.event_dist ORDER BY Title"
    assert command("sql", query).rows == [{"Title": ""}, {"Title": "new"}]
    assert "replay was interrupted" in command("check", status=1).out
    command("load", "hits.jsonl")
    assert command("sql", query).rows == [{"Title": "new"}]
    command("check")


def test_lines_that_end_in_cr_alone_are_named(command):
    Path("old.jsonl").write_bytes("\r".join(day_of_hits()).encode())
    assert "CR alone" in command("load", "old.jsonl", status=2).err
    assert "CR alone" in command("podcast", "old.jsonl", "--rules", "starter", status=2).err


@pytest.mark.parametrize("text", ["", "\n\n"])
def test_an_empty_file_is_refused(command, text):
    Path("hits.jsonl").write_text(text)
    assert "empty" in command("load", "hits.jsonl", status=2).err
