"""Small inputs for the warehouse."""

from datetime import datetime
from pathlib import Path

import footfall
from footfall.sample.lessons import hit


def visit(client, at, watch, page="/", **fields):
    """A hit at an ISO time, on that time's day."""
    at = datetime.fromisoformat(at)
    keys = {"ClientID": client, "WatchID": watch, "VisitID": client * 100 + at.day, "EventDate": str(at.date())}
    return hit(**keys | {"UTCEventTime": at.isoformat(), "URL": f"https://shop.example{page}"} | fields)


def day_of_hits(day="2026-06-01", count=40, first=1, **fields):
    return [visit(1 + n % 10, f"{day}T20:{n % 60:02}:00", n, **fields) for n in range(first, first + count)]


def write(path, lines):
    Path(path).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return Path(path)


def counts(workspace="."):
    """The numbers of events and rejects."""
    query = (
        "SELECT (SELECT count() FROM ods.event_dist) AS events, (SELECT count() FROM ods.event_errors_dist) AS rejects"
    )
    return tuple(footfall.open(workspace).sql(query).iloc[0])
