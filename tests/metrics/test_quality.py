"""Data quality belongs to its day, however the data arrived."""

import random
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

import footfall
from footfall.core import clock
from footfall.inputs import tally
from footfall.metrics import events, podcast, quality, web
from footfall.metrics.partial_days import partial_days
from footfall.metrics.period import Period
from footfall.sample import logs
from footfall.workspace import marts
from support.hits import day_of_hits, visit, write
from support.logs import counted, request

pytestmark = pytest.mark.usefixtures("command")
JUNE = Period(date(2026, 6, 1), date(2026, 6, 30))


def june(day):
    return Period(date(2026, 6, day), date(2026, 6, day))


def hits_of(day, count=45, broken=0):
    lines = day_of_hits(f"2026-06-{day:02}", count, first=1000 * day)
    return lines[:5] + [f"broken {day} {number}" for number in range(broken)] + lines[5:]


def take_in(root=".", is_checked=True, **settings):
    book = footfall.open(root, **{"hits": "in", "date": "2026-06-03"} | settings)
    book.load()
    book.sessionise()
    return book.workspace, is_checked and book.validate()


def texts(workspace, period, source="hits"):
    return [problem.text for problem in quality.problems(workspace, source, period)]


def statuses(workspace, period):
    return {check.check: check.status for check in quality.checks(workspace, period)}


@pytest.fixture(autouse=True)
def folder(command):
    Path("in").mkdir()


@pytest.mark.slow
def test_a_broken_day_is_flagged_beside_clean_ones_and_alone(command):
    for day in range(1, 31):
        write(f"in/{day:02}.jsonl", hits_of(day, broken=5 * (day == 3)))
    workspace, results = take_in()
    assert texts(workspace, june(3)) == [
        "Some lines were rejected: 10.0% of 03.jsonl on 2026-06-03 (5 of 50), for broken JSON or a broken row. "
        "The figures are too low."
    ]
    assert texts(workspace, JUNE) == texts(workspace, june(3))
    assert texts(workspace, june(2)) == texts(workspace, june(4)) == []
    assert results.findings["Health: rejects"].verdict == "warn"
    assert "10.00% of 03.jsonl on 2026-06-03" in command("check").out
    assert quality.checks(workspace, june(3))[0] == quality.DayCheck(
        "Layer balance", "pass", "50 lines", "45 accepted + 0 duplicates + 5 rejects"
    )
    assert quality.checks(workspace, JUNE)[0].expected == "1,355 lines"
    assert set(statuses(workspace, june(30)).values()) == {"pass"}
    assert statuses(workspace, june(1))["Sessions cover events"] == "pass"
    assert statuses(workspace, JUNE)["Health: rejects"] == "warn"


@pytest.mark.slow
def test_rejects_take_their_neighbours_day_and_outlive_their_expiry(layout, monkeypatch):
    write("in/all.jsonl", ["{}", *hits_of(1), *hits_of(2), "junk", *hits_of(3)])
    write("in/void.jsonl", [visit(1, "2026-06-02T10:00", number, Sign=-1) for number in range(4)])
    workspace, _ = take_in()
    found = [texts(workspace, june(day)) for day in (1, 2, 3)]
    assert ["unknown field" in found[0][0], "broken JSON" in found[1][0], found[2]] == [True, True, []]
    assert ["all 4 in void.jsonl" in problem.text for problem in quality.undated_problems(workspace)] == [True]
    before, later = quality.marks(workspace, "hits"), clock.now() + timedelta(days=40)
    monkeypatch.setattr(clock, "now", lambda: later)
    for statement in ("TRUNCATE TABLE ods.event_errors_rep", "TRUNCATE TABLE stg.hits_raw_rep"):
        [layout.run(shard, statement) for shard in (0, 1)] if layout else footfall.open().sql(statement, write=True)
    footfall.open().validate()
    assert quality.marks(workspace, "hits") == before
    workspace.checks_state.unlink()  # as in a workspace whose rejects were gone before they were tallied
    footfall.open().validate()
    assert "no longer on record" in texts(workspace, JUNE)[0]


