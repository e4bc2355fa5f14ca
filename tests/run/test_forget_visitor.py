"""A forgotten visitor is in no table or file, stays away, and leaves the figures of a site that never had it."""

import gzip
import json
import shutil
import struct
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import footfall
from footfall.formats.ids import ids_of
from footfall.sessions import increments
from footfall.warehouse import erasure, visitors
from support.hits import counts, day_of_hits, visit, write

NUMBER, TEXT = 7_391_826_450_918_273, "1583920471.1609000000"
ORDER = {"EventType": "purchase", "purchaseID": ["A1"], "purchaseRevenue": [9.0], "purchaseCurrency": ["EUR"]}
OTHERS = [*day_of_hits(count=20), visit(3, "2026-06-02T12:00:00", 90, **ORDER), "broken"]


def hits_of(client):
    """Four hits, one of them alone on its day, and three rejects."""
    return [
        visit(client, "2026-06-01T09:00:00", 101, VisitID=1, **ORDER),
        visit(client, "2026-06-01T23:55:00", 102, VisitID=2, **ORDER),
        visit(client, "2026-06-02T00:05:00", 103, VisitID=2),
        visit(client, "2026-06-03T10:00:00", 104, VisitID=3),
        visit(client, "2026-06-02T10:00:00", 105, VisitID=4, ScreenWidth=70_000),
        visit(client, "2026-06-02T10:00:00", 106, VisitID=4)[:150],
        f"107,{client},2026-06-02",
    ]


def events(*visitors):
    times = [f"2026-06-01 10:{minute:02}:00" for minute in range(3 * len(visitors))]
    return pd.DataFrame({"visitor": [*map(str, visitors)] * 3, "time": times})


def contents(path):
    """A file's bytes, and what they are once unpacked."""
    yield (data := path.read_bytes())
    if data.startswith(b"PAR1"):
        yield pq.read_table(path).to_string(preview_cols=999).encode()  # with the dictionaries
        yield str(pq.read_table(path).to_pylist()).encode()
    elif data.startswith(b"\x28\xb5\x2f\xfd"):
        yield pa.input_stream(path, compression="zstd").read()
    # ClickHouse's blocks: a checksum, the codec, the packed size with this header, and the plain size.
    while len(data) > 25 and (codec := {0x82: "lz4_raw", 0x90: "zstd"}.get(data[16])):
        packed, plain = struct.unpack_from("<II", data, 17)
        if 16 + packed > len(data) or plain > 1 << 26:
            break
        yield pa.decompress(data[25 : 16 + packed], plain, codec, asbytes=True)
        data = data[16 + packed :]


def files_with(visitor, root="ws"):
    client = ids_of([str(visitor)])[0].as_py()
    spellings = [str(visitor).encode(), str(client).encode(), struct.pack("<Q", client)]
    files = (path for path in Path(root).rglob("*") if path.is_file())
    return [path for path in files if any(some in data for data in contents(path) for some in spellings)]


def tables_with(visitor):
    book, client = footfall.open("ws"), ids_of([str(visitor)])[0].as_py()
    tables = book.sql("SELECT concat(database, '.', name) AS t FROM system.tables WHERE endsWith(name, '_dist')")["t"]
    holds = f"multiSearchAny(toString(tuple(*)), ['{visitor}', '{client}'])"
    query = " UNION ALL ".join(f"SELECT '{name}' AS name, countIf({holds}) AS rows FROM {name}" for name in tables)
    return set(book.sql(query).query("rows > 0")["name"])


def assert_gone(command, visitor, erased):
    assert not files_with(visitor)
    assert not tables_with(visitor)
    checks = command("check", "--workspace", "ws").out
    assert f"+ {erased} erased" in checks
    assert " 0 skipped" in checks


def site(name, lines, **settings):
    Path(name, "params").mkdir(parents=True)
    Path(name, "params", "footfall.yml").write_text(json.dumps(settings))
    book = footfall.open(name, hits=[write(f"{name}.jsonl", lines).absolute()])
    book.load()
    book.sessionise()
    return book


