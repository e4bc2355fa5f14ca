"""Random questions about a small, awkward shop, against plain loops over its hits."""

import json
import os
import random
from datetime import UTC, date, datetime, timedelta
from itertools import count
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest

import footfall
from footfall.metrics.ask import ask
from footfall.metrics.web_store import opened
from footfall.sample.lessons import hit
from footfall.workbook import Workbook
from support import plain_metrics as plain
from support.hits import write
from support.plain_metrics import BY_EVENT, BY_SESSION, OF_EVENT, OF_SESSION, TIMES, Condition

pytestmark = pytest.mark.slow

QUESTIONS = int(os.environ.get("HYPOTHESIS_EXAMPLES", 25))
ZONE = "Europe/Oslo"
DAYS = [date(2026, 5, 28) + timedelta(offset) for offset in range(8)]  # a week and a month both end on the 31st
PERIODS = {
    "all": DAYS,
    "2026": DAYS,
    "2026-05": DAYS[:4],
    "2026-W23": DAYS[4:],
    "3d": DAYS[-3:],
    "2026-05-31": DAYS[3:4],
    "2026-06-02": DAYS[5:6],
    "2026-05-30..2026-06-02": DAYS[2:6],
    None: DAYS[-1:],
}
MODELS = ["session", "first_touch", "last_non_direct"]
STEPS = ["purchase", "add_to_cart", "sign_up", "/product/*", "/cart", "/a_b", "goal:7", "goal:4000000000"]
# Each would be mistaken for another, or break the query, if it were read as SQL, a pattern or a placeholder.
TEXTS = [
    "o'neil",
    'say "hi"',
    "50%",
    "50% off",
    "a_b",
    "axb",
    "c:\\new",
    "c:\\",
    "{day:date}",
    "$1 %s",
    "blåbær",
    "東京",
]
HOSTS = {1: "shop.example", 2: "butikk.example"}
PAGES = ["/", "/cart", "/a_b", "/axb", "/blog/one", "/blog/two", "/product/tent", "/product/stove"]
PRODUCTS = {"tent": "o'neil", "stove": "50%", "c:\\new": "50%", "{mug}": "東京"}


def arrival(dice):
    tags = {name: dice.choice(TEXTS) for name in ("UTMCampaign", "UTMContent", "UTMTerm")}
    return dice.choice(
        [
            {"LastTrafficSource": "direct"},
            {"LastTrafficSource": "direct"},
            {"LastTrafficSource": "referral", "Referer": "https://recipes.org/soup"},
            {"LastTrafficSource": "ad", "UTMSource": "adnet", "UTMMedium": "cpc"} | tags,
            {"LastTrafficSource": "email", "UTMSource": "o'letter", "UTMMedium": "email"} | tags,
        ]
    )


def action(dice):
    kind = dice.choices(["pageview", "add_to_cart", "purchase", "sign_up"], [10, 3, 3, 1])[0]
    fields = {
        "EventType": kind,
        "GoalsReached": dice.sample([7, 70, 4_000_000_000], dice.choice([0, 0, 0, 1, 2])),
        "ParsedParamsKey1": dice.sample(TEXTS[:8], dice.choice([0, 0, 0, 1, 2])),
    }
    if kind in ("add_to_cart", "purchase"):
        items = dice.sample(list(PRODUCTS), dice.randint(1, 3) if kind == "purchase" else 1)
        fields |= {
            "productID": items,
            "productCategory": [PRODUCTS[item] for item in items],
            "productQuantity": [dice.randint(1, 3) for _ in items],
            "productEventType": [kind.removesuffix("_to_cart")] * len(items),
        }
    if kind == "purchase":  # so few ids that many are sent again, by others and on other days
        orders = dice.sample(range(1, 300), dice.choice([1, 1, 1, 2]))
        fields |= {
            "purchaseID": [f"order-{order}" for order in orders],
            "purchaseRevenue": [dice.randint(1, 99_999) / 100 for _ in orders],
            "purchaseCurrency": [dice.choice(["EUR", "EUR", "NOK"]) for _ in orders],
        }
    return fields


