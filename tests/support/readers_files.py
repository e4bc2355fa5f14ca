"""The files that a page of the manual assumes its reader has, written in the current folder."""

from datetime import date, timedelta
from pathlib import Path

from footfall.core import clock
from footfall.sample import logs
from support import exports, log_formats

ZONE = "Europe/Oslo"


def ga4_export():
    """A shop's May and June, a file to a day, named as `bq extract` names them."""
    Path("ga4").mkdir()
    for number, day in enumerate(clock.days_between(date(2026, 5, 1), date(2026, 6, 30))):
        # The seeded day is in UTC, and Oslo's begins two hours earlier.
        shift = day - date.fromisoformat(exports.DAY) - timedelta(hours=2)
        rows = []
        for event in exports.seeded(60 + number // 2, seed=number):
            moved = event._replace(
                at=event.at + shift,
                visitor=event.visitor and event.visitor + 20 * number,
                visit=event.visit + 1000 * number,
                order=event.order and f"{event.order}-{number}",
            )
            rows.append(exports.as_ga4(moved) | {"event_date": f"{day:%Y%m%d}"})
        exports.write_parquet(f"ga4/events_{day:%Y%m%d}-000000000000.parquet", rows)


def nginx_log_and_feed():
    """Two weeks of one show in nginx's usual format, as `access.log`, and its feed, as `fjellprat.xml`."""
    days = clock.days_between(date(2026, 6, 1), date(2026, 6, 14))
    lines = [line for day in days for line in logs.day_of_logs(day, 100, zone=ZONE) if "/fjellprat" in line]
    text = "".join(log_formats.combined(log_formats.from_caddy(line, 0)) for line in lines)
    Path("access.log").write_text(text.replace("/media/fjellprat/", "/episodes/"), encoding="utf-8")
    logs.write_feeds(Path(), days[-1])
    feed = Path("fjellprat.xml")
    feed.write_text(feed.read_text(encoding="utf-8").replace("/media/fjellprat/", "/episodes/"), encoding="utf-8")


def caddy_log():
    """A day of three shows."""
    lines = logs.day_of_logs(date(2026, 6, 14), 100, zone=ZONE)
    Path("podcast_access.log").write_text("".join(lines), encoding="utf-8")
