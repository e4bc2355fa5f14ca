"""Hits of a made-up outdoor shop, with the rhythms and the faults of real traffic."""

import json
import random
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from footfall.warehouse.contract import COLUMNS

Hit = dict[str, Any]
SITE = "https://shop.example"
BY_HOUR = (3, 2, 1, 1, 1, 2, 4, 7, 9, 10, 11, 13, 13, 12, 11, 11, 12, 13, 15, 18, 20, 18, 12, 6)
BY_WEEKDAY = (1.08, 1.05, 1.0, 0.98, 0.88, 0.78, 0.96)
PRODUCTS = [
    ("wool-socks", "Ullsokker, 2 par", "Clothing", 19),
    ("rain-jacket", "Regnjakke Værøy", "Clothing", 149),
    ("head-torch", "Head torch 400", "Gear", 39),
    ("day-pack", "Day pack 28 l", "Packs", 89),
    ("thermos", "Термос «Тайга» 1 л", "Kitchen", 34),
    ("tent", "Tent Blåtind 2", "Camping", 329),
    ("stove", "Gas stove", "Kitchen", 59),
    ("sleeping-bag", "Sovepose Rondane", "Camping", 189),
    ("trail-shoes", "Trail shoes", "Clothing", 129),
    ("compass", "Compass", "Gear", 24),
]
PAGES = ("/", "/catalogue", "/search", "/guides/first-night-out", "/sale", "/delivery")
# Weight, source, referrer, UTM source, medium and campaign, landing page, and the chance of a cart add.
SOURCES = [
    (38, "organic", "https://search.example/", "", "", "", "", 0.10),
    (26, "direct", "", "", "", "", "/", 0.14),
    (13, "ad", "https://search.example/", "search", "cpc", "tents-2026", "/product/tent", 0.09),
    (9, "social", "https://social.example/", "social", "post", "tur-på-fjellet", "/guides/first-night-out", 0.05),
    (7, "referral", "https://hiking-club.example/", "", "", "", "", 0.12),
    (3, "email", "", "newsletter", "email", "weekly", "/sale", 0.20),
]
SALE = (0, "email", "", "newsletter", "email", "midsummer-sale", "/sale", 0.24)
DEVICES = [
    *[(2, "Safari", "iOS", "iPhone", 393, 852)] * 7,
    *[(2, "Chrome", "Android", "Pixel 8", 412, 915)] * 5,
    *[(1, "Chrome", "Windows", "", 1920, 1080)] * 3,
    (1, "Safari", "macOS", "", 1512, 982),
    (1, "Firefox", "Linux", "", 2560, 1440),
    (3, "Safari", "iOS", "iPad", 820, 1180),
]
PLACES = [*[("NO", "Oslo")] * 5, *[("NO", "Bergen")] * 2, ("NO", "Tromsø"), ("SE", "Malmö"), ("SE", "Umeå")]
PLACES += [("DK", "København"), ("FI", "Jyväskylä"), ("KZ", "Алматы")]
EMPTY: Hit = {
    name: [] if kind.startswith("Array") else 0 if "Int" in kind else "" for name, kind in COLUMNS.items()
} | {"CounterID": 1001, "Sign": 1, "EventType": "pageview", "ClientTimeZone": 120, "BrowserLanguage": "nb"}
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def write_hits(
    path: Path,
    day: date,
    visits: int,
    seed: int = 1,
    zone: str = "Europe/Oslo",
    sale: float = 0,
    rejects: float = 0.002,
    duplicates: float = 0.003,
) -> None:
    """A day's hits as JSON Lines, about four to a visit. `sale` adds that share of visits from a newsletter."""
    draw, local = random.Random(f"{seed}/{day}"), ZoneInfo(zone)
    usual = round(visits * BY_WEEKDAY[day.weekday()] * draw.uniform(0.95, 1.05))
    sources = draw.choices(SOURCES, [source[0] for source in SOURCES], k=usual) + [SALE] * round(sale * usual)
    draw.shuffle(sources)
    midnight = datetime.combine(day, time(), local).astimezone(UTC)
    hours = sorted(hour + draw.random() for hour in draw.choices(range(24), BY_HOUR, k=len(sources)))
    with path.open("w", encoding="utf-8") as file:
        for number, (source, hour) in enumerate(zip(sources, hours, strict=True)):
            at, visit = midnight + timedelta(hours=hour), _visit(draw, day, number, visits, source)
            referrer: object = source[2]
            for page, details in _steps(draw, source, f"{day:%y%m%d}-{number}"):
                if at.astimezone(local).date() != day:
                    break
                hit = visit | details | {"WatchID": draw.getrandbits(64), "URL": SITE + page, "Referer": referrer}
                hit |= {"EventDate": str(day), "UTCEventTime": f"{at.isoformat()[:19]}Z"}
                line = _spoilt(draw, hit) if draw.random() < rejects else _encode(hit)
                file.write(f"{line}\n" * (1 + (draw.random() < duplicates)))
                at, referrer = at + timedelta(seconds=min(2 + draw.lognormvariate(3.7, 1.2), 1790)), hit["URL"]