@pytest.mark.slow
def test_a_visitor_leaves_every_table_and_file_and_stays_away(command, layout, monkeypatch):
    people = write("people.csv", ["user_id,client_id", f"ada,{NUMBER}", "bo,3"]).absolute()
    events(NUMBER, "bo").to_csv("events.csv", index=False)
    settings = {"web": {"identities": str(people)}}
    book = site("ws", hits_of(NUMBER) + OTHERS, **settings, events=[str(Path("events.csv").absolute())])
    layers = {"stg.hits_raw", "ods.event", "ods.event_errors", "ops.receipt", "dds.session", "dds.activity"}
    assert tables_with(NUMBER) == {f"{name}_dist" for name in (*layers, "dds.repeated_order")}
    folders = {path.parts[2] for path in files_with(NUMBER)}
    assert folders == {"marts", "sessionised"} | (set() if layout else {"warehouse"})
    assert layout or any(path.suffix == ".bin" for path in files_with(NUMBER))

    done = command("forget", "--visitor", NUMBER, "--workspace", "ws")
    assert done.out.startswith("7 messages and 3 rows of the visitor erased")
    assert "identity map are not changed" in done.err
    assert_gone(command, NUMBER, 7)
    marts = {name: book.mart(name) for name in book.marts() if name not in ("checks", "event_days", "event_hours")}

    replayed = command("load", "ws.jsonl", "--replace-day", "2026-06-02", "--workspace", "ws")
    assert "from 1 hit; 0 stored events removed, 20 hits of other days" in replayed.out
    assert not files_with(NUMBER)
    respelt = [json.dumps(json.loads(line) | {"ClientID": str(NUMBER)}, indent=0) for line in hits_of(NUMBER)[:4]]
    again = write("again.jsonl", [line.replace("\n", "") for line in respelt] + [f"{NUMBER};cut"])
    assert "0 accepted, 0 rejected, 5 of forgotten visitors" in command("load", again, "--workspace", "ws").out
    Path("old.jsonl.gz").write_bytes(gzip.compress(Path("ws.jsonl").read_bytes()))
    command("load", "old.jsonl.gz", "--workspace", "ws")
    assert_gone(command, NUMBER, 12)
    assert counts("ws") == (21, 1)

    monkeypatch.delenv("FOOTFALL_CLICKHOUSE_URL", raising=False)
    never = site("never", OTHERS, **settings)
    never.validate()
    for name, rows in marts.items():
        pd.testing.assert_frame_equal(rows, never.mart(name), obj=name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "step"), [(erasure, "erase"), (erasure, "complete"), (visitors, "_remove_old_parts")]
)
def test_the_next_writer_completes_an_erasure_that_was_cut_short(command, monkeypatch, module, step):
    book = site("ws", hits_of(NUMBER) + OTHERS)

    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(module, step, die)
        book.forget(visitor=NUMBER)
    assert files_with(NUMBER)
    book.sessionise()
    assert_gone(command, NUMBER, 7)
    assert book.mart("daily_traffic")["events"].sum() == 21


@pytest.mark.slow
def test_kafka_brings_no_forgotten_visitor_and_shows_no_gap(command, layout):
    from warehouse.test_recovery import Topic

    topic, theirs = Topic(), hits_of(NUMBER)
    Path("ws").mkdir()
    shutil.move("params", "ws")
    topic.send(OTHERS[:6] + theirs + OTHERS[6:12])
    command("load", "--workspace", "ws")
    command("forget", "--visitor", NUMBER, "--workspace", "ws")
    for lines in (theirs, OTHERS[12:]):
        topic.send(lines)
        command("load", "--workspace", "ws")
    footfall.open("ws").sessionise()
    assert_gone(command, NUMBER, 14)
    assert counts("ws") == (21, 1)