@pytest.mark.slow
def test_a_forgotten_file_and_a_whole_replay_end_their_warnings(command):
    for day in (1, 2):
        write(f"in/{day}.jsonl", hits_of(day, broken=5))
    workspace, _ = take_in()
    command("load", "in/1.jsonl", "--replace-day", "2026-06-01")
    command("check")
    assert "10.0% of 1.jsonl" in texts(workspace, june(1))[0]
    command("load", write("whole.jsonl", hits_of(1, count=100)), "--replace-day", "2026-06-01")
    command("forget", "--file", "2.jsonl")
    command("check")
    assert texts(workspace, JUNE) == []


@pytest.mark.slow
def test_unchecked_days_are_pending_and_failures_belong_to_their_day():
    write("in/a.jsonl", hits_of(1) + hits_of(5))
    workspace, _ = take_in(is_checked=False)
    assert set(statuses(workspace, june(1)).values()) == {"pending"}
    assert "have not been checked" in texts(workspace, june(1))[0]
    book = footfall.open(date="2026-06-05")
    book.validate()
    before = quality.marks(workspace, "hits")
    book.sql("ALTER TABLE ods.event_rep DELETE WHERE WatchID = 5001 SETTINGS mutations_sync = 2", write=True)
    book.validate()
    assert [problem.level for problem in quality.problems(workspace, "hits", june(5))] == ["fail", "fail"]
    assert texts(workspace, june(1)) == []
    assert [day.day for day, mark in quality.marks(workspace, "hits").items() if mark != before[day]] == [5]
    assert "Layer balance" in quality.undated_problems(workspace)[0].text


@pytest.mark.slow
def test_days_of_old_loads_are_checked_too(monkeypatch):
    start = clock.now()
    for day in range(1, 10):
        monkeypatch.setattr(clock, "now", lambda day=day: start + timedelta(days=day))
        footfall.open(hits=write(f"in/{day}.jsonl", hits_of(day, count=6))).load()
    workspace, _ = take_in()
    assert statuses(workspace, june(1))["Sessions cover events"] == "pass"


def event_rows(day, draw, count=30):
    rows = [f"v{draw.randrange(9)},2026-06-{day:02}T{draw.randrange(24):02}:00:{n:02}Z" for n in range(count)]
    for number in range(draw.choice([0, 4])):
        rows.insert(
            draw.randrange(len(rows) + 1), draw.choice([f"v{day}{number},", f",2026-06-{day:02}T01:0{number}Z"])
        )
    return rows


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1])
def test_any_sequence_of_runs_equals_one_run(seed):
    draw, files = random.Random(seed), {}
    for number in range(3):
        lines, rows = [], ["visitor_id,date"]
        for day in sorted(draw.sample([1, 2, 3, 8, 9], 2)):
            for place in range(30):
                at = datetime(2026, 6, day) + timedelta(minutes=draw.randrange(1440))
                order = {"purchaseID": ["same"], "purchaseRevenue": [1.0]} if draw.random() < 0.05 else {}
                lines.append(visit(draw.randrange(1, 6), str(at), number * 10_000 + day * 100 + place, **order))
            rows += event_rows(day, draw)
        for place in range(6):
            lines.insert(draw.choice([1, 30, draw.randrange(1, len(lines))]), f"broken {number} {place}")
        files |= {f"in/{number}.jsonl": lines, f"events/{number}.csv": rows}
    Path("events").mkdir()
    inputs = {"hits": Path("in").absolute(), "events": Path("events").absolute(), "timezone": "UTC"}
    lengths = dict.fromkeys(files, 0)
    for step, number in enumerate(order := draw.sample([0, 0, 1, 1, 2, 2], 6)):
        for name in (f"in/{number}.jsonl", f"events/{number}.csv"):
            lengths[name] = draw.choice([30, 31, 33]) if number in order[step + 1 :] else len(files[name])
            write(name, files[name][: lengths[name]])
        take_in("steps", is_checked=draw.random() < 0.8, date=f"2026-06-0{draw.randint(1, 9)}", **inputs)
    for name in ("in/0.jsonl", "events/0.csv"):
        Path(name).rename(name.replace("0.", "renamed."))

    def all_of(workspace, _results):
        tables = ("checked_days", "event_hours")
        said = [quality.problems(workspace, source, JUNE) for source in ("hits", "events")]
        said += [repr(quality.marks(workspace, source)) for source in ("hits", "events")]
        said += [quality.checks(workspace, JUNE), quality.undated_problems(workspace)]
        said += [tally.read_lines(workspace, source).to_pylist() for source in ("hits", "events")]
        said += [web.coverage(workspace), events.coverage(workspace)]
        return said + [marts.read(workspace, name).to_pylist() for name in tables]

    whole = all_of(*take_in("whole", **inputs))
    assert all_of(*take_in("steps", **inputs)) == whole
    assert whole[0] and whole[1]


