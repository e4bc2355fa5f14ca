"""Logs and feeds for the podcast pages, with a listener of its own for each download."""

import csv
from datetime import date, timedelta
from itertools import count
from pathlib import Path

import footfall
from support.logs import request

_listeners = count()


def june(day):
    """Day 0 is the last of May."""
    return date(2026, 6, 1) + timedelta(day - 1)


def plays(day, times=1, episode="one", show="show", hour=None, net="84.208", **more):
    """By default they are spread over the day, from Norway."""
    numbers = [next(_listeners) % 50_000 for _ in range(times)]
    return [
        request(
            f"{june(day)} {7 * place % 24 if hour is None else hour:02}:00:{number % 60:02}",
            f"{net}.{number // 250}.{1 + number % 250}",
            path=f"/media/{show}/{episode}.mp3",
            **more,
        )
        for place, number in enumerate(numbers)
    ]


def feed(title, episodes, show="show"):
    """`episodes` has each file's title and day of release."""
    items = "".join(
        f"<item><guid>{file}</guid><title>{name}</title><pubDate>{june(day):%d %b %Y} 00:00:00 GMT</pubDate>"
        f'<enclosure url="https://pod.example/media/{show}/{file}.mp3"/></item>'
        for file, (name, day) in episodes.items()
    )
    path = Path(f"{show}.xml").absolute()
    path.write_text(f'<rss version="2.0"><channel><title>{title}</title>{items}</channel></rss>', encoding="utf-8")
    return str(path)


def reported(lines, *days, workspace=".", **podcast):
    """Add the lines to the log, count them, and report these days. It returns `reports/`."""
    with (log := Path("access.log").absolute()).open("a", encoding="utf-8") as file:
        file.writelines(lines)
    settings = {"logs": log, "rules": "starter", "podcast": podcast}
    Path(workspace).mkdir(exist_ok=True)
    footfall.open(workspace, **settings).count_downloads()
    for day in days:
        footfall.open(workspace, date=june(day), **settings).write_podcast_report()
    return Path(workspace) / "reports"


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))