def test_an_id_that_occurs_nowhere_is_said_so_and_kept_out(command):
    assert command("forget", "--visitor", TEXT, "--workspace", "ws").out.startswith("no visitor has this id")
    client = ids_of([TEXT])[0].as_py()
    broken = [f"web\t{TEXT}\tcut", f'{{"user_pseudo_id":"{TEXT}","even', f"web\t{TEXT}1\tanother's"]
    lines = [visit(client, "2026-06-01T09:00:00", 500, VisitID=1), *day_of_hits(count=5), *broken]
    loaded = command("load", write("hits.jsonl", lines), "--workspace", "ws")
    assert "5 accepted, 1 rejected, 3 of forgotten visitors erased" in loaded.out


@pytest.mark.parametrize("arguments", [["--visitor", ""], ["--visitor", " 0"], [], ["--visitor", "1", "--file", "a"]])
def test_forgetting_needs_one_visitor_or_one_file(command, arguments):
    assert "Name " in command("forget", *arguments, status=2).err
    assert not Path("data/forgotten.json").exists()


def stored(book):
    rows = pd.concat(pd.read_parquet(path).astype(str) for path in book.workspace.sessionised.glob("*.parquet"))
    return sorted(rows["visitor"])


@pytest.mark.parametrize("is_killed", [False, True])
def test_event_files_lose_the_visitor_even_from_a_dictionary(command, monkeypatch, is_killed):
    Path("events").mkdir()
    rows = events(TEXT, "bo", "cy").astype({"visitor": "category"})
    rows.to_parquet("events/a.parquet")
    book = footfall.open("ws", events=["../events"])
    book.sessionise()
    assert files_with(TEXT)
    if is_killed:
        with monkeypatch.context() as patch, pytest.raises(TypeError):
            patch.setattr(increments.Change, "commit", None)
            book.forget(visitor=TEXT)
    else:
        assert book.forget(visitor=TEXT).startswith("3 rows of the visitor erased")
        assert not files_with(TEXT)
    rows[::-1].to_csv("events/again.csv", index=False)
    rows[1:2].assign(time="2026-06-02 10:00:00").to_parquet("events/later.parquet")
    book.sessionise()
    assert not files_with(TEXT)
    assert stored(book) == ["bo"] * 4 + ["cy"] * 3
    assert book.mart("event_days")["visitors"].tolist() == [2, 1]
    footfall.open("ws", events=["../events"], sessions={"gap": "1m"}).sessionise()
    assert stored(book) == ["bo"] * 4 + ["cy"] * 3


def test_the_only_visitor_can_be_forgotten(command):
    events(TEXT).to_csv("events.csv", index=False)
    book = footfall.open("ws", events=["../events.csv"])
    book.sessionise()
    book.forget(visitor=TEXT)
    assert "0 rows in all" in book.sessionise()
    assert not files_with(TEXT)
    assert "forgotten before" in book.forget(visitor=TEXT)


def test_executed_notebooks_that_show_the_id_go_and_the_users_own_are_named(command):
    day = Path("ws/reports/2026-06-01")
    for folder in (day / "notebooks", Path("ws/notebooks")):
        folder.mkdir(parents=True)
        write(folder / "mine.ipynb", [json.dumps({"text": f"top visitor\n{NUMBER}"})])
    for page in ("notebook-mine.html", "notebooks/mine.html"):
        write(day / page, [f"<td>{NUMBER}</td>"])
    other = write(day / "notebooks" / "other.ipynb", [json.dumps({"text": "top visitor\n3"})])
    said = command("forget", "--visitor", NUMBER, "--workspace", "ws").err
    assert files_with(NUMBER) == [Path("ws/notebooks/mine.ipynb")]
    assert "mine.ipynb is yours" in said
    assert other.exists()


@pytest.mark.slow
def test_a_warehouse_with_one_visitor_ends_empty_and_its_file_can_still_be_taken_back(command):
    book = site("ws", hits_of(NUMBER))
    assert book.forget(visitor=NUMBER).startswith("7 messages of the visitor erased")
    assert book.mart("daily_traffic").empty
    book.forget(file="ws.jsonl")
    book.load()
    assert_gone(command, NUMBER, 14)
