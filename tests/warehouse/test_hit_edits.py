"""Files that are edited in place, or read again after a replay."""

import json
from pathlib import Path

import pytest

import footfall
from support.hits import counts, day_of_hits, visit, write


def titles():
    return list(footfall.open().sql("SELECT Title FROM ods.event_dist ORDER BY WatchID")["Title"])


def test_a_mended_file_loses_its_rejects_and_its_warning(command):
    lines = day_of_hits(count=8)
    command("load", write("h.jsonl", [lines[0][:-9], *lines[1:5], "junk", lines[5][:-1], *lines[6:], "still broken"]))
    assert footfall.open().validate().findings["Health: rejects"].verdict == "warn"
    assert "3 messages of an earlier reading" in command("load", write("h.jsonl", [*lines, "still broken"])).out
    assert counts() == (8, 1)
    command("load", write("h.jsonl", lines))
    assert counts() == (8, 0)
    findings = footfall.open().validate().findings
    assert "8 accepted + 0 duplicates + 0 rejects + 4 erased" in findings["Layer balance"].actual
    assert findings["Health: rejects"].verdict == "pass"


def test_a_hit_that_is_edited_back_and_forth(command):
    for title in "ABA":
        command("load", write("h.jsonl", [*day_of_hits(count=3), visit(1, "2026-06-01T21:00:00", 9, Title=title)]))
        assert titles() == ["", "", "", title]
    command("forget", "--file", "h.jsonl")
    assert counts() == (0, 0)


@pytest.mark.slow
def test_a_file_that_moves_on_keeps_its_hits_and_rejects(command):
    first, second, third = (day_of_hits(f"2026-06-0{day}", 4, 10 * day) for day in (1, 2, 3))
    command("load", write("window.jsonl", [*first[:2], "broken", *first[2:], *second]))
    command("load", write("window.jsonl", [*second, *third]))
    assert counts() == (12, 1)


@pytest.mark.slow
def test_a_file_that_is_converted_to_utf8(command):
    lines = [json.dumps(json.loads(line), ensure_ascii=False) for line in day_of_hits(count=4, Title="Дом")]
    Path("h.jsonl").write_bytes("\n".join([*lines, ""]).encode("cp1251"))
    command("load", "h.jsonl")
    command("load", write("h.jsonl", lines))
    assert counts() == (4, 0)


@pytest.mark.slow
@pytest.mark.parametrize(("column", "replayed"), [("UTCEventTime", "fewer.csv"), ("dateTime", "fixed/h.csv")])
def test_another_zone_brings_back_nothing_that_a_replay_removed(command, layout, column, replayed):
    header, rows = f"WatchID,ClientID,{column},Title", [f"{n},7,2026-06-01 09:0{n},old" for n in range(1, 6)]
    Path("fixed").mkdir()
    command("load", write("h.csv", [header, *rows, "9,7,2026-06-02 23:30,old"]), "--timezone", "UTC")
    command("load", write(replayed, [header, *rows[:3]]), "--replace-day", "2026-06-01", "--allow-fewer")
    for zone in ("Europe/Oslo", "Asia/Tokyo"):
        command("load", "h.csv", "--timezone", zone)
        assert counts() == (4, 0)
    command("check")
    command("forget", "--file", "h.csv")
    command("load", "h.csv")
    assert counts() == (6, 0)


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
def test_an_event_id_that_comes_again_after_midnight_counts_once(command, layout, order):
    days = [
        ["e1,ann,2026-06-01 23:59:58", "e2,ann,2026-06-01 23:30"],
        ["e1,ann,2026-06-02 00:00:03", "e3,ann,2026-06-02 00:01"],
    ]
    for number, rows in enumerate(days[::order]):
        command("load", write(f"{number}.csv", ["event_id,user,ts", *rows]), "--timezone", "Europe/Oslo")
    stored = command("sql", "SELECT EventDate, count() AS events FROM ods.event_dist GROUP BY 1 ORDER BY 1").rows
    assert [row["events"] for row in stored] == ["2", "1"]
    command("check")
