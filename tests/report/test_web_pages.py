"""What the web pages say, on small shops whose figures can be worked out by eye."""

import errno
import shutil
from datetime import date, timedelta
from itertools import count
from pathlib import Path

import pytest

import footfall
from footfall.core import atomic
from support.hits import visit, write
from support.reading import Page, files_in
from support.shows import june, plays, reported

DAYS = [date(2026, 5, 1) + timedelta(offset) for offset in range(45)]
LAST = DAYS[-1]  # Sunday 14 June
WATCH = count(1)


def order(amount, currency="EUR"):
    paid = {"purchaseID": [f"o{next(WATCH)}"], "purchaseRevenue": [amount], "purchaseCurrency": [currency]}
    return paid | {"EventType": "purchase", "GoalsReached": [7]}


def day_in_the_shop(day, buyers=6, hours=range(24)):
    """A visitor each hour, the same ones every day. The first few buy for 10."""
    hits = [visit(hour + 1, f"{day}T{hour:02}:10", next(WATCH), f"/p{hour % 3}") for hour in hours]
    return hits + [
        visit(hour + 1, f"{day}T{hour:02}:12", next(WATCH), "/thanks", **order(10)) for hour in hours[:buyers]
    ]


def tagged(name):
    return {"LastTrafficSource": "ad", "UTMCampaign": name, "UTMSource": "ads", "UTMMedium": "cpc"}


def publish(folder, hits, name="hits.jsonl", **days):
    Path(folder).mkdir(exist_ok=True)
    book = footfall.open(folder, hits=write(Path(folder) / name, hits).absolute(), **days)
    book.load(), book.sessionise(), book.validate(), book.write_web_report()
    return book


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    hits = [hit for day in DAYS for hit in day_in_the_shop(day, buyers=0 if day == date(2026, 6, 10) else 6)]
    # Fifteen campaigns of three sessions that buy nothing, and one of one session that buys much.
    hits += [visit(100 + n, f"{LAST}T12:00", next(WATCH), "/lp", **tagged(f"c{n // 3:02}")) for n in range(45)]
    hits += [visit(200, f"{LAST}T12:00", next(WATCH), "/gold", **tagged("whale"))]
    hits += [visit(200, f"{LAST}T12:05", next(WATCH), "/thanks", **order(900))]
    return publish(tmp_path_factory.mktemp("shop"), hits, date_from="2026-06-07", date_to=LAST)


def page_of(book, period):
    return Page(book.workspace.reports / period)


def test_a_day_its_week_and_its_month_name_their_periods_and_comparisons(shop):
    day, week, month = (page_of(shop, period) for period in ("2026-06-14", "2026-W24", "2026-06"))
    assert [page.headlines["Sessions"] for page in (day, week, month)] == ["70", "214", "382"]
    assert [page.headlines["Visitors"] for page in (day, week, month)] == ["70", "70", "70"]
    assert day.changes["Sessions"] == "+191.7% from 24 on Sun 7 Jun"
    assert week.changes["Sessions"] == "+27.4% from 168 on 1–7 Jun"
    assert month.changes["Sessions"] == "+13.7% from 336 on 1–14 May"
    assert month.tables["Sources"].covers == "June 2026 (14 of 30 days)"
    assert day.tables["Visitors by day"].covers == "18 May–14 Jun 2026"
    assert "The data reaches to the end of Sun 14 Jun." in month.text


def test_each_page_links_the_ones_before_and_after(shop):
    links = page_of(shop, "2026-06-08").links
    assert (links["← Sun 7 Jun"], links["Tue 9 Jun →"]) == ("../2026-06-07/index.html", "../2026-06-09/index.html")
    assert (links["Week 24"], links["June 2026"]) == ("../2026-W24/index.html", "../2026-06/index.html")
    assert page_of(shop, "2026-W23").links["Week 24 →"] == "../2026-W24/index.html"
    index = Page(shop.workspace.reports)
    assert index.headlines["Revenue EUR"] == "960.00" and "Week 24 70 visitors · Revenue EUR 1,260.00" in index.text