def awkward_hits(dice):
    """The same cookies visit both counters, and cookie 0 is no visitor. A third of the visits are near midnight."""
    ids, midnight = count(1), datetime.combine(DAYS[0], datetime.min.time(), ZoneInfo(ZONE))
    for counter, client in [(counter, client) for counter in HOSTS for client in [0] * 8 + list(range(1, 60))]:
        for day in dice.sample(range(len(DAYS)), dice.choice([1, 1, 2, 4])):
            for hour in dice.sample([3, 13, 23], dice.choice([1, 1, 2])):
                at, touch = midnight + timedelta(day, hours=hour, minutes=dice.randint(30, 59)), arrival(dice)
                visit = {
                    "CounterID": counter,
                    "ClientID": client and 2**63 + client,
                    "DeviceCategory": dice.choice([0, 1, 2, 2, 3, 4]),
                    "Browser": dice.choice(["Firefox", "Safari", ""]),
                    "OperatingSystemRoot": dice.choice(["Android", "iOS"]),
                    "RegionCountry": dice.choice(["NO", "SE", ""]),
                    "RegionCity": dice.choice(TEXTS),
                }
                for _ in range(dice.choice([1, 1, 3, 5, 7])):
                    if at.date() in DAYS:
                        when = {"EventDate": str(at.date()), "UTCEventTime": at.astimezone(UTC).isoformat()}
                        url = f"https://{HOSTS[counter]}{dice.choice(PAGES)}"
                        yield hit(WatchID=next(ids), URL=url, **when | visit | touch | action(dice))
                    at += timedelta(seconds=dice.choice([0, 20, 300, 1800]))
                    if client:
                        touch = {"LastTrafficSource": touch["LastTrafficSource"]}
                        visit["RegionCity"] = dice.choice(TEXTS)  # a session keeps its first


class Shop(NamedTuple):
    book: Workbook
    sessions: list[plain.Session]
    values: dict[str, list[str]]  # that each dimension has somewhere


@pytest.fixture(scope="module", params=["embedded", "two shards"])
def shop(request, tmp_path_factory):
    folder, dice = tmp_path_factory.mktemp("shop"), random.Random(1)
    lines = list(awkward_hits(dice))
    dice.shuffle(lines)
    sessions = plain.sessions_of(map(json.loads, lines), ZONE)
    values = {
        name: sorted(plain.as_text(key[0]) for key in plain.metrics(sessions, [name], DAYS))
        for name in (*TIMES, *OF_SESSION, *OF_EVENT)
    }
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "two shards":
            cluster = request.getfixturevalue("running_cluster")
            cluster.clear()
            patch.setenv("FOOTFALL_CLICKHOUSE_URL", cluster.url())
        # The first days' late hits change later days: who is new, whose touch it is, and which order is the repeat.
        late = [line for line in lines[::3] if json.loads(line)["EventDate"] < "2026-05-31"]
        on_time = [line for line in lines if line not in late]
        for name, some in {"on-time": on_time, "late": late + on_time[:20]}.items():
            book = footfall.open(folder, hits=write(folder / f"{name}.jsonl", some), timezone=ZONE, date=DAYS[-1])
            book.load()
            book.sessionise()
        with opened(book.workspace):
            yield Shop(book, sessions, values | {"did": STEPS})


def segment(dice, shop, dimensions, size):
    conditions = []
    for name in dice.sample(dimensions, size):
        values = dice.sample(shop.values[name], dice.choice([1, 1, 2]))
        if name not in ("did", "is_new", "counter", "goal", "currency", *TIMES) and dice.random() < 0.3:
            values = [f"{value[: dice.randint(1, 4)]}*" if value else value for value in values]
        conditions.append(Condition(name, values, dice.random() < 0.3))
    return conditions


def as_where(conditions):
    return {name + "!=" * is_negated: values for name, values, is_negated in conditions}


def answer(shop, metrics, by=(), period="all", where=(), **more):
    found = ask(shop.book.workspace, DAYS[-1], metrics, by, period, as_where(where), **more)
    rows = {tuple(plain.as_text(row[name]) for name in by): row for row in found.rows.to_pylist()}
    assert len(rows) == len(found.rows)
    return rows, found.currency


def figures(rows, metrics):
    """Whether a row of nothing but zeros is listed is left open."""
    return {
        (*map(plain.as_text, key), name): None if row[name] is None else float(row[name])
        for key, row in rows.items()
        for name in metrics
        if not key or any(row[name] for name in metrics)
    }


def assert_agrees(shop, metrics, by=(), period="all", where=(), **more):
    found, _ = answer(shop, metrics, by, period, where, **more)
    named = [values[0] for name, values, is_negated in where if name == "currency" and not is_negated]
    currency = named[0] if named else plain.commonest_currency(shop.sessions, PERIODS[period])
    wanted = plain.metrics(shop.sessions, by, PERIODS[period], where, currency=currency, **more)
    question = f"{metrics} by {by} in {period} where {as_where(where)} with {more}"
    assert figures(found, metrics) == pytest.approx(figures(wanted, metrics), abs=1e-6), question


