"""The demo's workspace: six weeks of each input, with fixed dates, of which the last two are reported."""

from datetime import date
from pathlib import Path
from typing import Any

from footfall.core import atomic, clock
from footfall.sample import events, hits, logs
from footfall.workspace.folder import Workspace
from footfall.workspace.settings import STARTER

FIRST, FIRST_REPORTED, LAST = date(2026, 5, 1), date(2026, 6, 1), date(2026, 6, 14)
ZONE = "Europe/Oslo"
INPUTS = {"hits": "data/sample/hits", "events": "data/sample/events", "logs": "data/sample/logs"}


def open_demo(workspace: str | Path = ".", params: str | Path | None = None, **given: Any) -> Workspace:
    """Open a demo workspace, and generate its inputs if they are not there yet."""
    days = {} if given.keys() & {"date", "date_from", "date_to"} else {"date_from": FIRST_REPORTED, "date_to": LAST}
    podcast = {"feeds": "data/sample/feeds"} | given.pop("podcast", {})
    settings = {"timezone": ZONE, "rules": STARTER, **INPUTS, **days, **given, "podcast": podcast, "demo": True}
    opened = Workspace.open(workspace, Path(params) if params else None, **settings)
    with opened.lock("sample"):
        if not opened.sample.exists():
            with opened.scratch("sample") as work:
                _generate(work / "sample")
                atomic.replace_folder(work / "sample", opened.sample)
    return opened


def _generate(folder: Path) -> None:
    for name in (*INPUTS, "feeds"):
        (folder / name).mkdir(parents=True)
    lines = []
    for day in clock.days_between(FIRST, LAST):
        visits = 190 + (day - FIRST).days
        hits.write_hits(folder / "hits" / f"{day}.jsonl", day, visits, zone=ZONE, sale=0.45 * (day == LAST))
        lines += logs.day_of_logs(day, 250, zone=ZONE)
    for first, last in ((FIRST, FIRST_REPORTED - clock.DAY), (FIRST_REPORTED, LAST)):
        days = (last - first).days + 1
        events.write_events(folder / "events" / f"{first:%Y-%m}.parquet", first, days, 700 * days, visitors=90 * days)
    (folder / "logs" / "podcast_access.log").write_text("".join(lines), encoding="utf-8")
    logs.write_feeds(folder / "feeds", LAST)
