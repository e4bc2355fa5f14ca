"""The session rule against a plain loop, ids included: in memory, on files, day by day, and in the warehouse."""

import hashlib
import itertools
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import footfall
from footfall.sample.lessons import hit
from footfall.sessions import keys, slices, sources
from support import oracles
from support.hits import write

GAP = 1_800_000_000
# Shortly before midnight, and before the clocks in Oslo go forward and back.
ANCHORS = [
    int(datetime.fromisoformat(f"{at}Z").timestamp()) * 10**6
    for at in ("2026-06-01T21:15", "2026-06-01T23:15", "2026-03-29T00:15", "2026-10-25T00:15")
]
SCHEMA = pa.schema(
    {"row": pa.int64(), "visitor": pa.string(), "time": pa.timestamp("us", "UTC"), "campaign": pa.string()}
)
RULES = st.fixed_dictionaries(
    {
        "timezone": st.sampled_from(["UTC", "Europe/Oslo"]),
        "split": st.lists(st.sampled_from(["midnight", "campaign"]), unique=True),
    }
)


@st.composite
def events(draw, tick=1):
    """Rows of visitor, time and campaign, in any order. `tick` is the smallest step of time."""
    steps, rows = [0, tick, GAP // 3, GAP // 2, GAP - tick, GAP, GAP + tick, 3 * GAP, 47 * GAP], []
    for visitor in draw(st.lists(st.sampled_from(["7", "7", "42", "007", "", None]), min_size=1, max_size=4)):
        gaps = draw(st.lists(st.sampled_from(steps), max_size=12))
        for at in itertools.accumulate(gaps, initial=draw(st.sampled_from(ANCHORS))):
            rows.append(
                (visitor, draw(st.sampled_from([at] * 15 + [None])), draw(st.sampled_from(["", "", None, "a", "b"])))
            )
    return draw(st.permutations(rows))


def table_of(rows, numbers=None):
    numbers = range(len(rows)) if numbers is None else numbers
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, (n, *rows[n]), strict=True)) for n in numbers], SCHEMA)


def expected(rows, rule):
    return oracles.session_ids(rows, GAP, rule["timezone"], rule["split"])


def cut(rows, data):
    """Row numbers in one to four parts, in time order or not."""
    numbers = list(range(len(rows)))
    if data.draw(st.booleans()):
        numbers.sort(key=lambda number: rows[number][1] or 0)
    ends = sorted({*data.draw(st.lists(st.integers(1, len(rows)), max_size=3)), len(rows)})
    return [numbers[start:end] for start, end in itertools.pairwise([0, *ends])]


def ids_in(folder):
    return pq.read_table(folder).sort_by("row")["session_id"].to_pylist()


def test_shuffled_rows_that_span_centuries():
    draw = random.Random(1)
    rows = [(str(row % 400), draw.choice([-2, 0, 7]) * 10**15 + draw.randrange(40), "") for row in range(5000)]
    found = footfall.sessionise(table_of(rows), gap=timedelta(microseconds=3))["session_id"].to_pylist()
    assert found == oracles.session_ids(rows, gap_us=3)


@pytest.mark.parametrize("sample_rows", [50, 1000], ids=["each row a span", "folded"])
def test_sessions_scattered_over_many_slices(tmp_path, monkeypatch, sample_rows):
    monkeypatch.setattr(keys, "SAMPLE_ROWS", sample_rows)
    monkeypatch.setattr(sources, "SLICE_ROWS", 200)
    monkeypatch.setattr(slices, "JOIN_SPANS", 1000)
    monkeypatch.setattr(slices.Slice, "_hashed", None)
    draw = random.Random(1)
    rows = [(str(row % 350) * bool(row % 50), ANCHORS[0] + draw.randrange(3 * GAP), "") for row in range(3000)]
    pq.write_table(table_of(rows), tmp_path / "in.parquet", row_group_size=100, use_dictionary=False)
    footfall.sessionise(tmp_path / "in.parquet", tmp_path / "out.parquet")
    assert ids_in(tmp_path / "out.parquet") == oracles.session_ids(rows)


def test_the_id_recipe():
    table = pa.table({"visitor": [42], "time": ["2026-05-31T20:00:21Z"]})
    assert footfall.sessionise(table)["session_id"][0].as_py() == hashlib.sha256(b"42|1780257621000000").hexdigest()


