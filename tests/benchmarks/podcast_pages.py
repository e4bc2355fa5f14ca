"""A daily run's podcast pages, with 300 tenants and a year of history.

The tables are made up and published directly, since counting a year of logs would take far longer than the pages.
To time another release, put its `lib` on PYTHONPATH and give it another folder.
"""

import json
import shutil
from datetime import date, timedelta

import duckdb
import pyarrow.compute as pc
import pyarrow.parquet as pq

import footfall
from harness import main, python, show, timed

TENANTS, DAYS, LAST = 300, 365, date(2026, 6, 14)
WRITE = "import footfall, sys; footfall.open(sys.argv[1], date=sys.argv[2]).write_podcast_report()"
# A show has an episode a week, and from 10 to 1,000 downloads a day, most of them of its newest episodes.
DOWNLOADS = f"""
    CREATE TABLE downloads AS
    SELECT 'show' || tenant AS tenant_id, DATE '{LAST}' - ({DAYS} - 1 - day)::INT AS date,
        'episode-' || ((day + tenant % 7) // 7 * (1 - pow(r[1], 4)))::INT AS episode_id,
        'App ' || (20 * pow(r[2], 4))::INT AS client_name, 'Device ' || (8 * pow(r[3], 3))::INT AS device,
        'mobile' AS device_kind, ['US', 'GB', 'NO', 'SE', 'DE', 'FR', 'BR', 'IN', 'AU', 'CA', 'NL', 'DK', 'ES', 'JP',
        'MX', ''][1 + (15 * pow(r[4], 3))::INT] AS country, floor(24 * r[5])::INT AS hour,
        if(r[5] < 0.8, 'whole', if(r[5] < 0.9, 'under 25%', '50 to 74%')) AS share_served
    FROM (
        SELECT *, [hash(tenant, day, n, part) % 1000 / 1000 FOR part IN range(5)] AS r
        FROM (SELECT range AS tenant, unnest(range(10 + 1000 // (range + 1))) AS n FROM range({TENANTS}))
        CROSS JOIN (SELECT range AS day FROM range({DAYS}))
    )
"""
COUNT = "count(*) AS unique_downloads"
TABLES = {
    "episode_stats": f"episode_id, client_name, {COUNT}",
    "podcast_downloads": f"episode_id, client_name, device, device_kind, country, hour, {COUNT}",
    "podcast_devices": f"device, device_kind, {COUNT}",
    "podcast_countries": f"country, '' AS region, {COUNT}",
    "podcast_hours": f"hour, {COUNT}",
    "podcast_served": f"episode_id, share_served, {COUNT}",
    "podcast_listeners": "count(*) * 3 // 4 AS listeners",
    "podcast_funnel": "outcome, count(*) AS lines",
    "podcast_method": "'threshold' AS topic, 'one minute, by the feed' AS detail, count(*) AS amount",
}


def publish(workspace, connection, last):
    """As a count leaves the tables on the morning after `last`."""
    queries = {
        name: f"SELECT tenant_id, date, {columns} FROM downloads"
        + ", (VALUES ('download'), ('repeat'), ('probe'), ('bot')) AS outcomes(outcome)" * ("outcome" in columns)
        + " WHERE date <= $last GROUP BY ALL ORDER BY ALL"
        for name, columns in TABLES.items()
    }
    queries["podcast_days"] = """
        SELECT DISTINCT date, date > $last - 3 AS is_provisional, false AS is_approximate, false AS is_estimate
        FROM downloads WHERE date <= $last"""
    queries["podcast_episodes"] = """
        SELECT tenant_id, min(date) AS date, episode_id, 'The one in which we get to talk about ' || episode_id AS title
        FROM downloads WHERE downloads.date <= $last GROUP BY tenant_id, episode_id ORDER BY ALL"""
    for name, query in queries.items():
        rows = connection.sql(query, params={"last": last}).to_arrow_table().sort_by("date")
        months, folder = pc.strftime(rows["date"], "%Y-%m"), workspace.marts / name
        folder.mkdir(exist_ok=True)
        for month in months.unique():
            pq.write_table(rows.filter(pc.equal(months, month)), folder / f"{month}.parquet", compression="zstd")


def daily(folder):
    root, before = folder / "pages", folder / "pages-before"
    if not before.exists():
        shutil.rmtree(root, ignore_errors=True)
        request = {"remote_ip": "198.51.100.7", "method": "GET", "uri": "/media/show0/episode-0.mp3", "headers": {}}
        line = {"ts": 1780300000.0, "request": request, "status": 200, "size": 5_000_000}
        (folder / "one.log").write_text(json.dumps(line) + "\n")
        book, connection = footfall.open(root, logs=folder / "one.log", rules="starter"), duckdb.connect()
        book.count_downloads()
        connection.execute(DOWNLOADS)
        publish(book.workspace, connection, LAST - timedelta(1))
        for days, label in ((3, "The first run"), (2, "One more day"), (1, "One more day")):
            show(label, timing := timed(python(WRITE, root, LAST - timedelta(days)), repeats=1), cpu(timing))
        publish(book.workspace, connection, LAST)
        shutil.copytree(root / "reports", before)

    def restore():
        shutil.rmtree(root / "reports")
        shutil.copytree(before, root / "reports")

    show("A daily run", timing := timed(python(WRITE, root, LAST), restore), cpu(timing))
    show("The same again", timing := timed(python(WRITE, root, LAST)), cpu(timing))


def cpu(timing):
    return f"{timing.cpu_seconds:.1f} s of CPU"


if __name__ == "__main__":
    main(__doc__, daily=daily)
