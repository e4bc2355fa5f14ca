"""Podcast figures for any cut, period and segment."""

import random
import re
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

import footfall
from footfall.core.errors import InputError
from footfall.metrics.ask import ask
from footfall.metrics.podcast_downloads import NOT_STORED
from support import podcast_cuts
from support.logs import counted, request
from support.released import NEW_DAYS, OLD_DAYS, tables_of, write_inputs

pytestmark = pytest.mark.usefixtures("command")
DAY = date(2026, 6, 1)


def figures(book, metrics="downloads", by=None, period="all", **more):
    return [tuple(row.values()) for row in ask(book.workspace, DAY, metrics, by, period, **more).rows.to_pylist()]


def notes(book, metrics="downloads", by=None, period="all", **more):
    return " ".join(ask(book.workspace, DAY, metrics, by, period, **more).notes)


def write_feed(released):
    items = "".join(
        f'<item><pubDate>{day:%a, %d %b %Y} 10:00:00 GMT</pubDate><enclosure url="https://x.example/media/{tenant}/'
        f'{episode}.mp3"/></item>'
        for (tenant, episode), day in released.items()
    )
    Path("feed.xml").write_text(f'<rss version="2.0"><channel>{items}</channel></rss>')
    return [Path("feed.xml").absolute()]


def fetch(agent, at="2026-06-01 10:00", path="/feeds/show.xml", **more):
    return request(at, agent=agent, path=path, size=900, **more)


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (2, 3))])
def test_any_cut_agrees_with_a_plain_counter(seed):
    draw = random.Random(seed)
    start = datetime(2026, 5, 27, tzinfo=UTC)
    requests = [
        podcast_cuts.Request(
            start + timedelta(days=draw.choice([0, 1, 2, 4, 5, 6, 7]), seconds=draw.uniform(0, 70_000)),
            *(draw.choice(list(choices)) for choices in (podcast_cuts.COUNTRIES, podcast_cuts.AGENTS)),
            *draw.choice(list(podcast_cuts.RELEASED)),
            size=draw.choice([100_000, 2_000_000]),
        )
        for _ in range(600)
    ]
    lines = [
        request(one.at, one.address, one.agent, f"/media/{one.tenant}/{one.episode}.mp3", one.size)
        for one in sorted(requests)
    ]
    for end in (250, len(lines)):
        book = counted(lines[:end], feeds=write_feed(podcast_cuts.RELEASED))
    downloads = podcast_cuts.downloads(requests)
    log_days = {one.at.date() for one in requests}
    names = [name for name in downloads[0] if name != "listener"]

    for _ in range(20):
        first, last = sorted(draw.choices(sorted(log_days), k=2))
        by, where = draw.sample(names, draw.randint(0, 3)), {}
        for name in draw.sample(names, draw.randint(0, 2)):
            values = [str(one[name]) for one in draw.sample(downloads, 2)]
            where[name + draw.choice(["", "!="])] = [values[0], draw.choice([values[1], values[1][:2] + "*"])]
        inside = [one for one in downloads if first <= one["date"] <= last]
        expected = Counter(tuple(one[name] for name in by) for one in inside if podcast_cuts.meets(one, where))
        found = figures(book, by=by, period=f"{first}..{last}", where=where)
        assert {row[:-1]: row[-1] for row in found} == (expected if by else {(): expected[()]}), (by, where)
        assert figures(book, period=f"{first}..{last}", where=where) == [(sum(row[-1] for row in found),)]

        span = draw.choice(["date", "week", "month"])
        days = Counter(podcast_cuts.calendar(day)[span] for day in log_days if first <= day <= last)
        listeners = defaultdict(set)
        for one in inside:
            listeners[one[span], one["tenant"]].add((one["date"], one["listener"]))
        found = figures(book, "mean_daily_listeners", [span, "tenant"], f"{first}..{last}")
        assert {row[:2]: row[2] for row in found} == {key: len(who) / days[key[0]] for key, who in listeners.items()}


def test_listeners_are_a_mean_over_the_days_with_logs_and_never_cross_tenants():
    lines = [request(), request(address="198.51.100.8"), request(path="/media/other/one.mp3")]
    book = counted([*lines, request("2026-06-04 10:00", agent="curl/8")])
    assert figures(book, "mean_daily_listeners,downloads", "tenant") == [("show", 1.0, 2), ("other", 0.5, 1)]
    assert figures(book, "mean_daily_listeners", where="tenant=show", period="2026-06-04") == [(0.0,)]
    with pytest.raises(InputError, match="across tenants"):
        figures(book, "mean_daily_listeners")
    with pytest.raises(InputError, match="not known by app"):
        figures(book, "mean_daily_listeners", "app", where="tenant=show")


def test_a_value_that_occurs_nowhere_is_an_error_and_one_of_another_month_a_zero():
    book = counted([request("2026-05-01 10:00", path="/media/show/older.mp3"), request()])
    assert figures(book, period="2026-06", where="episode=older") == [(0,)]
    for where, message in {
        "episode=oldr": "Did you mean 'older'",
        "tenant!=Show": "Did you mean 'show'",
        "app=Z*": "No app",
        "hour=24": "0 to 23",
        "date=2026-05-02": "No date",
        "episode=' OR 1=1 --": "No episode",
    }.items():
        with pytest.raises(InputError, match=message):
            figures(book, where=where)