def _visit(draw: random.Random, day: date, number: int, visits: int, source: tuple[Any, ...]) -> Hit:
    """What a visit's hits share. Four in ten visitors come back, mostly from the last few days."""
    cohort = day.toordinal()
    if draw.random() < 0.4:
        cohort, number = cohort - int(draw.expovariate(0.25)), int(visits * draw.random() ** 1.3)
    visitor = (cohort << 32 | number) * 0x9E3779B97F4A7C15 % (1 << 64)
    category, browser, system, model, width, height = DEVICES[(visitor >> 20) % len(DEVICES)]
    country, city = PLACES[(visitor >> 40) % len(PLACES)]
    return (
        EMPTY
        | {
            "VisitID": draw.getrandbits(63),
            "ClientID": 0 if draw.random() < 0.005 else visitor,  # crawlers keep no cookie
            **dict(
                zip(
                    ("LastTrafficSource", "UTMSource", "UTMMedium", "UTMCampaign"),
                    source[1:2] + source[3:6],
                    strict=True,
                )
            ),
            "Browser": browser,
            "BrowserMajorVersion": 140 + visitor % 5,
            "OperatingSystem": system,
            "OperatingSystemRoot": system,
            "DeviceCategory": category,
            "MobilePhoneModel": model,
            "ScreenWidth": width,
            "ScreenHeight": height,
            "IPAddress": f"198.18.{visitor >> 8 & 255}.{visitor & 255}",
            "RegionCountry": country,
            "RegionCity": city,
        }
    )


def _steps(draw: random.Random, source: tuple[Any, ...], order: str) -> Iterator[tuple[str, Hit]]:
    page, appetite = source[6:]
    cart = []
    for _ in range(40):
        if not page:
            product = PRODUCTS[int(len(PRODUCTS) * draw.random() ** 1.7)]
            page = f"/product/{product[0]}" if draw.random() < 0.55 else PAGES[int(len(PAGES) * draw.random() ** 2)]
        product = next((product for product in PRODUCTS if page == f"/product/{product[0]}"), PRODUCTS[0])
        is_product = page.startswith("/product/")
        yield page, {"Title": f"{product[1] if is_product else page[1:].title() or 'Home'} | Fjellbua"}
        if is_product and draw.random() < appetite:
            cart.append(product)
            yield page, _items([product], "add") | {"EventType": "add_to_cart"}
        if draw.random() < 0.28:
            break
        page = ""
    for page, chance in (("/cart", 0.68), ("/checkout", 0.6), ("/thanks", 0.66)):
        if not cart or draw.random() > chance:
            return
        yield page, {"Title": f"{page[1:].title()} | Fjellbua"}
    revenue = round(sum(product[3] for product in cart) * draw.choice((1, 1, 0.9)) + 4.9, 2)
    paid = {"purchaseID": [order], "purchaseRevenue": [revenue], "purchaseCurrency": ["EUR"], "purchaseCoupon": [""]}
    yield page, _items(cart, "purchase") | paid | {"EventType": "purchase", "GoalsReached": [1]}


def _items(products: list[tuple[str, str, str, int]], action: str) -> Hit:
    columns = zip(
        ("productID", "productName", "productCategory", "productPrice"), zip(*products, strict=True), strict=True
    )
    return {name: list(values) for name, values in columns} | {
        "productQuantity": [1] * len(products),
        "productEventType": [action] * len(products),
        "ecommerce": _encode({action: {"products": [{"id": product[0]} for product in products]}}),
    }


def _spoilt(draw: random.Random, hit: Hit) -> str:
    faults: list[Hit] = [{"Debug": 1}, {"EventDate": "2026-02-30"}, {"ClientID": -1}, {"ScreenWidth": 70_000}]
    return _encode(hit)[:300] if draw.random() < 0.2 else _encode(hit | draw.choice(faults))