def test_event_rows_with_no_time_or_visitor_are_named():
    rows = [f"v{number},2026-06-0{1 + number // 18}T10:00:{number:02}Z" for number in range(54)]
    write("in/app.csv", ["visitor_id,date", *rows[:20], "a,", "b,", *rows[20:], ",2026-06-03T11:00:00Z"])
    book = footfall.open(events="in")
    book.sessionise()
    found = [texts(book.workspace, june(day), "events") for day in (1, 2, 3)]
    assert found[0] == []
    assert "10.0% of app.csv on 2026-06-02 (2 of 20), for no usable time. The figures are too low." in found[1][0]
    assert "(1 of 19), for no visitor" in found[2][0]


def hours_of(day, hours):
    at = (f"2026-06-{day:02}T{hour:02}:{minute:02}" for hour in hours for minute in range(10))
    return [visit(1 + number % 50, time, 1000 * day + number) for number, time in enumerate(at)]


@pytest.mark.slow
def test_a_part_of_a_day_is_named_and_given_no_change():
    days = {1: range(18, 24), 2: range(24), 3: range(24), 4: range(6)}
    write("in/a.jsonl", [line for day, hours in days.items() for line in hours_of(day, hours)])
    workspace, _ = take_in(is_checked=False)
    assert web.coverage(workspace).partial == {june(1).first: "begins after 18:00", june(4).first: "ends by 06:00"}
    book = footfall.open()
    rows = book.metrics("events", period="2026-06-04", compare="previous")
    assert (rows["events"][0], rows["events_previous"][0], rows["events_change"].isna()[0]) == (60, 240, True)
    assert "only a part of 2026-06-04: it ends by 06:00" in " ".join(rows.attrs["notes"])
    assert book.metrics("events", period="2026-06-02", compare="previous")["events_change"].isna().all()
    assert book.metrics("events", period="2026-06-03", compare="previous")["events_change"][0] == 0
    write("in/b.jsonl", [line for day in (5, 6) for line in hours_of(day, range(24))])
    take_in(is_checked=False)
    assert list(web.coverage(workspace).partial) == [june(1).first]
    rows = book.metrics("events", "date", "2026-06-03..2026-06-04", compare="previous")
    assert list(rows["events_change"].isna()) == [True, False]


def test_a_day_that_had_not_ended_is_partial(monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: clock.EPOCH.replace(2026, 6, 1, 12))
    write("in/a.jsonl", [visit(1, "2026-06-01T10:30", 1)])
    workspace, _ = take_in(is_checked=False, events=write("a.csv", ["visitor_id,date", "v,2026-06-01T10:30:00Z"]))
    monkeypatch.setattr(clock, "now", lambda: clock.EPOCH.replace(2026, 6, 9))
    assert web.coverage(workspace).partial == events.coverage(workspace).partial == {JUNE.first: "ends by 11:00"}


