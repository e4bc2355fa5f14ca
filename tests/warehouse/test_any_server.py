"""The same answers whatever the profile, with only the documented grants, and no change without asking."""

from datetime import UTC, date, datetime
from pathlib import Path

import pytest

import footfall
from footfall.core.errors import InputError
from footfall.metrics.segment import Segment
from footfall.metrics.web_marts import CUMULATIVE, DAILY, asked
from footfall.metrics.web_values import ALWAYS
from footfall.warehouse import connection
from support.cluster import Cluster, User, documented_users
from support.hits import day_of_hits, write

WRITER, READER = documented_users()["writer"], documented_users()["reader"]
ODD_FORMATS = {"output_format_arrow_string_as_string": 0, "output_format_arrow_low_cardinality_as_dictionary": 1}
ODD_MEANING = {
    "compatibility": "23.3",
    "join_use_nulls": 1,
    "group_by_use_nulls": 1,
    "prefer_column_name_to_alias": 1,
    "aggregate_functions_null_for_empty": 1,
    "data_type_default_nullable": 1,
    "session_timezone": "Asia/Tokyo",
    "count_distinct_implementation": "uniq",
}
USERS = {
    "odd_writer": User(ODD_FORMATS | ODD_MEANING, WRITER.grants),
    "odd_reader": User(ODD_FORMATS | READER.settings, READER.grants),
    "cut_short": User({"read_overflow_mode": "break"} | READER.settings, READER.grants),
    "limited": User({"limit": 100}, READER.grants),
    **{
        f"lacks_{number}": User({}, [other for other in WRITER.grants if other != grant])
        for number, grant in enumerate(WRITER.grants)
    },
}
MARTS = (*DAILY, *CUMULATIVE)


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    nodes = Cluster(tmp_path_factory.mktemp("profiles"), users=USERS)
    yield nodes
    nodes.stop()


@pytest.fixture
def log_in(nodes, command, monkeypatch):
    nodes.clear()
    return lambda user: monkeypatch.setenv("FOOTFALL_CLICKHOUSE_URL", nodes.url(user))


def built(name="."):
    book = footfall.open(name, hits=Path(write("hits.jsonl", day_of_hits())).resolve(), date="2026-06-01")
    book.load()
    book.sessionise()
    return book


@pytest.mark.slow
@pytest.mark.parametrize("user", ["writer", "odd_writer", "odd_reader"])
def test_every_type_arrives_as_itself(log_in, user):
    day, time = date(2026, 6, 1), datetime(2026, 6, 1, 9, 30, tzinfo=UTC)
    expected = {
        "toDate('2026-06-01')": day,
        "toNullable(toDate('2026-06-01'))": day,
        "[toDate('2026-06-01')]": [day],
        "CAST(('2026-06-01', 'é'), 'Tuple(Date Date, b LowCardinality(String))')": {"Date": day, "b": "é"},
        "map('a', toDate('2026-06-01'))": [("a", day)],
        "toDateTime(1780306200)": time,
        "toDateTime64(1780306200, 3)": time,
        "true": True,
        "toUInt16(20605)": 20605,
        "toLowCardinality('é')": "é",
        "[toLowCardinality('é')]": ["é"],
        "CAST('b', 'Enum(\\'a\\' = 1, \\'b\\' = 2)')": "b",
        "toIPv4('192.0.2.1')": "192.0.2.1",
    }
    log_in(user)
    query = "SELECT " + ", ".join(f"{value} AS c{number}" for number, value in enumerate(expected))
    with connection.connect(footfall.open().workspace) as warehouse:
        assert list(map(type, warehouse.rows(query)[0].values())) == list(map(type, expected.values()))
        assert list(warehouse.rows(query)[0].values()) == list(expected.values())


@pytest.mark.slow
def test_an_odd_profile_gives_the_embedded_marts(log_in):
    embedded = built("embedded")
    expected = {name: embedded.mart(name).to_csv() for name in MARTS}
    log_in("odd_writer")
    book = built("servers")
    assert {name: book.mart(name).to_csv() for name in MARTS} == expected
    book.validate().raise_if_failed()