def test_the_best_earner_is_in_sight_and_the_rest_add_up(shop):
    page = page_of(shop, "2026-06-14")
    campaigns = page.tables["Campaigns"]
    assert campaigns.body["whale"] == ["1", "100.0%", "900.00"] and "Ranked by sessions" in campaigns.note
    assert campaigns.foot == {
        "5 others": ["15", "0.0%", "0.00"],
        "No campaign": ["24", "25.0%", "60.00"],
        "Total": ["70", "10.0%", "960.00"],
    }
    assert list(campaigns.more) == ["c10", "c11", "c12", "c13", "c14"]
    assert page.tables["Revenue EUR by campaign"].foot["Total"] == ["960.00"] * 3
    assert page.tables["Landing pages"].body["/gold"] == ["1", "100.0%", "900.00"]
    assert page.tables["Goals"].body["7"] == ["7", "10.0%"]
    assert "share of sessions with a purchase" in campaigns.note
    assert "First touch the buyer's first visit ever" in page.tables["Revenue EUR by source"].note


def test_a_day_with_traffic_and_no_sales_is_unusual(shop):
    assert page_of(shop, "2026-06-10").alerts == ["Unusual Wed 10 Jun had no purchases, far below the usual 6."]
    assert page_of(shop, "2026-06-09").alerts == []
    assert (
        "960.00 EUR of revenue, far above the usual 60.00. Source “ad”, campaign “whale”,"
        in page_of(shop, "2026-06").text
    )


def test_headlines_name_the_period_that_they_are_compared_with(shop):
    line = shop.headlines(period="14d").loc[("Web", "Sessions")]
    assert line.tolist() == ["1–14 Jun 2026", "382", "+13.7%", "from 336 on 18–31 May"]
    line = shop.headlines(period="30d").loc[("Web", "Sessions")]
    assert (line["change"], line["compared"]) == ("", "not compared: data is missing in 16 Apr–15 May")


def test_a_segment_of_events_says_what_it_counts_and_agrees_with_the_metrics(shop, tmp_path):
    page = Page(shop.report(tmp_path / "paid.html", "2026", {"currency": "EUR"}))
    bounces = shop.metrics("bounce_rate", period="2026", where={"currency": "EUR"})["bounce_rate"].item()
    assert page.headlines["Bounce rate"] == f"{bounces:.1%}" != "0.0%"
    assert "Conversion" not in page.tables["Sources"].headings and "This segment picks events" in page.text
    assert page.changes["Sessions"] == "nothing to compare: no data for 1 Jan–14 Jun 2025"
    with pytest.raises(footfall.InputError, match="give the date as its period"):
        shop.headlines(period="2026-06", where={"date": "2026-06-03"})


def test_a_chart_is_the_same_in_a_notebook_as_on_its_page(shop, tmp_path):
    chart = shop.chart("campaigns", period="2026-W24")
    (tmp_path / "cell.html").write_text(chart._repr_html_(), encoding="utf-8")
    assert Page(tmp_path / "cell.html").tables["Campaigns"] == page_of(shop, "2026-W24").tables["Campaigns"]
    assert chart.rows["Sessions"].sum() == 214
    figure = chart.figure()
    drawn = " ".join(text.get_text() for text in [*figure.texts, *figure.axes[0].texts])
    assert all(part in drawn for part in ("Campaigns: Week 24", "Revenue EUR", "900.00", "Total", "Ranked by"))
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_one_page_for_a_period_and_a_segment(shop, command):
    where = ["--workspace", shop.workspace.root, "--out", "ads.html"]
    assert command("report", "--period", "2026-06", "--where", "source=ad", *where).out.strip().endswith("ads.html")
    page = Page("ads.html")
    assert (page.headlines["Sessions"], page.headlines["Revenue EUR"]) == ("46", "900.00")
    assert page.tables["Campaigns"].covers == "June 2026 (14 of 30 days), source=ad"
    assert all(link.startswith("#") for link in page.links.values())
    assert (
        "Did you mean 'ad'" in command("report", "--period", "2026-06", "--where", "source=add", *where, status=2).err
    )
    assert "no data for 2025-06" in command("report", "--period", "2025-06", *where, status=2).err


