"""What the maker of a show, its advertisers and the operator read."""

import json
import re
import shutil
from pathlib import Path

import pytest

import footfall
from footfall.report.editor import kind_named
from footfall.report.pages import safe_name
from support.logs import request
from support.reading import Page, files_in, number, plain
from support.shows import feed, june, plays, reported, rows_of

pytestmark = pytest.mark.usefixtures("command")


def steady(days, times=2, **more):
    return [line for day in days for line in plays(day, times, **more)]


def figure(page, name):
    """A headline's value, and the period that stands beside it."""
    beside = re.search(rf'(?s)<dt>{name}</dt>(?:(?!<dt>).)*?<dd class="own">(.*?)</dd>', page.html)
    return page.headlines[name], plain(beside[1]) if beside else ""


def test_thirty_days_that_hold_seven_say_so():
    reports = reported(steady(range(1, 8)), 7)
    for page in map(Page, [reports / "2026-06-07", reports / "2026-06-07/podcast/show.html"]):
        assert figure(page, "Last 30 days") == ("14", "9 May–7 Jun 2026 (7 of 30 days; provisional)")
        assert "30 days: 9 May–7 Jun 2026 (7 of 30 days" in page.tables["Apps"].note
    assert "7 of 30 days" in Page(reports / "podcast/show").tables["Countries"].covers


def test_a_day_with_no_logs_is_no_zero():
    episodes = {"one": ("One", 1), "two": ("Two", 6), "three": ("Three", 9)}
    lines = steady([1, 2, 3, 4, 6, 7, 8, 9, 10]) + steady(range(6, 11), 3, episode="two") + plays(9, episode="three")
    folder = reported(lines, 10, feeds=[feed("Salt", episodes)]) / "podcast/show"
    page = Page(folder / "2026-06.html")
    assert page.tables["Downloads by day"].body["Fri 5 Jun"] == ["–"]
    assert "There is none for Fri 5 Jun" in page.text and "9 of 30 days" in page.tables["Apps"].covers
    assert page.tables["Since release"].body["One"] == ["6", "–", "–"]
    assert page.tables["Since release"].body["Two"] == ["9*", "15*", "15*"]
    assert [(row["Downloads"], row["Note"]) for row in rows_of(folder / "days.csv")[3:5]] == [
        ("2", ""),
        ("", "no data"),
    ]


def test_the_days_before_a_show_moved_in_are_unknown():
    lines = steady(range(1, 9), show="other") + steady(range(6, 9))
    page = Page(reported(lines, 8, feeds=[feed("Salt", {"one": ("One", 2)})]) / "2026-06-08/podcast/show.html")
    assert "3 of 7 days" in figure(page, "Last 7 days")[1]
    assert "Pacing" not in page.tables and "“One”, cannot be compared" in page.text


def test_apps_and_countries_cover_the_headlines_days():
    lines = steady(range(1, 6), 3, agent="Overcast/3.0", net="8.8") + plays(6)
    reports = reported(lines, 6)
    day, latest = Page(reports / "2026-06-06/podcast/show.html"), Page(reports / "podcast/show")
    assert day.tables["Apps"].body == {"AntennaPod": ["1", "1"], "Overcast": ["0", "15"]}
    assert latest.tables["Countries"].body == {"United States": ["15"], "Norway": ["1"]}
    assert latest.tables["Countries"].foot == {"Total": [latest.headlines["Downloads"]]}


def test_every_episode_is_listed_and_the_months_best_come_first():
    lines = plays(-40, episode="old") + plays(1, 9, "best") + [plays(5, episode=f"e{n}")[0] for n in range(130)]
    reports = reported(lines, 5)
    for name in ("2026-06-05/podcast/show.html", "podcast/show/index.html", "podcast/show/2026-06.html"):
        table = Page(reports / name).tables["Episodes"]
        assert next(iter(table.body)) == "best" and len(table.body | table.more) == 132
        assert table.cell("old", "All time") == "1" and table.cell("Total", "All time") == "140"
    assert len(rows_of(reports / "podcast/show/episodes.csv")) == 132


def test_the_newest_episode_is_set_against_the_same_earlier_ones_at_every_age():
    released = {"a": 1, "b": 2, "big": 9, "new": 12}
    each_day = {"a": 1, "b": 2, "big": 9, "new": 3}
    lines = [line for one, day in released.items() for line in steady(range(day, 15), each_day[one], episode=one)]
    feeds = [feed("Salt", {name: (name.title(), day) for name, day in released.items()})]
    page = Page(reported(lines, 14, feeds=feeds) / "podcast/show")
    assert [cells[1] for cells in page.tables["Pacing"].body.values()] == ["2", "4", "6", "8", "10", "12"]
    assert "“New”, had 9 downloads in its first 3 days: 50% more than the median of 3 earlier episodes" in page.text


