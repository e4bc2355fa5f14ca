"""Reading periods and segments, and setting two periods side by side."""

from datetime import date

import pytest

import footfall
from footfall.metrics.period import Period
from footfall.metrics.segment import Segment
from support.hits import visit, write
from support.logs import request

DAY, KNOWN = date(2026, 6, 14), [date(2026, 5, 30), date(2026, 6, 20)]


@pytest.mark.parametrize(
    ("text", "first", "last", "previous", "year"),
    [
        (None, "2026-06-14", "2026-06-14", "2026-06-13", "2025-06-14"),
        ("2024-02-29", "2024-02-29", "2024-02-29", "2024-02-28", "2023-02-28"),
        ("2026-w53", "2026-12-28", "2027-01-03", "2026-W52", "2025-W52"),
        ("2026-03", "2026-03-01", "2026-03-31", "2026-02", "2025-03"),
        (2026, "2026-01-01", "2026-12-31", "2025", "2025"),
        ("2026-05..2026-06-02", "2026-05-01", "2026-06-02", "2026-03-29..2026-04-30", "2025-05-01..2025-06-02"),
        ("7d", "2026-06-08", "2026-06-14", "2026-06-01..2026-06-07", "2025-06-08..2025-06-14"),
        ("All", "2026-05-30", "2026-06-20", "2026-05-08..2026-05-29", "2025-05-30..2025-06-20"),
    ],
)
def test_a_period_and_the_ones_before_it(text, first, last, previous, year):
    period = Period.of(text, DAY, KNOWN)
    found = period.first, period.last, period.earlier("previous"), period.earlier("year")
    assert tuple(map(str, found)) == (first, last, previous, year)


@pytest.mark.parametrize(
    "text", ["June", "2026-13", "2025-W53", "0d", "99999d", "2026-06-14..2026-06-01", "1/2/2026", ""]
)
def test_what_is_no_period_is_refused(text):
    with pytest.raises(footfall.InputError, match="2026-W24"):
        Period.of(text, DAY, KNOWN)


def test_a_segment_is_the_same_as_text_and_as_a_dict():
    texts = ["country=NO", "country=SE", "page!=/a=b*", "is_new=true"]
    assert Segment.of(texts) == Segment.of({"country": ["NO", "SE"], "page!=": "/a=b*", "is_new": True})
    with pytest.raises(footfall.InputError, match="device=phone"):
        Segment.of("phone")


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    """Two visitors on each day of one week and three of the next, when a third comes by phone. The 3rd has no data."""
    folder, hits, lines = tmp_path_factory.mktemp("periods"), [], []
    for day in (1, 2, 4, 5, 6, 7, 8, 9, 10):
        for client in (1, 2, 3)[: 2 + (day > 7)]:
            hits.append(visit(client, f"2026-06-{day:02}T10:00", len(hits), DeviceCategory=1 + (client == 3)))
            lines += [request(f"2026-06-{day:02} 10:00", path=f"/media/show{client}/one.mp3")]
    write(folder / "hits.jsonl", hits)
    (folder / "access.log").write_text("".join(lines))
    book = footfall.open(folder, hits="hits.jsonl", logs="access.log", rules="starter", date="2026-06-10")
    for stage in (book.load, book.sessionise, book.validate, book.count_downloads):
        stage()
    return book


def test_an_unfinished_week_is_set_against_as_many_days_and_a_day_without_data_is_no_zero(book):
    rows = book.metrics("sessions", by="date", period="2026-W24", compare="previous")
    assert rows["sessions_previous"].fillna(-1).tolist() == [2, 2, -1]
    assert rows["sessions_change"].fillna(-1).tolist() == [0.5, 0.5, -1]
    assert rows.attrs["compared_with"] == "2026-06-01..2026-06-03"
    assert "2026-W24 has no data for 2026-06-11 to 2026-06-14." in rows.attrs["notes"]
    devices = book.metrics(["visitors", "bounce_rate"], by="device", period="3d", compare="previous").set_index(
        "device"
    )
    assert devices["visitors_previous"].to_dict() == {"desktop": 2, "phone": 0}
    assert devices["bounce_rate_previous"].isna().to_dict() == {"desktop": False, "phone": True}
    assert book.metrics("downloads", compare="year")["downloads_year"].isna().all()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda book: book.metrics("vistors"), "Did you mean 'visitors'"),
        (lambda book: book.metrics(["visitors", "downloads"]), "by itself"),
        (lambda book: book.metrics("visitors", by="devise"), "Did you mean 'device'"),
        (lambda book: book.metrics("visitors", period="2025"), "There are some for 2026-06-01"),
        (lambda book: book.chart("sources", devise="phone"), "Did you mean 'device'"),
        (lambda book: book.chart("sources", device="phome"), "Did you mean 'phone'"),
        (lambda book: book.headlines(counter=77), "77"),
        (lambda book: book.funnel(["pageveiw"]), "Did you mean 'pageview'"),
    ],
)
def test_a_mistake_is_an_error_and_never_a_zero(book, ask, message):
    with pytest.raises(footfall.InputError, match=message):
        ask(book)


def test_headlines_and_charts_take_a_period_and_a_segment(book):
    figures = book.headlines(period="3d")
    assert figures.loc[("Web", "Visitors")].tolist()[1:] == ["3", "+50.0%", "from 2 on 5–7 Jun"]
    assert figures.loc[("Podcast downloads", "Downloads")].tolist()[1:] == ["9", "+50.0%", "from 6 on 5–7 Jun"]
    assert book.headlines(period="2026-06", device="phone").loc[("Web", "Sessions"), "value"] == "3"
    chart = book.chart("sources", period="2026-06", where={"device": "phone"})
    assert (chart.covers, chart.rows["Sessions"].sum()) == ("June 2026 (9 of 30 days), device=phone", 3)
    assert book.chart("apps", period="all", tenant="show3").rows["Downloads"].tolist() == [3]
    assert book.funnel(["pageview"], period="2026-W23").rows["Sessions"].tolist() == [12, 12]
    assert book.retention(period="2026-W24", where={"device": "phone"}).rows["New"].tolist() == [1]


def test_one_listener_of_three_shows_is_not_three(book):
    assert ("Podcast downloads", "Listeners") not in book.headlines().index
    assert book.headlines(tenant="show1").loc[("Podcast downloads", "Listeners"), "value"] == "1"


def test_the_command_prints_csv_and_names_its_period(book, command):
    done = command("metrics", "sessions", "--by", "week", "--period", "all", "--workspace", book.workspace.root)
    assert done.rows == [{"week": "2026-W23", "sessions": "12"}, {"week": "2026-W24", "sessions": "9"}]
    assert "has no data for 2026-06-03" in done.err


def test_the_catalogue_explains_everything(book):
    entries = book.catalogue()
    assert entries[entries["meaning"] == ""][["name", "of"]].to_numpy().tolist() == []
    assert set(entries.query("kind == 'table'")["name"]) == set(book.marts())
