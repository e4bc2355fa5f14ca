"""Properties of the podcast pages and files, on seeded logs."""

import random
from pathlib import Path

import pytest

from support.reading import Page, files_in, number
from support.shows import feed, june, plays, reported

pytestmark = pytest.mark.usefixtures("command")
DAYS = range(-3, 5)  # two weeks and two months, and long enough for days to close
# By a table's heading: the headline that it adds up to.
HEADLINES = {"This day": "Downloads", "7 days": "Last 7 days", "30 days": "Last 30 days"}
AGENTS = ["AntennaPod/3.8.0", "Overcast/3.0", "Novelty/1.0", "Googlebot/2.1"]


def arrivals(draw):
    """The lines of each day's run. Some come late, one day may have none, and shows and episodes begin on the way."""
    runs, quiet = {day: [] for day in DAYS}, draw.choice(DAYS[1:-1])
    begins = {"old": DAYS[0], "new": draw.choice(DAYS[2:])}
    for day in (day for day in DAYS if day != quiet):
        for show in (show for show in begins if begins[show] <= day):
            for number_ in range(draw.randint(5, 40)):
                episode = f"e{draw.randint(-30, day)}"
                fields = {
                    "agent": draw.choice(AGENTS),
                    "net": draw.choice(["84.208", "8.8"]),
                    "hour": draw.randrange(24),
                }
                delay = draw.choice([0] * 12 + [1, 5]) if number_ or show == "new" else 0
                size = draw.choice([2, 2_000_000, 30_000_000])
                runs[min(day + delay, DAYS[-1])] += plays(day, 1, episode, show, size=size, **fields)
    return runs, quiet


def check_that_tables_add_up(page):
    figures = {
        name: number(value)
        for name in {*HEADLINES.values(), "All time"}
        for label, value in page.headlines.items()
        if label.startswith(name) and value != "–"
    }
    for title, table in page.tables.items():
        for place, heading in enumerate(table.headings[1:] if "Total" in table.foot else ()):
            if heading in ("Downloads", "3 days", "All time", "Lines", *HEADLINES):
                total = number(table.foot["Total"][place])
                rows = {name: number(cells[place]) for name, cells in (table.body | table.foot).items()}
                assert sum(rows.values()) == 2 * total, (title, heading)
                others = sum(count for name, count in rows.items() if name.endswith(" others") and name[0] != "A")
                assert sum(number(cells[place]) for cells in table.more.values()) == others
                name = "All time" if title.startswith("All time") else HEADLINES.get(heading, heading)
                assert total == figures.get(name, total), (title, heading)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_any_sequence_of_runs_gives_the_pages_of_one_and_their_tables_add_up(seed):
    draw = random.Random(seed)
    Path("old.csv").write_text("tenant,day,episode,downloads\nold,2026-04-30,e-30,70\nnew,2026-05-27,e-4,5\n")
    episodes = {f"e{day}": (draw.choice(["Twin", f"Of day {day}"]), day) for day in range(-6, 5)}
    settings = {
        "history": Path("old.csv").absolute(),
        "feeds": [feed(show.title(), episodes, show) for show in ("old", "new")],
    }
    runs, quiet = arrivals(draw)
    for day, lines in runs.items():
        # The feeds are named only on the way, which changes titles on pages that were made before.
        reported(
            lines,
            *[day] * (draw.random() < 0.7 and day != quiet),
            workspace="by_day",
            **settings | ({"feeds": []} if day < -1 else {}),
        )
    missing = [day for day in DAYS if not Path(f"by_day/reports/{june(day)}").exists()]
    pages = files_in(reported([], *draw.sample(missing, len(missing)), DAYS[0], workspace="by_day", **settings))
    expected = files_in(reported([], *DAYS, workspace="at_once", **settings))
    assert sorted(pages) == sorted(expected) and "podcast/new/2026-06-apps.csv" in pages
    for name, page in pages.items():
        assert page.decode() == expected[name].decode(), name
    with_tables = [page for page in map(Page, Path("at_once/reports").rglob("*.html")) if "Apps" in page.tables]
    assert len(with_tables) > 2 * len(DAYS)
    for page in with_tables:
        check_that_tables_add_up(page)


def test_a_late_line_rewrites_its_own_shows_pages_from_its_day_on():
    lines = [line for day in range(1, 5) for show in ("show", "other") for line in plays(day, 2, show=show)]
    reports = reported(lines, 1, 2, 3, 4)
    before = {name: (reports / name).stat().st_ino for name in files_in(reports)}
    reported(plays(3), 4)
    changed = {name for name, inode in before.items() if (reports / name).stat().st_ino != inode}
    assert {"2026-06-03/podcast/show.html", "2026-06-04/podcast/show.html", "podcast/show/days.csv"} <= changed
    assert not [name for name in changed if "other" in name or name.startswith(("2026-06-01", "2026-06-02"))]
    assert Page(reports / "2026-06-03/podcast/show.html").headlines["Downloads"] == "3"