def test_an_older_episode_is_not_called_the_newest_when_that_has_no_download():
    feeds = [feed("Salt", {"one": ("One", 1), "two": ("Two", 4)})]
    page = Page(reported(steady(range(1, 7)), 6, feeds=feeds) / "podcast/show")
    assert "The newest episode with a download, “One”, had 12 downloads" in page.text


def test_a_part_of_a_day_is_compared_with_nothing():
    lines = steady(range(1, 9), 72) + [line for hour in range(6) for line in plays(9, 3, "two", hour=hour)]
    reports = reported(lines, 9, feeds=[feed("Salt", {"one": ("One", 1), "two": ("Two", 9)})])
    for page in map(Page, [reports / "2026-06-09", reports / "2026-06-09/podcast/show.html"]):
        assert page.changes["Downloads"] == "not compared: only part of a day" and "ends by 06:00" in page.text
        assert not page.alerts
    assert "“Two”, cannot be compared with earlier ones: it has not had a whole day yet" in page.text


def test_history_shows_whole_and_is_labelled_beside_the_number():
    Path("old.csv").write_text("tenant,day,episode,downloads\nshow,2026-05-30,one,40\nshow,2024-01-05,first,1\n")
    reports = reported(steady([1, 2]) + steady([1, 2], show="other"), 2, history="old.csv")
    folder = reports / "podcast/show"
    may, latest = Page(folder / "2026-05.html"), Page(folder)
    assert may.headlines["Downloads"] == "40" and "Listeners a day" not in may.headlines
    assert may.tables["Apps"].covers == "May 2026 (1 of 31 days; with imported history)"
    assert may.tables["Countries"].body == {"Imported history": ["40"]}
    assert figure(latest, "All time")[0] == "45" and "with imported history" in figure(latest, "All time")[1]
    assert figure(latest, "Listeners a day")[0] == "2.0"
    assert Page(folder / "2024-01.html").headlines["Downloads"] == "1"
    assert "history" not in Page(reports / "podcast/other", "podcast").text


def test_outcomes_the_window_and_the_guidelines_are_explained():
    feed_fetch = request(path="/show/feed.xml", agent="Overcast/1.0 Podcast Sync (42 subscribers; feed-id=1)")
    page = Page(reported([*plays(1), *plays(1, size=2, start=0), feed_fetch], 1) / "podcast/show")
    assert "Probe: an app tested the file" in page.tables["From log lines to downloads"].note
    assert all(words in page.text for words in ("window of 24 hours", "Guidelines 2.2", "It departs from them"))
    assert page.headlines["Subscribers"] == "42"


