"""The pages, in a real browser."""

import re
from datetime import date, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import footfall
from footfall.report.pages import safe_name
from support.hits import visit, write
from support.logs import request
from support.machine import program

MARKUP = "<img src=x onerror=alert(1)>\"'$a$ Дом blåbær"
TENANTS = ["plain", "Plain", "<script>alert(1)", "..%2e", "=cmd", "con" * 90]
FIRST, QUIET, LAST = date(2026, 6, 1), date(2026, 6, 4), date(2026, 6, 10)


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    folder, hits, lines = tmp_path_factory.mktemp("reports"), [], []
    for day in (FIRST + timedelta(days) for days in range(10)):
        if day == QUIET:
            continue
        for client in range(1, 300 if day == LAST else 60):
            source = {"LastTrafficSource": "email", "UTMCampaign": MARKUP} if client >= 60 else {}
            paid = {"purchaseID": [f"{day}{client}"], "purchaseRevenue": [9_999_999.5], "purchaseCurrency": ["RUB"]}
            product = {
                "productID": ["p"],
                "productName": ["=" + MARKUP],
                "productEventType": ["add"],
                "Browser": MARKUP,
            }
            page = "/" + "long" * 200 * (client % 2)
            hits.append(
                visit(client, f"{day}T20:00", len(hits), page, IPAddress="203.0.113.77", **source, **paid, **product)
            )
        for number, tenant in enumerate(TENANTS):
            path = f"/media/{tenant}/{'<b>ep' if number else 'secret-episode'}.mp3"
            lines.append(request(f"{day} 10:00", agent="<i>Player</i>/1", path=path))
    (folder / "access.log").write_text("".join(lines))
    write(folder / "hits.jsonl", hits)
    book = footfall.open(folder, hits="hits.jsonl", logs="access.log", rules="starter", date_from=FIRST, date_to=LAST)
    for stage in (
        book.load,
        book.sessionise,
        book.validate,
        book.count_downloads,
        book.write_web_report,
        book.write_podcast_report,
    ):
        stage()
    return book


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=["--disable-background-networking"])


def text_of(book, name):
    return re.sub(r"(?s)<style>.*</style>|<[^>]*>", "", (book.workspace.reports / name).read_text(encoding="utf-8"))


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 320])
def test_pages_load_nothing_fit_the_screen_and_keep_text_as_text(book, browser, width):
    tab, requested = browser.new_page(viewport={"width": width, "height": 800}), []
    tab.on("request", lambda sent: requested.append(sent.url))
    reports = book.workspace.reports
    pages = [
        reports / "index.html",
        *(reports / f"{day}/index.html" for day in (FIRST, QUIET, LAST, "2026-W23", "2026-06")),
    ]
    pages += sorted((reports / f"{LAST}/podcast").iterdir())
    for page in pages:
        tab.goto(page.as_uri())
        tab.evaluate("document.querySelectorAll('details').forEach(numbers => numbers.open = true)")
        assert tab.evaluate("document.documentElement.scrollWidth") <= width, page
        assert tab.evaluate(
            "[...document.querySelectorAll('.card, .scroll')].every(card => card.scrollWidth <= card.clientWidth)"
        ), page
        assert tab.locator("script, img, link[href^=http], b:not(.status), [role=img]:not([aria-label])").count() == 0
        for link in tab.evaluate("[...document.links].map(link => decodeURIComponent(link.pathname))"):
            assert Path(link).is_file()
    assert requested == [page.as_uri() for page in pages]
    tab.goto((reports / f"{LAST}/index.html").as_uri())
    for spelling, tables in {MARKUP.lower(): 2, MARKUP: 1}.items():  # as a campaign, and as a browser
        assert tab.get_by_role("rowheader", name=spelling, exact=True).count() == tables
    assert tab.get_by_role("link", name="<script>alert(1)").count() == 1


def test_a_first_day_a_quiet_day_and_an_unusual_day(book):
    first, quiet, last = (text_of(book, f"{day}/index.html") for day in (FIRST, QUIET, LAST))
    assert "nothing to compare" in first and "Unusual" not in first
    assert "No hits on this day" in quiet and "No log lines on this day" in quiet
    assert not re.search(r"\b(nan|inf|None)\b", first + quiet + last)
    assert re.search(r"Tue 9 Jun.*Wed 10 Jun", last, re.S)
    assert re.search(r"Unusual Wed 10 Jun had 299 sessions.* campaign “&lt;img.* explains \d+% of the change", last)
    assert book.headlines("2026-06-09").loc[("Web", "Visitors"), "change"] == "+0.0%"


def test_a_tenant_sees_nothing_of_any_other(book):
    pages = list((book.workspace.reports / f"{LAST}/podcast").iterdir())
    assert len({page.name.lower() for page in pages}) == len(TENANTS)
    assert [page.name for page in pages if "secret-episode" in page.read_text(encoding="utf-8")] == ["plain.html"]
    assert "=cmd" not in text_of(book, f"{LAST}/podcast/plain.html")
    assert re.fullmatch(r"[\w~-]+", safe_name("../../.\0 /"))


def test_every_chart_draws(book):
    for chart in [*book.charts().values(), *book.charts(tenant="plain").values(), *book.charts(QUIET).values()]:
        assert chart.figure()._repr_png_().startswith(b"\x89PNG")


def test_an_exported_cell_never_starts_a_formula(book, command):
    where = ["--workspace", book.workspace.root]
    assert {row["name"] for row in command("export", "products", *where).rows} == {"'=" + MARKUP}
    assert {row["tenant_id"] for row in command("export", "episode_stats", "--tenant", "=cmd", *where).rows} == {
        "'=cmd"
    }
    row = command("sql", "SELECT '-1' AS `=text`, -1 AS number, '\t@a' AS tab, unhex('ff') AS bytes", *where).rows[0]
    assert row == {"'=text": "'-1", "number": "-1", "tab": "'\t@a", "bytes": "\ufffd"}
