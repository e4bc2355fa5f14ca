"""A record from a bad clock is counted on its own date and has no other effect. Nor has a day with no data."""

import json
import math
from datetime import date, timedelta
from pathlib import Path

import pytest

import footfall
from footfall.core import clock
from footfall.core.strays import stray_days
from footfall.metrics.period import Period
from footfall.report.asked import headlines_of
from footfall.report.scope import Scope
from footfall.run.status import status_of
from footfall.web.built import complete_through
from support.hits import visit, write
from support.logs import request

JUNE = [date(2026, 6, day) for day in range(1, 11)]
PAST, FUTURE = date(2001, 1, 1), date(2099, 1, 1)
pytestmark = pytest.mark.usefixtures("command")


@pytest.mark.parametrize(
    ("others", "strays"),
    [
        ({PAST: 1, FUTURE: 1}, {PAST, FUTURE}),
        ({FUTURE: 1_000_000}, {FUTURE}),
        ({date(1970, 1, 1): 40, date(1970, 1, 2): 30}, {date(1970, 1, 1), date(1970, 1, 2)}),
        ({date(2025, 6, 5): 2}, {date(2025, 6, 5)}),
        ({date(2019, 3, day): 200 for day in range(1, 8)}, set()),  # an import of real history
        ({date(2026, 5, 1): 1}, set()),  # a trial before the launch
    ],
)
def test_which_days_are_strays(others, strays):
    assert stray_days(dict.fromkeys(JUNE, 1000) | others) == strays


def take_in(root, name, days, visitors=30):
    """The same visitors on each of the days, in all three inputs."""
    Path(root).mkdir(exist_ok=True)
    seen = [(day, visitor) for day in days for visitor in range(1, 1 + visitors)]
    write(f"{root}/{name}.jsonl", [visit(who, f"{day}T20:00", day.toordinal() * 100 + who) for day, who in seen])
    write(f"{root}/{name}.csv", ["visitor,time", *(f"v{who},{day} 20:00:00" for day, who in seen)])
    Path(f"{root}/{name}.log").write_text("".join(request(f"{day} 20:00", f"8.8.8.{who}") for day, who in seen))
    book = footfall.open(root, hits="*.jsonl", events="*.csv", logs="*.log", rules="starter")
    book.load()
    book.sessionise()
    book.count_downloads()
    return book


def sections_on(book, day, only=None):
    return headlines_of(book.workspace, Scope(Period(day, day)), only)


def shown(book, day):
    charts = [repr(chart) for name, chart in book.charts(day, only="web").items() if name != "checks"]
    return [*charts, *((part.alerts, part.notes, repr(part.headlines)) for part in sections_on(book, day, "web"))]


@pytest.mark.slow
@pytest.mark.parametrize("stray", [PAST, FUTURE])
def test_one_stray_record_changes_no_other_day(stray):
    book = take_in(".", "june", JUNE)
    june = {name: book.mart(name, JUNE[0], JUNE[-1]) for name in ("daily_traffic", "sources", "retention")}
    health, status, page = book.validate().findings, status_of(book.workspace)["data"], shown(book, JUNE[-1])
    written = Path("data/marts/daily_traffic/2026-06.parquet").stat().st_mtime_ns
    book = take_in(".", "stray", [stray], visitors=1)
    assert Path("data/marts/daily_traffic/2026-06.parquet").stat().st_mtime_ns == written
    assert list(book.mart("daily_traffic", stray, stray)["events"]) == [1]
    assert (book.day, complete_through(book.workspace), shown(book, JUNE[-1])) == (JUNE[-1], JUNE[-1], page)
    for source, found in status_of(book.workspace)["data"].items():
        for key in ("first_day", "last_day", "days_behind"):
            assert found[key] == status[source][key], source
    assert status_of(book.workspace)["data"]["hits"]["stray_days"] == [stray]
    assert [section.alerts for section in sections_on(book, JUNE[-1], "podcast")] == [[]]
    assert book.headlines(stray).loc[("Web", "Visitors"), "value"] == "1"
    findings = book.validate().findings
    assert all(findings[name] == health[name] for name in ("Health: freshness", "Health: volume"))
    Path("data/web.json").unlink()
    book.sessionise()
    assert all(book.mart(name, JUNE[0], JUNE[-1]).equals(rows) for name, rows in june.items())


@pytest.mark.slow
def test_a_stray_that_came_first_is_nobodys_first_visit():
    take_in(".", "stray", [PAST], visitors=1)
    book = take_in(".", "june", JUNE[:2])
    assert list(book.mart("daily_traffic")["new_visitors"]) == [1, 30, 0]


@pytest.mark.slow
def test_a_day_with_no_data_is_not_zero_and_no_baseline():
    book = take_in(".", "june", [day for day in JUNE if day != JUNE[2]])
    sections = sections_on(book, JUNE[-1])
    assert not [text for part in sections for text in [*part.notes, *map(str, part.alerts)] if "usual" in text]
    charts = book.charts(JUNE[-1])
    assert all(math.isnan(charts[name].series(1)[2]) for name in ("trend", "event_trend", "downloads"))
    assert book.charts(JUNE[3])["retention"].cells()[0] == ["1 Jun", "30", "100.0%"]
    assert book.headlines(JUNE[2]).loc[("Podcast downloads", "Downloads"), "value"] == "–"
    assert "6 of 7 days" in book.headlines(JUNE[6]).loc[("Podcast downloads", "Last 7 days"), "period"]


def test_a_time_in_the_future_does_not_make_stale_hits_fresh():
    hits = [visit(1, "2026-06-01T01:00", 1), visit(2, "2099-01-01T00:00", 2, EventDate="2026-06-01")]
    book = footfall.open(hits=write("hits.jsonl", hits), date="2026-06-01")
    book.load()
    assert book.validate().findings["Health: freshness"].verdict == "warn"


@pytest.mark.slow
def test_one_run_under_a_wrong_clock_does_no_lasting_harm(command, monkeypatch):
    noon = clock.EPOCH.replace(2026, 6, 2, 12)
    monkeypatch.setattr(clock, "now", lambda: noon + timedelta(days=3650))
    book = take_in(".", "first", JUNE[:2])
    book.validate().raise_if_failed()
    book.write_web_report()
    monkeypatch.setattr(clock, "now", lambda: noon)
    book.sessionise()
    book.sql("ALTER TABLE ods.event_rep DELETE WHERE ClientID = 3 SETTINGS mutations_sync = 2", write=True)
    book.validate()
    assert json.loads(command("status", "--json").out)["checks"]["Layer balance"] == "fail"
    footfall.open(date=JUNE[0]).write_web_report()
    assert "2036" not in Path("reports/index.html").read_text(encoding="utf-8")
    monkeypatch.setattr(clock, "now", lambda: noon + timedelta(days=2))
    assert complete_through(book.workspace) == JUNE[0]  # the second day was loaded at noon
