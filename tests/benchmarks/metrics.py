"""A month's metrics and funnel in an open workbook, against a hand-written query and against DuckDB on raw events.

HITS in the environment is the number of hits in 90 days. The times leave out imports and a first, warming call.
"""

import json
import os
import shutil
import sys
from datetime import date, timedelta

import pyarrow.parquet as pq

import footfall
from footfall.warehouse import cluster, connection, schema
from harness import REPEATS, Timing, main, python, show, timed

HITS = int(os.environ.get("HITS", 10_000_000))
LAST_DAY = date(2026, 6, 30)
# A day's hits depend on the day alone, so June is the same however much is stored. A visit has five hits on average.
# None runs past the end of a month, so that the simplest hand-written query is also right.
GENERATE = """
INSERT INTO ods.event_dist (
    WatchID, VisitID, ClientID, CounterID, EventDate, UTCEventTime, EventType, Sign, URL, Referer, LastTrafficSource,
    UTMSource, UTMMedium, UTMCampaign, Browser, OperatingSystemRoot, DeviceCategory, RegionCountry, RegionCity,
    GoalsReached, purchaseID, purchaseRevenue, purchaseCurrency, productID, productCategory, productQuantity,
    productEventType, _load_ts
)
WITH
    {first:Date} + intDiv(number, {visits:UInt64}) AS day,
    cityHash64(day, number % {visits:UInt64}) AS visit,
    cityHash64(cityHash64(visit, 'who') % ({visits:UInt64} * if(visit % 3 = 0, 5, 300))) AS client,
    cityHash64(visit, step) AS id,
    toDateTime(day, 'UTC') + cityHash64(visit, 'when') % if(day = toLastDayOfMonth(day), 79200, 86400) AS start,
    start + step * 90 + id % 60 AS at,
    multiIf(step > 1 AND id % 9 = 0, 'add_to_cart', step > 3 AND id % 29 = 0, 'purchase', 'pageview') AS kind,
    toString(cityHash64(id, 'what') % 500) AS product,
    ['direct', 'organic', 'ad', 'email', 'social', 'referral'][1 + cityHash64(visit, 'whence') % 6] AS source,
    step = 0 AND source IN ('ad', 'email') AS is_tagged,
    toUInt8(kind = 'purchase') AS orders,
    toUInt8(kind != 'pageview') AS items
SELECT
    id, visit, client, 1, toDate(at), at, kind, 1,
    'https://shop.example' || ['/', '/cart', '/catalogue', '/product/' || product, '/product/' || product][1 + id % 5],
    multiIf(step > 0, 'https://shop.example/', source = 'direct', '', 'https://' || source || '.org/'),
    source, if(is_tagged, source || '-net', ''), if(is_tagged, if(source = 'ad', 'cpc', 'email'), ''),
    if(is_tagged, 'campaign-' || toString(visit % 40), ''),
    ['Chrome', 'Safari', 'Firefox'][1 + client % 3], ['Android', 'iOS', 'Windows', 'macOS'][1 + client % 4],
    [1, 2, 2, 2, 3][1 + client % 5], ['NO', 'SE', 'DK'][1 + intDiv(client, 7) % 3], 'Town ' || toString(client % 199),
    arrayWithConstant(items, 1), arrayWithConstant(orders, toString(id)), arrayWithConstant(orders, id % 50000 / 100),
    arrayWithConstant(orders, 'EUR'), arrayWithConstant(items, product), arrayWithConstant(items, left(product, 1)),
    arrayWithConstant(items, 1), arrayWithConstant(items, if(orders, 'purchase', 'add')), now64(3, 'UTC')
FROM numbers({days:UInt64} * {visits:UInt64})
ARRAY JOIN range(1 + cityHash64(visit, 'length') % 9) AS step
"""
PHONES_IN_JUNE = "FROM dds.session_dist WHERE date BETWEEN '2026-06-01' AND '2026-06-30' AND device = 'phone'"
# It reads June and a day on each side, and only the columns that a question needs.
RAW_EVENTS = """
WITH marked AS (
    SELECT *, coalesce(UTCEventTime - lag(UTCEventTime) OVER visitor > INTERVAL 30 MINUTE, true) AS opens
    FROM events WHERE EventDate BETWEEN '2026-05-31' AND '2026-07-01' AND ClientID != 0
    WINDOW visitor AS (PARTITION BY CounterID, ClientID ORDER BY UTCEventTime, WatchID)
), numbered AS (
    SELECT *, count_if(opens) OVER visitor AS session, row_number() OVER visitor AS place FROM marked
    WINDOW visitor AS (PARTITION BY CounterID, ClientID ORDER BY UTCEventTime, WatchID ROWS UNBOUNDED PRECEDING)
), sessions AS (
    SELECT CounterID, ClientID, {columns} FROM numbered GROUP BY CounterID, ClientID, session
    HAVING min(EventDate) BETWEEN '2026-06-01' AND '2026-06-30' AND any_value(DeviceCategory) FILTER (opens) = 2
)
"""
METRICS = ["visitors", "sessions", "conversion_rate", "pageviews", "purchases", "revenue"]
SEGMENT = "period='2026-06', where={'device': 'phone'}"
METRICS_BY_HAND = f"""
SELECT source, uniqExact(CounterID, ClientID), count(), avg(purchases > 0), sum(pageviews), sum(purchases), sum(revenue)
{PHONES_IN_JUNE} GROUP BY source
"""
METRICS_IN_DUCKDB = (
    RAW_EVENTS.format(
        columns="""coalesce(arg_min(LastTrafficSource, place) FILTER (LastTrafficSource <> 'direct'), 'direct')
        AS source, count_if(EventType = 'pageview') AS views,
        sum(len(purchaseID)) AS orders, sum(list_sum(purchaseRevenue)::DECIMAL(18, 4)) AS revenue"""
    )
    + """SELECT source, count(DISTINCT (CounterID, ClientID)), count(*), avg((orders > 0)::INT), sum(views),
    sum(orders), sum(revenue) FROM sessions GROUP BY source"""
)
FUNNEL_BY_HAND = f"""
WITH
    arrayFirstIndex((kind, path) -> kind = 'pageview' AND path LIKE '/product/%', event_types, event_paths) AS seen,
    if(seen = 0, 0, indexOf(arraySlice(event_types, seen + 1), 'add_to_cart')) AS added
SELECT count(), countIf(seen > 0), countIf(added > 0),
    countIf(added > 0 AND has(arraySlice(event_types, seen + added + 1), 'purchase'))
{PHONES_IN_JUNE}
"""
FUNNEL_IN_DUCKDB = (
    RAW_EVENTS.format(
        columns="""min(place) FILTER (EventType = 'pageview' AND URL LIKE 'https://shop.example/product/%') AS seen,
        list(place) FILTER (EventType = 'add_to_cart') AS adds, max(place) FILTER (EventType = 'purchase') AS bought"""
    )
    + """SELECT count(*), count(seen), count(added), count_if(bought > added)
    FROM (SELECT *, list_min([place FOR place IN adds IF place > seen]) AS added FROM sessions)"""
)
# For each question: footfall's call, the hand-written query and DuckDB's.
QUESTIONS = {
    "metrics": (
        f"book.metrics({METRICS}, by='source', {SEGMENT})[{['source', *METRICS]}]",
        METRICS_BY_HAND,
        METRICS_IN_DUCKDB,
    ),
    "funnel": (
        f"book.funnel(['/product/*', 'add_to_cart', 'purchase'], {SEGMENT}).rows[['Sessions']].T",
        FUNNEL_BY_HAND,
        FUNNEL_IN_DUCKDB,
    ),
}
WORKBOOK = "import footfall; book = footfall.open(folder)"
DUCKDB = "import duckdb; duckdb.read_parquet(f'{folder}/*.parquet').create_view('events')"
CALLS = """
import json, statistics, sys, time
folder, setup, call, repeats, out = sys.argv[1:]
exec(setup)
rows, seconds = eval(call).to_numpy().tolist(), []
for _ in range(int(repeats)):
    start = time.perf_counter()
    eval(call)
    seconds.append(time.perf_counter() - start)
rows = sorted([cell if isinstance(cell, str) else float(cell) for cell in row] for row in rows)
with open(out, 'w') as file:
    json.dump([statistics.median(seconds), rows], file)
"""


