"""footfall load against the usual design, and the cost of a check as history grows."""

import shutil
from datetime import date, timedelta

import duckdb

from footfall.sample.hits import write_hits
from footfall.warehouse.contract import COLUMNS
from harness import FOOTFALL, REPEATS, main, python, show, timed

# A raw table, then one JSONExtract for each column, in one pass for events and one for rejects.
USUAL = """
import chdb, sys
from footfall.warehouse.contract import COLUMNS, KEY_FIELDS
def field(name, kind):
    if kind.startswith('Date'):
        parse = 'toDateOrNull({})' if kind == 'Date' else "parseDateTimeBestEffortOrNull({}, 'UTC')"
        return parse.format(f"JSONExtractString(raw, '{name}')")
    kind = 'String' if kind.startswith('Low') else f'Nullable({kind})' if name in KEY_FIELDS else kind
    return f"JSONExtract(raw, '{name}', '{kind}')"
keys = ' OR '.join(f'{field(name, COLUMNS[name])} IS NULL' for name in KEY_FIELDS)
fault = f'''multiIf(JSONType(raw) != 'Object', 'not_an_object',
    arraySort(JSONExtractKeys(raw)) != {sorted(COLUMNS)}, 'keyset_mismatch', {keys}, 'key_field_unparsed', '')'''
run = chdb.connect(sys.argv[2]).query
run('CREATE TABLE hits_raw (raw String) ENGINE MergeTree ORDER BY ()')
run('CREATE TABLE errors (raw String, class String) ENGINE MergeTree ORDER BY class')
run(f'''CREATE TABLE event ({', '.join(f'{name} {kind}' for name, kind in COLUMNS.items())}) ENGINE ReplacingMergeTree
    PARTITION BY EventDate ORDER BY (CounterID, EventDate, intHash32(ClientID), WatchID)''')
run(f"INSERT INTO hits_raw SELECT * FROM file('{sys.argv[1]}/*.jsonl', LineAsString)")
fields = ', '.join(field(*column) for column in COLUMNS.items())
run(f"INSERT INTO event SELECT {fields} FROM hits_raw WHERE {fault} = ''")
run(f"INSERT INTO errors SELECT raw, {fault} AS class FROM hits_raw WHERE class != ''")
"""
# Loads each file as on its own day, since the checks cover the last seven load days.
DAY_BY_DAY = """
import footfall, sys
from datetime import timedelta
from footfall.core import clock
now, paths = clock.now, sys.argv[2:]
for back, path in zip(range(len(paths), 0, -1), paths):
    clock.now = lambda: now() - timedelta(back - 1)
    book = footfall.open(sys.argv[1], hits=path, timezone='Europe/Oslo')
    book.load()
book.sessionise()
"""
OWN_CSV = """
import chdb, sys
query = "SELECT * FROM ods.event_rep FINAL"
chdb.connect(sys.argv[1]).query(f"{query} INTO OUTFILE '{sys.argv[2]}' TRUNCATE FORMAT CSVWithNames")
"""
RELEASED_SQL_SECONDS = 10.7  # version 0.1.0, on two cores
# DuckDB infers 128-bit ids, which it would save to Parquet as floats.
EXACT_IDS = ", ".join(f"{name}::UBIGINT AS {name}" for name, kind in COLUMNS.items() if kind == "UInt64")
HITS_PER_VISIT = 3.9


def hits(folder, total, days, rejects=0.0):
    folder = folder / f"hits-{total}-{days}-{rejects}"
    if not folder.exists():
        folder.mkdir()
        for day in (date(2026, 3, 2) + timedelta(offset) for offset in range(days)):
            write_hits(
                folder / f"{day}.jsonl", day, round(total / days / HITS_PER_VISIT), 2, rejects=rejects, duplicates=0
            )
    return folder


def ours(folder, source, repeats=REPEATS):
    workspace = folder / "workspace"
    return timed([*FOOTFALL, "load", source, "--workspace", workspace], lambda: shutil.rmtree(workspace, True), repeats)


def load(folder):
    for rejects in (0.0, 0.02):
        source = hits(folder, 1_000_000, 7, rejects)
        size = sum(path.stat().st_size for path in source.iterdir())
        lines = sum(path.read_bytes().count(b"\n") for path in source.iterdir())
        print(f"{lines:,} hits, {size / 1e9:.2f} GB, {rejects:.0%} rejects")
        usual = show(
            "the usual design",
            timed(python(USUAL, source, folder / "usual"), lambda: shutil.rmtree(folder / "usual", True)),
        )
        timing = ours(folder, source)
        show("footfall load", timing, f"{usual.seconds / timing.seconds:.2f}x faster")


def tables(folder):
    source, saved = hits(folder, 1_000_000, 7), folder / "tables"
    saved.mkdir(exist_ok=True)
    lines = show("1 M hits as JSON Lines", ours(folder, source))
    for path in (saved / "hits.parquet", saved / "hits.csv"):
        if not path.exists():
            duckdb.read_json(f"{source}/*.jsonl", sample_size=-1).to_view("hits")
            duckdb.execute(f"COPY (SELECT * REPLACE ({EXACT_IDS}) FROM hits) TO '{path}'")
        timing = ours(folder, path)
        show(f"as {path.name}", timing, f"{timing.seconds / lines.seconds:.2f}x the time")


def sql(folder):
    ours(folder, hits(folder, 1_000_000, 7), 1)
    workspace = folder / "workspace"
    own = show("the engine's own CSV", timed(python(OWN_CSV, workspace / "data/warehouse", folder / "own.csv")))
    timing = timed([*FOOTFALL, "sql", "SELECT * FROM ods.event_dist", "--workspace", workspace])
    ratios = timing.seconds / RELEASED_SQL_SECONDS, timing.seconds / own.seconds
    show("footfall sql, 1 M events as CSV", timing, "{:.2f}x the time of 0.1.0, {:.2f}x the engine's".format(*ratios))


def growth(folder):
    small = show("1 M hits", ours(folder, hits(folder, 1_000_000, 7), 1))
    large = ours(folder, hits(folder, 10_000_000, 14), 1)
    show("10 M hits", large, f"{large.seconds / small.seconds:.1f}x the time")


def many_files(folder):
    source, joined = hits(folder, 36_500, 365), folder / "joined.jsonl"
    joined.write_bytes(b"".join(path.read_bytes() for path in sorted(source.iterdir())))
    one = show("365 days of 100 hits, in one file", ours(folder, joined))
    many = ours(folder, source)
    show("in 365 files", many, f"{many.seconds / one.seconds:.1f}x the time")


def check(folder):
    paths = sorted(hits(folder, 4_500_000, 90).iterdir())
    for days in (7, 90):
        workspace = folder / f"history-{days}"
        timed(python(DAY_BY_DAY, workspace, *paths[-days:]), lambda w=workspace: shutil.rmtree(w, True), repeats=1)
        show(f"check with {days} days of 50,000 hits", timed([*FOOTFALL, "check", "--workspace", workspace]))


if __name__ == "__main__":
    main(__doc__, load=load, tables=tables, sql=sql, growth=growth, many_files=many_files, check=check)