@pytest.mark.slow
def test_a_part_of_a_day_is_never_set_against_a_whole_one(tmp_path):
    hits = [hit for day in DAYS[-15:] for _ in range(3) for hit in day_in_the_shop(day)]
    book = publish(
        tmp_path,
        hits + [hit for _ in range(3) for hit in day_in_the_shop(LAST + timedelta(1), hours=range(6))],
        date="2026-06-15",
    )
    day = page_of(book, "2026-06-15")
    assert day.changes["Sessions"] == "not compared: only part of a day"
    assert "ends by 06:00" in day.tables["Sources"].covers and not [one for one in day.alerts if "below" in one]
    line = book.headlines(period="2026-06-08..2026-06-15").loc[("Web", "Sessions")]
    assert line.tolist()[1:] == ["174", "+0.0%", "from 168 on 31 May–6 Jun, to 168 on 8–14 Jun"]


@pytest.mark.slow
def test_late_hits_change_the_pages_of_their_day_and_later_ones_and_no_other(tmp_path):
    early = [hit for day in DAYS[:5] for hit in day_in_the_shop(day)]
    book = publish(tmp_path, early, date_from=DAYS[0], date_to=DAYS[4])
    reports = book.workspace.reports
    written = {name: (reports / name).stat().st_mtime_ns for name in files_in(reports)}
    publish(tmp_path, [visit(99, f"{DAYS[3]}T12:00", next(WATCH))], "late.jsonl", date=DAYS[4])
    changed = {
        name.removesuffix("/index.html") for name in written if (reports / name).stat().st_mtime_ns != written[name]
    }
    assert changed == {"2026-05-04", "2026-05-05", "2026-W19", "2026-05", "index.html"}
    assert Page(reports / "2026-05-04").headlines["Visitors"] == "25"
    assert "Mon 4 May 25 visitors" in Page(reports).text


@pytest.mark.slow
def test_a_days_broken_lines_are_on_its_own_page_alone(tmp_path):
    for day in DAYS[:4]:
        hits = day_in_the_shop(day)
        broken = [hit[:50] for hit in hits[:3]] if day == DAYS[1] else []
        book = publish(tmp_path, hits[:9] + broken + hits[9:], f"{day}.jsonl", date=day)
    (alert,) = page_of(book, "2026-05-02").alerts
    assert all(part in alert for part in ("2026-05-02.jsonl", "9.1%", "broken JSON", "too low"))
    assert [page_of(book, str(day)).alerts for day in (DAYS[0], *DAYS[2:4])] == [[], [], []]
    assert page_of(book, "2026-05-03").tables["Checks"].cell("Health: rejects", "Status") == "pass"
    assert "2026-05-02.jsonl" in Page(book.workspace.reports).alerts[0]


@pytest.mark.slow
def test_with_no_date_the_newest_day_is_written_and_a_day_outside_the_data_is_refused(tmp_path):
    book = publish(tmp_path, day_in_the_shop(DAYS[0]))
    before = files_in(book.workspace.reports)
    assert sorted(before) == ["2026-05-01/index.html", "2026-05/index.html", "2026-W18/index.html", "index.html"]
    with pytest.raises(footfall.InputError, match="There is data for 2026-05-01"):
        footfall.open(tmp_path, date="2026-07-01").write_web_report()
    assert files_in(book.workspace.reports) == before


@pytest.mark.slow
def test_a_layout_holds_for_every_page(tmp_path):
    book = publish(
        tmp_path, [hit for day in DAYS[:2] for hit in day_in_the_shop(day)], date_from=DAYS[0], date_to=DAYS[1]
    )
    pages = footfall.open(tmp_path, date=DAYS[1]).pages("web")
    pages.headlines("conversion_rate", "cart_adds")
    for _ in range(2):  # as when a cell is run again
        shown = pages.ranking("By <hour>", ["sessions", "visitors", "conversion_rate", "revenue"], by="hour")
    pages.trend("Takings", "revenue"), pages.funnel("Mine", ["/p0", "purchase"]), pages.note("<b>VAT</b>")
    assert "By <hour>: Saturday 2 May 2026" in repr(shown)
    with pytest.raises(footfall.InputError, match="Did you mean 'sources'"):
        pages.charts("sorces")
    pages.publish()
    day, month = page_of(book, "2026-05-01"), page_of(book, "2026-05")
    assert day.headlines == {"Conversion": "25.0%", "Cart adds": "0"} and "<b>VAT</b>" in day.text
    assert list(day.tables) == list(month.tables) == ["By <hour>", "Takings", "Mine"]
    assert month.tables["By <hour>"].foot["Total"] == ["48", "24", "25.0%", "120.00"]
    assert month.tables["Mine"].body["purchase"] == ["4", "25.0%"]


