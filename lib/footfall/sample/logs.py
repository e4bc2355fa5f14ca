"""Caddy's log of a made-up podcast host: weekly releases that decay, apps that fetch in ranges, and bots."""

import random
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from email.utils import format_datetime
from pathlib import Path
from zoneinfo import ZoneInfo

# Tenant, weekday of release, and share of the audience.
SHOWS = (("fjellprat", 4, 0.55), ("kodekaffe", 1, 0.3), ("night-train", 5, 0.15))
TITLES = (
    "Blåbær og bratte bakker", "What the map leaves out", "Дорога на север", "Questions from listeners",
    "Smörgås på toppen", "A week without a plan", "Mistakes we still make",
)  # fmt: skip
FIRST_WEEK = date(2026, 1, 5)
BY_HOUR = (3, 2, 2, 2, 2, 5, 12, 17, 15, 10, 8, 8, 9, 8, 8, 10, 13, 12, 9, 8, 8, 8, 7, 5)
APPS = (
    *["Podcasts/4025.110.3 CFNetwork/3826.500.131 Darwin/24.5.0"] * 6,
    *["Spotify/9.0.48 Android/34 (Pixel 8)"] * 3,
    *["Spotify/9.0.48 iOS/18.5 (iPhone16,1)"] * 3,
    *["AppleCoreMedia/1.0.0.22F76 (iPhone; U; CPU OS 18_5 like Mac OS X; nb_no)"] * 2,
    "Overcast/3.0 (+http://overcast.fm/; iOS podcast app)",
    "AntennaPod/3.8.0",
    "Pocket Casts",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:139.0) Gecko/20100101 Firefox/139.0",
    "Linux UPnP/1.0 Sonos/84.1-63110 (ZPS18)",
)
BOTS = ("curl/8.5.0", "Mozilla/5.0 (compatible; Googlebot/2.1)", "python-requests/2.32.3", "iTMS")
WATCH = "atc/1.0 watchOS/11.5 model/Watch7,1 hwp/t8310 build/22T572 (6; dt:308)"
# Addresses are drawn at random from these networks, so that the report has countries to show.
NETWORKS = (*["84.210"] * 5, *["88.89"] * 4, *["81.227"] * 3, *["87.49"] * 2, "85.76", "86.140", "84.140", "73.20")


def log_line(
    at: datetime,
    address: str,
    agent: str,
    path: str,
    size: int,
    start: int | None = None,
    length: int = 30_000_000,
    status: int = 200,
    method: str = "GET",
) -> str:
    """One line as Caddy writes it. With `start`, it answers a request for a range."""
    asked = told = ""
    if start is not None:
        status, span = 206, f"{start}-{start + size - 1}"
        asked, told = f',"Range":["bytes={span}"]', f',"Content-Range":["bytes {span}/{length}"]'
    return (
        f'{{"level":"info","ts":{at.timestamp():.6f},"logger":"http.log.access.log0","msg":"handled request",'
        f'"request":{{"remote_ip":"{address}","remote_port":"{40_000 + at.microsecond % 20_000}",'
        f'"client_ip":"{address}","proto":"HTTP/2.0","method":"{method}","host":"pod.example","uri":"{path}",'
        f'"headers":{{"Accept":["*/*"],"Accept-Encoding":["identity"],"User-Agent":["{agent}"]{asked}}},'
        '"tls":{"resumed":false,"version":772,"cipher_suite":4865,"proto":"h2","server_name":"pod.example"}},'
        f'"bytes_read":0,"user_id":"","duration":{size / 4e7:.6f},"size":{size},"status":{status},'
        '"resp_headers":{"Server":["Caddy"],"Content-Type":["audio/mpeg"],"Accept-Ranges":["bytes"],'
        f'"Content-Length":["{size if told else length}"]{told}}}}}\n'
    )


def _released(week: int, weekday: int) -> date:
    return FIRST_WEEK + timedelta(weeks=week, days=weekday)


def _length(week: int) -> int:
    return 960_000 * (25 + week * 7 % 20)


def day_of_logs(day: date, plays: int, seed: int = 1, zone: str = "UTC") -> list[str]:
    """A day's lines in order of time, about two and a half to a play."""
    draw, midnight = random.Random(f"{seed}/{day}"), datetime.combine(day, time(), ZoneInfo(zone))
    lines: list[str] = []
    for tenant, weekday, share in SHOWS:
        newest = (day - _released(0, weekday)).days // 7
        for week in range(max(newest - 11, 0), newest + 1):
            age = (day - _released(week, weekday)).days
            wanted = plays * share * (0.85 + week * 5 % 4 / 10) * 2.4 / (1 + age) ** 1.15
            for hour in draw.choices(range(24), BY_HOUR, k=round(wanted * draw.uniform(0.9, 1.1))):
                at = midnight + timedelta(hours=hour, seconds=3300 * draw.random())
                lines += _play(draw, at, draw.randrange(8 * plays), tenant, week)
    return sorted(lines)


def _play(draw: random.Random, at: datetime, listener: int, tenant: str, week: int) -> Iterator[str]:
    mixed = (listener + 1) * 0x9E3779B97F4A7C15 >> 20
    address = f"{NETWORKS[mixed % len(NETWORKS)]}.{mixed >> 8 & 255}.{1 + (mixed >> 16) % 254}"
    if listener % 7 == 0:
        address = f"2001:4640:{mixed & 0xFFFF:x}:{mixed >> 16 & 0xFFFF:x}::{draw.getrandbits(16):x}"
    agent, path, length = APPS[(mixed >> 24) % len(APPS)], f"/media/{tenant}/ep{week + 1:03}.mp3", _length(week)
    if draw.random() < 0.45:
        yield log_line(at, address, agent, f"/feeds/{tenant}.xml", 0, status=304)
    if (chance := draw.random()) < 0.1:
        yield log_line(at, address, draw.choice([*BOTS, WATCH]), path, length, length=length)
    elif chance < 0.13:
        yield log_line(at, address, agent, path, 0, length=length, method="HEAD")
    elif chance < 0.2:  # abandoned within seconds
        yield log_line(at, address, agent, path, draw.randrange(50_000, 700_000), length=length)
    elif chance < 0.65:
        yield log_line(at, address, agent, path, length, length=length)
    else:  # streamed: a probe, then overlapping ranges until the listener stops
        yield log_line(at, address, agent, path, 2, 0, length)
        for part in range(draw.choice((1, 1, 2, 3, 4, 4))):
            start = max(part * length // 4 - 65_536, 0)
            size = (part + 1) * length // 4 - start
            yield log_line(at + timedelta(seconds=1 + 70 * part), address, agent, path, size, start, length)


def write_feeds(folder: Path, last_day: date) -> None:
    for number, (tenant, weekday, _) in enumerate(SHOWS):
        items = (
            f"<item><title>{week + 1}. {TITLES[(week + 3 * number) % len(TITLES)]}</title>"
            f"<pubDate>{format_datetime(datetime.combine(_released(week, weekday), time(), UTC))}</pubDate>"
            f'<enclosure url="https://pod.example/media/{tenant}/ep{week + 1:03}.mp3" length="{_length(week)}"/>'
            f"<itunes:duration>{_length(week) // 16_000}</itunes:duration></item>\n"
            for week in range((last_day - _released(0, weekday)).days // 7 + 1)
        )
        (folder / f"{tenant}.xml").write_text(
            '<rss version="2.0" xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd">'
            f"<channel><title>{tenant.replace('-', ' ').title()}</title>\n{''.join(items)}</channel></rss>\n",
            encoding="utf-8",
        )
