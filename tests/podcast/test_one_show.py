"""One show with no tenant folder, counted day after day from each server's log."""

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import footfall
from support import log_formats as write
from support.log_formats import HEADERS, WRITERS, Served
from support.logs import figures
from support.reading import Page, files_in
from support.shows import june, reported

pytestmark = pytest.mark.usefixtures("command")
DAYS = range(1, 10)  # long enough for days to close
FILES = {"1": 1, "2": 3, "3": 5, "4": 8}  # and the day on which each is released
AGGREGATOR = "Overcast/1.0 Podcast Sync ({} subscribers; feed-id=7; +http://overcast.fm/)"


def write_feed():
    """At 64 kbit/s, so that 600 kB is over a minute."""
    items = "".join(
        f"<item><guid>{file}</guid><title>Part {file}</title><pubDate>{june(day):%d %b %Y} 00:00:00 GMT</pubDate>"
        f'<itunes:duration>3750</itunes:duration><enclosure length="30000000" url="https://pod.example/e/{file}.mp3"/>'
        "</item>"
        for file, day in FILES.items()
    )
    namespace = 'xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"'
    Path("feed.xml").write_text(f'<rss version="2.0" {namespace}><channel><title>Tides</title>{items}</channel></rss>')
    return Path("feed.xml").absolute()


def arrivals(draw):
    """Each day's requests. An episode is fetched only in its first days, and some lines come late."""
    runs, number = {day: [] for day in DAYS}, 0
    for day in DAYS:
        midnight = datetime(2026, 6, day, tzinfo=UTC)
        fresh = [file for file, released in FILES.items() if 0 <= day - released < 3]
        for place in range(20):
            number += 1
            request = Served(
                number,
                midnight + timedelta(seconds=draw.randrange(86_400)),
                f"84.208.0.{draw.randrange(1, 30)}",
                path=f"/e/{draw.choice(fresh)}.mp3",
                size=draw.choice([100_000, 600_000, 30_000_000]),
            )
            if place == 1:
                request = request._replace(path="/feed.xml", agent=AGGREGATOR.format(40 + day), size=900)
            runs[min(day + draw.choice([0] * 9 + [1, 5]) * (place > 0), DAYS[-1])].append(request)
    return runs


@pytest.mark.parametrize(
    "name", [name if name == "combined" else pytest.param(name, marks=pytest.mark.slow) for name in WRITERS]
)
def test_daily_runs_give_the_tables_and_pages_of_one(name):
    feed, runs = write_feed(), arrivals(random.Random(name))
    Path("access.log").write_text(HEADERS.get(name, ""))
    for day, requests in runs.items():
        by_day = reported(map(WRITERS[name], requests), day, workspace="by_day", feeds=feed)
    at_once = reported([], *DAYS, workspace="at_once", feeds=feed)
    assert figures("by_day") == figures("at_once")
    assert files_in(by_day) == files_in(at_once)
    (folder,) = (by_day / "podcast").iterdir()
    assert sorted(Page(folder).tables["Episodes"].body) == [f"Part {file}" for file in FILES]
    assert Page(folder).headlines["Subscribers"] == "49"


@pytest.mark.slow
def test_a_log_that_begins_to_name_its_host_keeps_its_show():
    feed, runs = write_feed(), arrivals(random.Random(1))
    for day, requests in runs.items():
        reports = reported(map(write.combined if day < 5 else write.nginx, requests), day, feeds=feed)
    assert [folder.name for folder in (reports / "podcast").iterdir()] == ["default"]
    assert sorted(Page(reports / "podcast/default").tables["Episodes"].body) == [f"Part {file}" for file in FILES]


def test_a_first_run_over_logs_with_and_without_the_host_says_how_to_join_them(command):
    runs = arrivals(random.Random(1)).items()
    lines = [(write.combined if day < 5 else write.nginx)(one) for day, requests in runs for one in requests]
    Path("access.log").write_text("".join(lines))
    assert "`podcast.tenant_from: path_only`" in command("podcast", "access.log", "--rules", "starter").err
    book = footfall.open(logs="access.log", rules="starter", podcast={"tenant_from": "path_only"})
    book.count_downloads(recount=True)
    assert book.metrics("subscribers", "tenant", "2026-06-09").to_numpy().tolist() == [["default", 49]]