@pytest.mark.slow
def test_the_method_is_that_of_the_stored_sessions(tmp_path):
    Path(tmp_path / "events.csv").write_text("visitor,time\nada,2026-05-01 09:00\n")
    publish(tmp_path, day_in_the_shop(DAYS[0]), sessions={"gap": "5m"}, events="events.csv")
    text = Page(footfall.open(tmp_path).write_web_report()).text
    assert "more than 5 minutes between" in text and "30 minutes" not in text


def test_pages_that_a_full_disk_cut_short_are_completed_by_the_next_run(shop, tmp_path, monkeypatch):
    expected, write_text = files_in(shop.workspace.reports), atomic.write_text
    shutil.copytree(shop.workspace.root, tmp_path / "copy", symlinks=True, ignore=shutil.ignore_patterns("reports"))
    book = footfall.open(tmp_path / "copy", date_from="2026-06-07", date_to=LAST)
    for room in (0, 1, 5, 18, 3, 8):  # files, so that it fails in parts, summaries and pages
        left = iter(range(room))

        def until_full(path, text, left=left):
            if next(left, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            write_text(path, text)

        with monkeypatch.context() as patched, pytest.raises(OSError, match="No space"):
            patched.setattr(atomic, "write_text", until_full)
            book.write_web_report()
    book.write_web_report()
    assert files_in(book.workspace.reports) == expected


def test_the_usual_funnel_leaves_out_paths_that_the_shop_does_not_have(tmp_path):
    hits = day_in_the_shop(LAST)
    hits += [visit(hour + 1, f"{LAST}T{hour:02}:11", next(WATCH), EventType="add_to_cart") for hour in range(8)]
    funnel = page_of(publish(tmp_path, hits), str(LAST)).tables["Funnel"]
    assert [(step, cells[0]) for step, cells in funnel.body.items()][1:] == [("add_to_cart", "8"), ("purchase", "6")]


@pytest.mark.slow
def test_a_ranking_by_currency_adds_no_currencies_together(tmp_path):
    hits = [*day_in_the_shop(LAST), visit(24, f"{LAST}T23:12", next(WATCH), "/thanks", **order(500, "NOK"))]
    book = publish(tmp_path, hits)
    pages = book.pages("web")
    pages.ranking("Paid in", ["revenue", "conversion_rate"], by="currency"), pages.publish()
    table = page_of(book, str(LAST)).tables["Paid in"]
    assert table.headings[1] == "Revenue" and table.foot["Total"][0] == "–"
    assert (table.body["EUR"], table.body["NOK"]) == (["60.00", "25.0%"], ["500.00", "4.2%"])
    assert "over all sessions" in repr(book.pages("web", where={"currency": "NOK"}).headlines("conversion_rate"))


def test_a_collapse_in_event_files_is_unusual(tmp_path):
    sessions = {day: range(0, 1440, 480 if day == DAYS[-2] else 12) for day in DAYS}
    rows = [f"v{minute},{day} {minute // 60:02}:{minute % 60:02}" for day in DAYS for minute in sessions[day]]
    events = write(tmp_path / "events.csv", ["visitor,time", *rows])
    book = footfall.open(tmp_path, events=events, date_from=DAYS[-3], date_to=DAYS[-2])
    book.sessionise(), book.write_web_report()
    assert page_of(book, str(DAYS[-3])).alerts == []
    (alert,) = page_of(book, str(DAYS[-2])).alerts
    assert "3 sessions in event files" in alert and "120" in alert


def test_the_index_says_that_an_input_has_stopped(command):
    publish(".", day_in_the_shop(june(1)))
    index = Page(reported(plays(1, 5) + plays(3, 5), 3))
    assert index.headlines["Downloads"] == "5" and "Sessions" not in index.headlines
    assert "No hits on this day" in index.text
