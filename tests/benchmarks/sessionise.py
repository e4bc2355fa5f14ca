"""footfall sessionise against the published DuckDB query and Polars."""

import shutil
from datetime import date, timedelta

import duckdb

from footfall.sample.events import write_events
from harness import FOOTFALL, REPEATS, main, python, show, timed

BASELINE = """
import duckdb, sys
duckdb.sql(f'''COPY (
    WITH gaps AS (
        SELECT *, date_diff('minute', lag(date) OVER (PARTITION BY visitor_id ORDER BY date), date) AS minutes
        FROM '{sys.argv[1]}'
    ), starts AS (
        SELECT *, CASE WHEN minutes IS NULL OR minutes > 30 THEN sha256(concat(date, visitor_id)) END AS opened
        FROM gaps
    )
    SELECT * EXCLUDE (minutes, opened),
        coalesce(opened, lag(opened IGNORE NULLS) OVER (PARTITION BY visitor_id ORDER BY date)) AS session_id
    FROM starts
) TO '{sys.argv[2]}' ''')
"""
# Polars has no SHA-256, so it gets a cheaper 64-bit id.
POLARS = """
import polars as pl, sys
visitor, at = pl.col('visitor_id'), pl.col('date')
opens = ((visitor != visitor.shift()) | (at.diff() > pl.duration(minutes=30))).fill_null(True)
(pl.scan_parquet(sys.argv[1]).sort('visitor_id', 'date')
    .with_columns(session_id=pl.when(opens).then(pl.struct(visitor, at).hash()).forward_fill())
    .sink_parquet(sys.argv[2], compression='snappy'))
"""
INCREMENT = """
import sys
from footfall.sessions.increments import update_events
from footfall.workspace.folder import Workspace
update_events(Workspace.open(sys.argv[1], events=sys.argv[2]))
"""
MORE = ", ".join(f"(hash(id, {n}) % {10 ** (1 + n % 5)})::{'VARCHAR' if n % 2 else 'INT'} AS c{n}" for n in range(20))
SHAPES = {
    "integer visitors": {"select": "* REPLACE (hash(visitor_id) >> 1 AS visitor_id)"},
    "20 more columns": {"select": f"*, {MORE}"},
    "one visitor with a tenth": {"select": "* REPLACE (if(hash(id) % 10 = 0, 'busy', visitor_id) AS visitor_id)"},
}


def year(folder, rows, name="plain", seed=1, months=12, **shape):
    folder, suffix = folder / f"{name}-{rows}".replace(" ", "-"), "csv" if name == "CSV" else "parquet"
    folder.mkdir(exist_ok=True)
    for month in range(months):
        span = date(2025, month + 1, 1), 30
        if name == "shuffled rows":  # each file spans the whole year, in no order
            span, shape = (date(2025, 1, 1) + timedelta(month), 353), {"order": "id"}
        if not (path := folder / f"{month:02}.{suffix}").exists():
            write_events(draft := folder.with_suffix(f".{suffix}"), *span, rows // 12, rows // 30, seed, **shape)
            draft.rename(path)
    return folder / f"*.{suffix}"


def ours(folder, source, repeats=REPEATS):
    return timed([*FOOTFALL, "sessionise", source, "--out", folder / "ours.parquet"], repeats=repeats)


def headline(folder):
    source = year(folder, 30_000_000)
    print(f"Input: {sum(file.stat().st_size for file in source.parent.iterdir()) / 1e9:.2f} GB")
    rivals = {
        name: show(name, timed(python(code, source, folder / f"{name}.parquet")))
        for name, code in {"baseline": BASELINE, "polars": POLARS}.items()
    }
    timing = ours(folder, source)
    size = (folder / "ours.parquet").stat().st_size / (folder / "baseline.parquet").stat().st_size
    ratios = ", ".join(f"{rival.seconds / timing.seconds:.2f}x {name}" for name, rival in rivals.items())
    show("footfall, 30 M rows", timing, f"as fast as: {ratios}; output {size:.2f}x")
    print(duckdb.sql(f"SELECT count(*), count(DISTINCT session_id) FROM '{folder}/ours.parquet'").fetchall())


def against_baseline(folder, name, repeats=REPEATS, **shape):
    source = year(folder, 30_000_000 if name != "20 more columns" else 12_000_000, name, seed=2, **shape)
    baseline = show(f"{name}: baseline", timed(python(BASELINE, source, folder / "baseline.parquet"), repeats=repeats))
    timing = ours(folder, source, repeats)
    show(f"{name}: footfall", timing, f"{baseline.seconds / timing.seconds:.2f}x faster")


def csv(folder):
    against_baseline(folder, "CSV")


def shuffled(folder):
    against_baseline(folder, "shuffled rows")


def shapes(folder):
    for name, shape in SHAPES.items():
        against_baseline(folder, name, repeats=1, **shape)


def growth(folder):
    for millions in (3, 30, 100):
        show(f"{millions} M rows", ours(folder, year(folder, millions * 1_000_000), repeats=1))


def increment(folder):
    days, history, workspace = folder / "days", folder / "history", folder / "workspace"
    shutil.rmtree(days, ignore_errors=True)
    days.mkdir()
    for day in (date(2025, 1, 1) + timedelta(offset) for offset in range(366)):
        write_events(days / f"{day}.parquet", day, 1, 82_000, 1_000_000)
    last = days / "2026-01-01.parquet"
    clear = lambda: shutil.rmtree(workspace, ignore_errors=True)  # noqa: E731
    alone = show("one day alone", timed(python(INCREMENT, workspace, last), clear))
    show("a year", timed(python(INCREMENT, history, days / "2025-*"), lambda: shutil.rmtree(history, True), repeats=1))
    added = timed(python(INCREMENT, workspace, days), lambda: (clear(), shutil.copytree(history, workspace)))
    show("one day on a year", added, f"{added.seconds / alone.seconds:.2f}x the day alone")


if __name__ == "__main__":
    main(__doc__, headline=headline, csv=csv, shuffled=shuffled, shapes=shapes, growth=growth, increment=increment)