@settings(max_examples=settings().max_examples * 8)
@given(events(), RULES, st.sampled_from([2, 1000]))
def test_in_memory(monkeypatch, rows, rule, sample_rows):
    monkeypatch.setattr(keys, "SAMPLE_ROWS", sample_rows)  # with two, rows are often taken to be shuffled
    assert footfall.sessionise(table_of(rows), **rule)["session_id"].to_pylist() == expected(rows, rule)


@settings(max_examples=settings().max_examples * 3)
@given(events(), RULES, st.data())
def test_any_cut_into_files_and_slices(tmp_path_factory, monkeypatch, rows, rule, data):
    monkeypatch.setattr(sources, "SLICE_ROWS", 6)
    monkeypatch.setattr(slices, "JOIN_SPANS", 12)
    folder = tmp_path_factory.mktemp("files")
    for number, part in enumerate(cut(rows, data)):
        pq.write_table(table_of(rows, part), folder / f"{number}.parquet", row_group_size=data.draw(st.integers(2, 9)))
    out = tmp_path_factory.mktemp("out") / data.draw(st.sampled_from(["folder", "one.parquet"]))
    summary, ids = footfall.sessionise(folder, out, **rule), expected(rows, rule)
    assert ids_in(out) == ids
    assert (summary.sessions, summary.rows_without_session) == (len(set(ids) - {None}), ids.count(None))


@pytest.mark.slow
@settings(max_examples=settings().max_examples * 2)
@given(events(), RULES, st.data())
def test_file_by_file_equals_all_at_once(tmp_path_factory, rows, rule, data):
    folder = tmp_path_factory.mktemp("increments")
    book = footfall.open(folder, events="*.parquet", timezone=rule["timezone"], sessions={"split": rule["split"]})
    for number, part in enumerate(data.draw(st.permutations(cut(rows, data)))):
        if data.draw(st.booleans()):  # a first version, which the real one then replaces
            pq.write_table(table_of(rows, range(0, len(rows), 2)), folder / f"{number}.parquet")
            book.sessionise()
        pq.write_table(table_of(rows, part), folder / f"{number}.parquet")
        book.sessionise()
    ids = expected(rows, rule)
    assert ids_in(book.workspace.sessionised) == ids
    days = book.mart("event_days")
    assert (days["sessions"].sum(), days["events"].sum()) == (len(set(ids) - {None}), len(ids) - ids.count(None))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layout", "split"),
    [("embedded", []), ("embedded", ["campaign"]), ("two shards", ["midnight"])],
    indirect=["layout"],
    ids=str,
)
def test_in_the_warehouse_with_late_hits(command, layout, split):
    """Each drawn case is a counter of its own, so that all share the few loads."""
    cases = []

    @settings(max_examples=settings().max_examples * 4)
    @given(events(tick=10**6))
    def collect(rows):
        cases.append([({"7": 7, "42": 42, "007": 2**63}.get(who, 0), at, name) for who, at, name in rows if at])

    collect()
    rows = [(counter, *row) for counter, case in enumerate(cases) for row in case]
    lines = [
        hit(
            CounterID=counter, ClientID=client, WatchID=number, UTMCampaign=campaign,
            UTCEventTime=(datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=at)).isoformat(),
            EventDate=str(oracles.day_of(at, "Europe/Oslo")),
        )
        for number, (counter, client, at, campaign) in enumerate(rows)
    ]  # fmt: skip
    # Late hits come a day at a time, so that each refresh must find for itself how far the change reaches.
    draw = random.Random(1)
    Path("in").mkdir()
    batches = {}
    for line, (_, _, at, _) in zip(lines, rows, strict=True):
        batches.setdefault(0 if draw.random() < 0.6 else 1 + oracles.day_of(at, "Europe/Oslo").day % 3, []).append(line)
    book = footfall.open(hits="in", timezone="Europe/Oslo", sessions={"split": split})
    for number in sorted(batches):
        write(f"in/{number}.jsonl", batches[number])
        book.load()
        book.sessionise()
    found = book.sql("SELECT arrayJoin(event_ids) AS number, session_id FROM dds.session_dist ORDER BY number")
    keyed = [(client and f"{counter}:{client}" or None, at, campaign) for counter, client, at, campaign in rows]
    ids = oracles.session_ids(keyed, GAP, "Europe/Oslo", split)
    assert list(found.itertuples(index=False, name=None)) == [(number, id) for number, id in enumerate(ids) if id]
    assert book.validate().findings["Sessions cover events"].verdict == "pass"
