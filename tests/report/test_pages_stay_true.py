"""Two properties of the web pages, on seeded shops."""

import random
from datetime import date, timedelta
from pathlib import Path

import pytest

import footfall
from support.hits import visit, write
from support.reading import Page, files_in, number

DAYS = [date(2026, 5, 29) + timedelta(offset) for offset in range(5)]  # two weeks and two months
# By a table's heading: the headline that it adds up to.
HEADLINES = {"Sessions": "Sessions", "Entries": "Sessions", "Exits": "Sessions", "Revenue EUR": "Revenue EUR"}
MODELS = ("Last non-direct", "First touch", "Own session")


def shop(draw):
    """Visits that cross midnight, come from many campaigns, and pay in two currencies. One day may be quiet."""
    hits, quiet = [], draw.choice([*DAYS[1:-1], None])
    for day in (day for day in DAYS if day != quiet):
        for _ in range(40):
            client, clock = draw.choice([0, *range(1, 60)]), f"{draw.choice([0, 9, 15, 23]):02}:{draw.randrange(60):02}"
            fields = {"DeviceCategory": draw.randint(1, 3), "RegionCity": draw.choice(["", *"abcdefghijklmn"])}
            if draw.random() < 0.6:
                fields |= {"LastTrafficSource": draw.choice(["ad", "email"]), "UTMCampaign": f"c{draw.randrange(25)}"}
            if draw.random() < 0.3:
                fields |= {"EventType": "purchase", "purchaseID": [f"o{len(hits)}"], "GoalsReached": [1, 2]}
                fields |= {"purchaseRevenue": [draw.randrange(9999) / 100]}
                fields |= {"purchaseCurrency": [draw.choices(["EUR", "SEK"], [30, 1])[0]]}
            hits.append(visit(client, f"{day}T{clock}", len(hits) + 1, f"/p{draw.randrange(20)}", **fields))
    return hits


def run(folder, **days):
    book = footfall.open(folder, hits=Path("hits").absolute(), **days)
    book.load(), book.sessionise(), book.validate(), book.write_web_report()


def check_that_tables_add_up(page):
    for title, table in page.tables.items():
        if "Total" not in table.foot:
            continue
        for place, heading in enumerate(table.headings[1:]):
            if heading != "Conversion":
                rows = [cells for label, cells in (table.body | table.foot).items() if label != "Total"]
                total = number(table.foot["Total"][place])
                assert sum(number(cells[place]) for cells in rows) == pytest.approx(total), (title, heading)
                of_models = "Purchases" if title.startswith("Purchases") else "Revenue EUR"
                views = "Page views" if (title, heading) == ("Pages", "Views") else None
                if headline := of_models if heading in MODELS else HEADLINES.get(heading, views):
                    assert total == number(page.headlines[headline]), (title, heading)
        others = [cells for label, cells in table.foot.items() if label.endswith(" others")]
        assert sum(number(cells[0]) for cells in table.more.values()) == pytest.approx(
            sum(number(c[0]) for c in others)
        )


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_any_sequence_of_runs_gives_the_pages_of_one_and_their_tables_add_up(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw, arrivals = random.Random(seed), [[] for _ in DAYS]
    for hit in shop(draw):
        due = next(place for place, day in enumerate(DAYS) if f'"{day}"' in hit)
        arrivals[min(due + draw.choice([0, 0, 0, 1, 3]), len(DAYS) - 1)].append(hit)
    Path("hits").mkdir()
    for place, day in enumerate(DAYS):
        if arrivals[place]:
            write(f"hits/{place}.jsonl", arrivals[place])
        if any(f'"{day}"' in hit for hit in arrivals[place]):
            run("by_day", date=day)
    for day in draw.sample(DAYS, len(DAYS)):  # a quiet day is refused until there is data after it
        if not Path(f"by_day/reports/{day}").exists():
            run("by_day", date=day)
    run("at_once", date_from=DAYS[0], date_to=DAYS[-1])
    pages, expected = files_in("by_day/reports"), files_in("at_once/reports")
    assert sorted(pages) == sorted(expected) and len(pages) == len(DAYS) + 5
    for name, page in pages.items():
        assert page.decode() == expected[name].decode(), name
    with_tables = [page for page in map(Page, Path("at_once/reports").glob("*/")) if "Campaigns" in page.tables]
    assert len(with_tables) >= len(DAYS) + 3
    book = footfall.open("at_once")
    segments = ["device=phone", "source=email", "campaign!=c1*", "page=/p1*", "currency=EUR", "did=purchase", "hour=23"]
    for page in [*with_tables, *(Page(book.report("segment.html", "all", where)) for where in segments)]:
        check_that_tables_add_up(page)