def test_the_shop_has_its_hard_cases(shop):
    events = [event for session in shop.sessions for event in session.events]
    overnight = [event for event in events if event.times["date"] != event.session.events[0].times["date"]]
    assert sum(bool(event.orders) for event in overnight) > 5
    assert sum(bool(event.orders) for event in events if not event.visitor) > 5
    assert sum(len(event.orders) < len(event.hit["purchaseID"]) for event in events) > 5
    assert any(len({order.currency for order in event.orders}) > 1 for event in events)
    assert any(len(set(session.touches.values())) == 3 for session in shop.sessions)
    assert_agrees(shop, [*BY_SESSION, *BY_EVENT])


@pytest.mark.parametrize("seed", range(QUESTIONS))
def test_cuts_by_time_and_session_agree_and_add_up(shop, seed):
    dice, dimensions = random.Random(seed), [*TIMES, *OF_SESSION]
    parts = ["sessions", "events", "pageviews", "purchases", "revenue"]
    metrics = dice.sample([*BY_SESSION, *BY_EVENT], dice.randint(1, 5))
    by = list({dimensions[seed % len(dimensions)]: 0, dice.choice(dimensions): 0})[: dice.randint(1, 2)]
    asked = {
        "period": dice.choice(list(PERIODS)),
        "where": segment(dice, shop, [*dimensions, "did"], dice.randint(0, 2)),
        "model": dice.choice(MODELS),
    }
    assert_agrees(shop, metrics, by, conversion=dice.choice(STEPS), **asked)
    (rows, _), (whole, _) = answer(shop, parts, by, **asked), answer(shop, parts, **asked)
    assert {name: sum(row[name] for row in rows.values()) for name in parts} == whole[()]


@pytest.mark.parametrize("seed", range(QUESTIONS))
def test_cuts_and_segments_by_event_agree(shop, seed):
    dice, of_events = random.Random(seed), [name for name in OF_EVENT if name != "currency"]
    name = of_events[seed % len(of_events)]
    by = [name] * dice.randint(0, 1) + dice.sample([*TIMES, *OF_SESSION], dice.randint(0, 1))
    where = segment(dice, shop, of_events if name in by else [name], dice.randint(name not in by, 1))
    where += segment(dice, shop, [*OF_SESSION, "did"], dice.randint(0, 1))
    metrics = dice.sample([*BY_SESSION, *BY_EVENT], dice.randint(1, 5))
    more = {"model": dice.choice(MODELS), "conversion": dice.choice(STEPS)}
    assert_agrees(shop, metrics, by, dice.choice(list(PERIODS)), where, **more)


@pytest.mark.parametrize("model", MODELS)
def test_each_currency_has_its_own_money(shop, model):
    assert_agrees(shop, ["purchases", "revenue"], ["currency", "source"], model=model)
    assert_agrees(shop, ["purchases", "revenue"], ["date"], where=[Condition("currency", ["NOK"])], model=model)


def test_a_segment_that_names_no_currency_is_in_the_commonest_of_the_period(shop):
    orders = plain.metrics(shop.sessions, ["city", "source", "currency"], DAYS)
    kroner = {key[:2]: row["purchases"] for key, row in orders.items() if key[2] == "NOK"}
    city, source = next(
        key for key in sorted(kroner) if 0 < orders.get((*key, "EUR"), {}).get("purchases", 0) < kroner[key]
    )
    assert_agrees(shop, ["revenue"], where=[Condition("city", [city]), Condition("source", [source])])


def test_a_cut_by_currency_keeps_all_sessions_under_the_rate(shop):
    rows, _ = answer(shop, ["conversion_rate"], ["source", "currency"])
    whole, buyers = (plain.metrics(shop.sessions, by, DAYS) for by in (["source"], ["source", "currency"]))
    wanted = {
        key: {"conversion_rate": row["converting_sessions"] / whole[key[:1]]["sessions"]} for key, row in buyers.items()
    }
    assert figures(rows, ["conversion_rate"]) == pytest.approx(figures(wanted, ["conversion_rate"]), abs=1e-6)


@pytest.mark.parametrize("text", TEXTS)
def test_a_value_stays_text(shop, text):
    assert_agrees(shop, ["events"], ["city"], where=[Condition("city", [text]), Condition("term", [f"{text}*"], True)])


@pytest.mark.parametrize("seed", range(QUESTIONS // 2))
def test_funnels_agree(shop, seed):
    """With no session to start from, a funnel has no rows."""
    dice = random.Random(seed)
    steps, period = dice.choices(STEPS, k=dice.randint(1, 3)), dice.choice([period for period in PERIODS if period])
    where = segment(dice, shop, [*TIMES, *OF_SESSION, "page", "goal", "product", "did"], dice.randint(1, 2))
    found = shop.book.funnel(steps, period=period, where=as_where(where)).rows["Sessions"]
    wanted = plain.funnel(shop.sessions, steps, PERIODS[period], where)
    assert list(found) == (wanted if wanted[0] else []), (steps, period, where)