def test_one_name_in_two_tenants_is_pointed_out():
    book = counted([request(), request(path="/media/other/one.mp3")])
    assert "Several tenants have an episode called 'one'" in notes(book, by="episode")
    assert "Several tenants" in notes(book, where="episode=one")
    assert "Several" not in notes(book, by="tenant,episode") + notes(book, by="episode", where="tenant=show")


def test_an_age_is_never_guessed():
    lines = [request(), request(path="/media/show/two.mp3")]
    with pytest.raises(InputError, match="needs release dates"):
        figures(counted(lines), by="age_days")
    book = counted(lines, feeds=write_feed({("show", "one"): date(2026, 5, 30)}))
    assert figures(book, by="age_days") == [(2, 1), (None, 1)]
    assert figures(book, where="age_days!=5") == [(1,)]
    assert "1 episode with no release date are left out" in notes(book, where="age_days=2")


def test_subscribers_are_the_largest_of_a_day_for_each_aggregator_and_feed():
    overcast = "Overcast/1.0 Podcast Sync ({} subscribers; feed-id={}; +http://overcast.fm/)".format
    lines = [
        fetch(overcast(120, 456789), "2026-06-01 08:00"),
        fetch(overcast(123, 456789), "2026-06-01 09:00", status=304),
        fetch(overcast(121, 456789), "2026-06-01 09:30"),
        fetch(overcast(5, 99), path="/Show/s3cret/feed"),
        fetch(overcast(900, 98), status=404),
        fetch("Mozilla/5.0 (compatible; one.example; 1,000 subscribers)"),
        fetch("Mozilla/5.0 (compatible; two.example; 1 subscriber)"),
        request("2026-06-01 11:00"),
        request("2026-06-01 11:00", path="/media/other/one.mp3"),
        fetch(overcast(110, 456789), "2026-06-02 10:00"),
        request("2026-06-03 12:00"),
    ]
    for end in (2, 8, len(lines)):
        book = counted(lines[:end])
    for _ in ("as counted", "as recounted"):
        by_day = [row[1:] for row in figures(book, "downloads,subscribers", "date")]
        assert by_day == [(2, 1129), (0, 110), (1, None)]
        assert figures(book, "subscribers", "tenant") == [("show", 1116)]
        book.count_downloads(recount=True)
    assert figures(book, "subscribers", where="tenant=other") == [(None,)]
    assert "not known" in notes(book, "subscribers", period="2026-06-03")
    assert not re.search("456789|s3cret|example", str(tables_of(".")["podcast_subscribers"]))


def test_the_main_feed_is_a_sole_tenants_and_a_blogs_is_nobodys():
    lines = [fetch("Reader (7 subscribers)", path="/feed.xml"), fetch("Reader (2 subscribers)", path="/blog/feed")]
    book = counted([*lines, request()])
    assert figures(book, "subscribers", "tenant") == [("show", 7), ("", 2)]
    assert "names no tenant" in notes(book, "subscribers")


def released_sums(released, table, *columns):
    sums = Counter()
    for row in released.tables[table]:
        sums[tuple(row[column] for column in columns)] += row["unique_downloads"]
    return sums


@pytest.mark.slow
@pytest.mark.parametrize("has_run", [False, True])
def test_old_days_keep_their_totals_and_say_what_they_lack(released, has_run):
    released.delete_inputs()
    book, old = footfall.open(released.root), f"{OLD_DAYS[0]}..{OLD_DAYS[-1]}"
    if has_run:
        (released.logs / "access.log").touch()
        book.count_downloads()
        tables = tables_of(released.root)
        assert {row.pop("is_estimate") for row in tables["podcast_days"]} == {False}  # a column that the release lacked
        assert tables.items() >= released.tables.items()
        assert "not stored" not in notes(book, by="episode,device")
        assert "not stored" not in notes(book, by="episode,country,hour", period=OLD_DAYS[-1])
        write_inputs(released.root, NEW_DAYS)
        book.count_downloads()
    for by, table, columns in [
        ("tenant,episode,app", "episode_stats", ("tenant_id", "episode_id", "client_name")),
        ("date,country", "podcast_countries", ("date", "country")),
        ("hour", "podcast_hours", ("hour",)),
        ("device", "podcast_devices", ("device",)),
    ]:
        assert {row[:-1]: row[-1] for row in figures(book, by=by, period=old)} == released_sums(
            released, table, *columns
        )

    ((country,), in_country), *_ = released_sums(released, "podcast_countries", "country").most_common()
    total = released_sums(released, "episode_stats")[()]
    for by, where, expected in [("app,country", None, total), ("app", {"country": country}, in_country)]:
        rows = figures(book, by=by, period=old, where=where)
        assert sum(row[-1] for row in rows) == expected and any(NOT_STORED in row for row in rows)
        assert f"downloads of {OLD_DAYS[0]} to " in notes(book, by=by, period=old, where=where)
    assert sum(row[-1] for row in figures(book, by="episode,app,hour", period=old)) == total
    with pytest.raises(InputError, match=f"{OLD_DAYS[0]} to .* not stored by app and country together"):
        figures(book, where={"country": country, "app": "*"})


@pytest.mark.slow
def test_a_recount_gives_old_days_the_finer_cut(released):
    book = footfall.open(released.root)
    book.count_downloads(recount=True)
    sums = Counter()
    for _, country, _, amount in figures(book, by="episode,country,hour"):
        sums[country,] += amount
    assert sums == released_sums(released, "podcast_countries", "country")