def judged(*days):
    hours = {day: some for day, some in zip(JUNE.days, days, strict=False) if some}
    found = partial_days({day: sum(some) for day, some in hours.items()}, JUNE.last, hours)
    return {day.day: words for day, words in found.items()}


def test_only_a_silence_beyond_belief_is_a_cut():
    busy, office = [40] * 24, [0] * 8 + [40] * 9 + [0] * 7
    assert judged(busy, [40] * 18 + [0] * 6) == {2: "ends by 18:00"}
    assert judged(busy, busy, [1] + [0] * 23) == {3: "ends by 01:00"}
    assert judged([40] * 6 + [0] * 18) == {1: "ends by 06:00"}
    assert judged([900] * 15 + [0] * 9) == {1: "ends by 15:00"}
    assert judged(office) == judged(office, office) == {}
    assert judged(office, office, office, [0] * 8 + [1] * 4 + [0] * 12) == {}  # a Sunday
    assert judged(*[[1] * 24] * 7, [1] * 6 + [0] * 18) == {8: "ends by 06:00"}  # a small show


def test_the_days_beside_a_gap_may_be_partial():
    busy, morning = [40] * 24, [40] * 7 + [0] * 17
    days = [busy, busy, morning, None, morning[::-1], busy, busy]
    assert judged(*days) == {3: "ends by 07:00", 5: "begins after 17:00"}
    assert judged(busy, busy, busy, None, busy, busy, busy) == {}


def test_downloads_that_stop_in_a_whole_log_are_no_cut():
    lines = [
        request(f"2026-06-0{day} {hour:02}:30", f"198.51.100.{hour}", status=404 if (day, hour) > (4, 5) else 200)
        for day in range(1, 5)
        for hour in range(24)
    ]
    assert podcast.coverage(counted(lines).workspace).partial == {}
    assert podcast.coverage(counted(lines[:-18], "cut").workspace).partial == {june(4).first: "ends by 06:00"}


@pytest.mark.parametrize(("visits", "records"), [(5, 1), (1, 20), (4, 5), (20, 3)])
def test_a_small_site_is_hardly_ever_flagged(visits, records):
    draw = random.Random(1)

    def day():
        hours = [draw.randrange(24) for _ in range(visits)]
        return [records * hours.count(hour) for hour in range(24)]

    assert sum(bool(judged(*(day() for _ in range(draw.choice([1, 2, 7, 20]))))) for _ in range(300)) <= 6


def test_unparsed_log_lines_and_a_cut_log_belong_to_their_day():
    first, second, third = (
        [line.rstrip("\n") for line in logs.day_of_logs(day, plays=300, zone="UTC") if line.endswith("}\n")]
        for day in JUNE.days[:3]
    )
    lines = [
        *first,
        *second[:-9],
        *(f"junk {number}" for number in range(200)),
        *second[-9:],
        *third[: len(third) // 5],
    ]
    settings = {"logs": Path("in").absolute(), "rules": "starter"}
    for end in (len(first) + len(second) - 9, len(first) + len(second), len(lines)):
        write("in/access.log", lines[:end])
        footfall.open("steps", **settings).count_downloads()
    footfall.open("whole", **settings).count_downloads()
    steps, whole = footfall.open("steps").workspace, footfall.open("whole").workspace
    assert quality.marks(steps, "podcast") == quality.marks(whole, "podcast")
    assert texts(steps, june(1), "podcast") == texts(steps, june(3), "podcast") == []
    [text] = texts(steps, june(2), "podcast")
    assert "on 2026-06-02 (200 of " in text and "in access.log" in text and "too low" in text
    assert [(day.day, words[:7]) for day, words in podcast.coverage(steps).partial.items()] == [(3, "ends by")]
