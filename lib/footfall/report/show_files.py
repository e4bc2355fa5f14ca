"""The CSV files in a show's folder. Each kind is made for all shows at once, and then shared out."""

import codecs
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa

from footfall.core import engine
from footfall.core.output import csv_lines
from footfall.metrics.period import Period
from footfall.podcast.imported import HISTORY
from footfall.report import pages
from footfall.report.podcast_charts import IMPORTED
from footfall.report.podcast_tables import PodcastTables, country_names
from footfall.report.podcast_topics import OneShow
from footfall.workspace import marts

# By file: the name of its link.
ALL_TIME = {"episodes.csv": "Every episode (CSV)", "days.csv": "Every day (CSV)"}
Shows = Mapping[Path, OneShow]  # by folder


def of_month(month: Period) -> dict[str, str]:
    names = {"episodes": "Episodes by day", "apps": "Apps", "countries": "Countries"}
    return {f"{month}-{name}.csv": f"{title} (CSV)" for name, title in names.items()}


def write_all_time(tables: PodcastTables, shows: Shows, last: date) -> None:
    episodes = (
        (show.tenant, tables.title(show.tenant), one.title, episode, one.released, count, show.all_days.covers)
        for show in shows.values()
        for episode, count in sorted(show.all_time.items(), key=lambda item: -item[1])
        for one in [tables.episodes[show.tenant][episode]]
    )
    _share_out(shows, "episodes.csv", _table(episodes, "Show", "Episode", "File", "Released", "Downloads", "Period"))
    stored = {"downloads": "podcast_hours", "listeners": "podcast_listeners"}
    sources = {name: marts.read(tables.workspace, table, last=last) for name, table in stored.items()}
    _share_out(shows, "days.csv", _query("show_days", tables, shows, sources, last=last))


def write_month(tables: PodcastTables, shows: Shows, month: Period) -> None:
    sources = {
        "downloads": marts.read(tables.workspace, "episode_stats", month.first, month.last),
        "episodes": marts.read(tables.workspace, "podcast_episodes"),
    }
    _share_out(shows, f"{month}-episodes.csv", _query("show_episodes", tables, shows, sources, history=HISTORY))
    for name, by, labels in (("apps", "app", {}), ("countries", "country", country_names())):
        labels = {"": "Unknown", HISTORY: IMPORTED, **labels}
        rows = (
            (show.tenant, tables.title(show.tenant), labels.get(label, label), count, show.days.covers)
            for show in shows.values()
            for label, count in sorted(show.downloads(by).items(), key=lambda item: -item[1])
        )
        _share_out(shows, f"{month}-{name}.csv", _table(rows, "Show", by.capitalize(), "Downloads", "Period"))


def _table(rows: Iterable[tuple[Any, ...]], *headings: str) -> pa.Table:
    """Each row begins with its tenant."""
    columns = list(zip(*rows, strict=True)) or [()] * (1 + len(headings))
    return pa.table(list(map(list, columns)), names=["tenant_id", *headings])


def _query(name: str, tables: PodcastTables, shows: Shows, sources: dict[str, pa.Table], **values: Any) -> pa.Table:
    """The SQL also sees `shows`, and the `days` that have logs."""
    coverage, tenants = tables.coverage, [show.tenant for show in shows.values()]
    flags = {"provisional": coverage.provisional, "estimated": coverage.estimated}
    states = [
        "; ".join(filter(None, [coverage.partial.get(day), *(flag for flag, days in flags.items() if day in days)]))
        for day in tables.logged
    ]
    sources["days"] = pa.table({"date": pa.array(tables.logged, pa.date32()), "state": pa.array(states, pa.string())})
    sources["shows"] = pa.table(
        {
            "tenant_id": tenants,
            "show_title": list(map(tables.title, tenants)),
            "first_day": [tables.first_days[tenant] for tenant in tenants],
            "logged_from": [tables.first_day_in("podcast_funnel", tenant) for tenant in tenants],
        }
    )
    with engine.connect(threads=1) as connection:
        for source, rows in sources.items():
            connection.register(source, rows)
        return connection.sql(engine.sql(f"report/{name}"), params=values).to_arrow_table()


def _share_out(shows: Shows, name: str, rows: pa.Table) -> None:
    cells, lines = rows.drop_columns("tenant_id"), defaultdict(list)
    for tenant, line in zip(rows["tenant_id"].to_pylist(), csv_lines(cells) if len(rows) else [], strict=True):
        lines[tenant].append(line)
    header = codecs.BOM_UTF8 + ",".join(cells.column_names).encode()  # without the mark, Excel misreads accents
    for folder, show in shows.items():
        pages.write(folder / name, b"\n".join([header, *lines[show.tenant], b""]).decode())