def test_a_shows_folder_stands_alone():
    names = ["show", "sh*", "shadow"]
    lines = [line for name in names for line in steady([-1, 1], show=name, episode=f"of-{safe_name(name)}")]
    feeds = [feed("Blåbær &amp; &lt;i&gt;", {"of-show": ("=SUM(1,2)", 1)})]
    reports = reported(lines, 1, feeds=feeds)
    pages = footfall.open(date=june(1)).pages("show")
    pages.ranking("Mine", "downloads", by="episode"), pages.publish()
    for name in names:
        assert list(Page(reports / "podcast" / safe_name(name)).tables["Mine"].body) == [f"of-{safe_name(name)}"]
    copy = Path(shutil.copytree(reported([], 1, feeds=feeds) / "podcast/show", "copy"))
    for name, content in files_in(copy).items():
        assert not re.search(r"shadow|sh\*|`podcast\.", content.decode())
        links = re.findall(r'href="([^"#]+)"', content.decode().replace('href="data:,"', ""))
        assert all("/" not in link and (copy / link).is_file() for link in links), name
    assert {"2026-05.html", "2026-06.html", "days.csv"} <= {*Page(copy).links.values()}
    (row,) = rows_of(copy / "episodes.csv")
    assert (row["Show"], row["Episode"], row["Downloads"]) == ("Blåbær & <i>", "'=SUM(1,2)", "4")
    assert (copy / "episodes.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert "<h1>Blåbær &amp; &lt;i&gt;</h1>" in Page(copy).html
    assert Page(reports).links["Blåbær & <i> (show)"] == "podcast/show/index.html"


def test_the_index_is_of_the_latest_day_and_a_lost_file_comes_back():
    reports = reported(steady(range(1, 6)), 5, 2)
    assert figure(Page(reports / "podcast/show"), "All time")[0] == "10"
    before = files_in(reports)
    shutil.rmtree(reports / "podcast")
    assert files_in(reported([], 2)) == before


def test_a_tenant_that_another_layout_lacks_loses_its_pages():
    reports = reported(plays(1), 1)
    book = footfall.open(logs="access.log", rules="starter", date=june(1), podcast={"tenant_from": "host"})
    book.count_downloads(recount=True), book.write_podcast_report()
    left = [path.name for path in [*reports.glob("podcast/*"), *reports.glob("2026-06-01/podcast/*")]]
    assert left == ["pod.example", "pod.example.html"]


def test_a_page_agrees_with_the_metrics():
    lines = steady(range(1, 9), 3, show="other") + steady([4, 5, 7, 8]) + plays(5, 4, "two", net="8.8")
    page, book = Page(reported(lines, 8) / "podcast/show/2026-06.html"), footfall.open()
    figures = book.metrics(["downloads", "mean_daily_listeners"], period="2026-06", where="tenant=show")
    assert figures.to_numpy().tolist() == [[number(page.headlines[name]) for name in ("Downloads", "Listeners a day")]]
    segment = Page(book.report("us.html", "2026-06", {"tenant": "show", "country": "US"}))
    assert segment.headlines == {"Downloads": "4"} and segment.tables["Episodes"].body == {"two": ["4"]}


def test_an_episode_that_the_history_lacks_has_no_first_days():
    Path("old.csv").write_text("tenant,day,episode,downloads\nshow,2026-05-30,a,40\nshow,2026-05-31,a,9\n")
    feeds = [feed("Salt", {"a": ("A", -1), "b": ("B", 0), "c": ("C", 2)})]
    lines = plays(1, episode="b") + plays(2, 20, "c")
    page = Page(reported(lines, 2, history="old.csv", feeds=feeds) / "podcast/show")
    assert list(page.tables["Since release"].body) == ["C", "A"]
    assert "50% fewer than the one earlier episode at that age, which is 40 (with imported history)" in page.text


def test_a_show_is_told_of_a_damaged_log_but_not_of_its_name():
    reports = reported([*plays(1, 5), *plays(2, 5), *["{broken\n"] * 5, *plays(2, 5)], 1, 2)
    (alert,) = Page(reports / "2026-06-02/podcast/show.html").alerts
    assert "Tue 2 Jun could not be read, so figures may be too low" in alert and "access.log" not in alert
    assert "access.log" in Page(reports / "2026-06-02").alerts[0]
    assert not Page(reports / "2026-06-01/podcast/show.html").alerts


def test_the_notebook_lists_every_chart_and_its_check_can_fail(capfd):
    reports, names = reported(plays(1, 7)), {"footfall": footfall, "period": None, "where": None, "out": None}
    cells = json.loads((Path(__file__).parents[2] / "notebooks/06_podcast_report.ipynb").read_bytes())["cells"]
    _, begin, *rest, check = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    names["book"] = footfall.open(date=june(1))
    exec(re.sub(r"book = .*", "", begin) + "\n" + "\n".join([*rest, check]), names)
    assert "7 downloads in the shows' files" in capfd.readouterr().out
    for pages, kind in ((names["operator"], "podcast"), (names["shows"], "show")):
        assert repr(pages._layout) == repr(kind_named(kind).full_layout())
    days = reports / "podcast/show/days.csv"
    days.write_bytes(days.read_bytes().replace(b",7,7,", b",6,7,"))
    with pytest.raises(footfall.FootfallError, match="6 downloads on 2026-06-01, not 7"):
        exec(check, names)
    days.write_bytes(days.read_bytes().splitlines()[0])
    with pytest.raises(footfall.FootfallError, match="0 downloads on 2026-06-01, not 7"):
        exec(check, names)


@pytest.mark.slow
def test_the_days_of_the_first_release_show_whole(released):
    book = footfall.open(released.root, date="2026-06-09")
    page = book.write_podcast_report()
    stats = book.mart("episode_stats")
    for tenant, downloads in stats.groupby("tenant_id")["unique_downloads"].sum().items():
        month = Page(page.parents[1] / f"podcast/{tenant}/2026-06.html")
        tables = [month.tables[name] for name in ("Episodes", "Apps", "Devices", "Countries", "Downloads by hour")]
        in_june = stats[(stats["tenant_id"] == tenant) & (stats["date"] >= "2026-06-01")]["unique_downloads"].sum()
        assert {number(table.foot["Total"][0]) for table in tables} == {in_june}
        assert number(figure(month, "All time")[0]) == downloads


def test_every_chart_of_the_operator_can_be_shown_for_one_tenant():
    reported(steady(range(1, 4)) + steady(range(1, 4), 5, show="other"), 3)
    pages = footfall.open(date=june(3)).pages("podcast", where={"tenant": "show"})
    shown = repr(pages.charts(*kind_named("podcast").full_layout().charts))
    assert "show: one" in shown and "other" not in shown.replace("other ", "")