@pytest.mark.slow
def test_a_read_only_user_gets_the_same_rows_after_a_redelivery(log_in, nodes, command):
    log_in("writer")
    book = built()
    for shard in (0, 1):
        nodes.run(shard, "SYSTEM STOP MERGES ods.event_rep")
    command("load", write("again.jsonl", day_of_hits(Title="edited")))
    book.sessionise()
    assert nodes.run(0, "SELECT count() FROM ods.event_dist") == 80
    queries = [
        "SELECT count() FROM ods.event_dist",
        "from `ods`.\"event_dist\" e /* FROM x */ select count(), 'FROM ods.event_dist', max(e.EventDate) -- end",
        "SELECT count() FROM ods.event_dist AS e FINAL SAMPLE 1",
        "SELECT count() FROM ods.event_dist SAMPLE 1",
        "WITH e AS (SELECT * FROM ods.event_dist) SELECT count() FROM e",
        "SELECT count() FROM (SELECT 1) AS one, ods.event_dist",
        "SELECT count() FROM (SELECT 1 AS Sign) AS one JOIN ods.event_dist AS e ON e.Sign = one.Sign",
        "SELECT count(), (SELECT count() FROM ods.event_rep), (SELECT count() FROM stg.hits_raw_dist) "
        "FROM ods.event_dist",
    ]

    def answers():
        rows = [book.sql(query).to_numpy().tolist() for query in queries]
        marts = [asked(book.workspace, name, ALWAYS, Segment()) for name in (*DAILY, *CUMULATIVE)]
        return rows, marts, book.validate().findings

    expected = answers()
    assert [rows[0][0] for rows in expected[0]] == [40] * len(queries)
    for user in ("reader", "odd_reader"):
        log_in(user)
        assert answers() == expected
    with pytest.raises(InputError, match="cannot be read with FINAL"):
        book.sql("SELECT count() FROM merge('ods', '^event_dist$')")


@pytest.mark.slow
def test_a_setting_that_would_change_answers_and_is_locked_is_named(log_in, command):
    log_in("cut_short")
    assert "read_overflow_mode = throw" in command("sql", "SELECT 1", status=2).err
    log_in("limited")
    assert "limit = 0" in command("sql", "SELECT 1", status=2).err


def test_sql_changes_nothing_unless_told(command, layout):
    command("load", write("hits.jsonl", day_of_hits()))
    out, truncate = Path("out.csv").resolve(), "TRUNCATE TABLE ods.event_rep"
    for statement in [
        truncate,
        f"/* SELECT */ {truncate} SETTINGS readonly = 0",
        f"SELECT 1; {truncate}",
        f"SET readonly = 0; {truncate}",
        f"SELECT 1); {truncate}; SELECT (1",
        f"SELECT 1 PARALLEL WITH {truncate}",
        f"SHOW DATABASES PARALLEL WITH {truncate}",
        "WITH 1 AS one INSERT INTO ods.event_dist (WatchID) SELECT one",
        "ALTER TABLE ods.event_rep DELETE WHERE 1",
        "DROP DATABASE ods",
        f"SELECT 1 INTO OUTFILE '{out}'",
        f"SHOW DATABASES INTO OUTFILE '{out}'",
        f"INSERT INTO FUNCTION file('{out}') SELECT 1",
        f"SHOW DATABASES PARALLEL WITH INSERT INTO FUNCTION file('{out}') SELECT 1",
    ]:
        command("sql", statement, status=2)
    assert "--write" in command("sql", truncate, status=2).err
    with pytest.raises(InputError, match="write=True"):
        footfall.open().sql(truncate)
    assert not out.exists()
    count = "SELECT count() AS n FROM ods.event_dist WHERE URL != ' INTO OUTFILE ' SETTINGS max_threads = 1"
    assert command("sql", count).rows == [{"n": "40"}]
    assert {"name": "event_dist"} in command("sql", "SHOW TABLES FROM ods").rows
    command(
        "sql", "--write", "INSERT INTO ods.event_dist (WatchID) SETTINGS distributed_foreground_insert = 1 SELECT 7"
    )
    assert command("sql", count).rows == [{"n": "41"}]


def everything(command):
    command("load", write("hits.jsonl", [*day_of_hits(), "broken"]), write("more.jsonl", day_of_hits(first=900)))
    command("forget", "--file", "more.jsonl")
    command("load", write("again.jsonl", day_of_hits(Title="new")), "--replace-day", "2026-06-01")
    footfall.open().sessionise()
    command("check")


@pytest.mark.slow
def test_the_writers_grants_are_enough(log_in, command):
    log_in("writer")
    everything(command)
    command("run", "--date", "2026-06-01")
    assert footfall.open().mart("daily_traffic")["events"].sum() == 40


@pytest.mark.slow
@pytest.mark.parametrize("missing", ["ods.*", "system.clusters"])
def test_a_missing_grant_is_named(log_in, command, missing):
    log_in(f"lacks_{next(number for number, grant in enumerate(WRITER.grants) if missing in grant)}")
    with pytest.raises(AssertionError, match=f"necessary to have the grant .*{missing.removesuffix('*')}"):
        everything(command)