def stored(folder, days):
    """A workspace with sessions. It is kept between runs, so delete it after a change to the session table."""
    root = folder / f"metrics-{HITS}-{days}"
    if not (root / "whole").exists():
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir(parents=True)
        book = footfall.open(root, timezone="UTC")
        with connection.connect(book.workspace, is_writer=True) as warehouse:
            cluster.require(warehouse, [schema.EVENT])
            for back in range(days, 0, -5):
                first = LAST_DAY - timedelta(back - 1)
                warehouse.run(GENERATE, first=first, days=min(back, 5), visits=HITS // (90 * 5))
            warehouse.run(f"OPTIMIZE TABLE {schema.EVENT.rep} FINAL SETTINGS optimize_skip_merged_partitions = 1")
        book.sessionise()
        (root / "whole").touch()
    print(f"{footfall.open(root).mart('daily_traffic')['events'].sum():,} hits over {days} days", flush=True)
    return root


def as_parquet(root):
    """A file for each day, so that DuckDB can skip the others."""
    if not (folder := root / "raw").exists():
        (partial := root / "partial").mkdir(exist_ok=True)
        workspace = footfall.open(root).workspace
        with connection.connect(workspace) as warehouse:
            for row in warehouse.rows(f"SELECT DISTINCT EventDate AS day FROM {schema.EVENT.dist}"):
                query = f"SELECT * EXCEPT _load_ts FROM {schema.EVENT.dist} WHERE EventDate = {{day:Date}}"
                pq.write_table(warehouse.table(query, **row), partial / f"{row['day']}.parquet")
        partial.rename(folder)
    return folder


def asked(folder, setup, call):
    """In a process of its own, whose peak is the memory."""
    out = folder / "answer.json"
    whole = timed(python(CALLS, folder, setup, call, REPEATS, out), repeats=1)
    seconds, rows = json.loads(out.read_text())
    return Timing(seconds, whole.gigabytes), rows


def require_same(ours, theirs, whose):
    def is_same(one, other):  # rates may be rounded
        return one == other if isinstance(one, str) else abs(one - other) < 1e-6

    cells = [[cell for row in rows for cell in row] for rows in (ours, theirs)]
    if not ours or len(cells[0]) != len(cells[1]) or not all(map(is_same, *cells)):
        sys.exit(f"footfall gives\n{ours}\nbut {whose} gives\n{theirs}")


def month(folder):
    raw = as_parquet(root := stored(folder, 90))
    for name, (call, by_hand, in_duckdb) in QUESTIONS.items():
        ours, rows = asked(root, WORKBOOK, call)
        show(f"{name}, footfall", ours)
        timing, found = asked(root, WORKBOOK, f"book.sql({by_hand!r})")
        require_same(rows, found, "the hand-written query")
        show(f"{name}, by hand on the sessions", timing, f"footfall takes {ours.seconds / timing.seconds:.2f}x this")
        timing, found = asked(raw, DUCKDB, f"duckdb.sql({in_duckdb!r}).df()")
        require_same(rows, found, "DuckDB")
        show(f"{name}, DuckDB on raw events", timing, f"footfall is {timing.seconds / ours.seconds:.1f}x faster")


def year(folder):
    short, long = stored(folder, 90), stored(folder, 365)
    for name, (call, _, _) in QUESTIONS.items():
        (before, rows), (after, found) = asked(short, WORKBOOK, call), asked(long, WORKBOOK, call)
        require_same(rows, found, "the workspace with a year")
        show(f"{name}, 90 days stored", before)
        show(f"{name}, a year stored", after, f"{after.seconds / before.seconds:.2f}x the time")


if __name__ == "__main__":
    main(__doc__, month=month, year=year)
