"""The rules as plain loops. They share no code with the library."""

import hashlib
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DAY_US = 86_400_000_000


def day_of(at_us, zone):
    return (EPOCH + timedelta(microseconds=at_us)).astimezone(ZoneInfo(zone)).date()


def session_ids(rows, gap_us=1_800_000_000, zone="UTC", split=()):
    """For rows of visitor, epoch microseconds and campaign."""
    instants = defaultdict(lambda: defaultdict(set))
    for visitor, at, campaign in rows:
        if visitor not in (None, "") and at is not None:
            instants[visitor][at].add(campaign or "")
    ids = {}
    for visitor, campaigns in instants.items():
        previous, current = None, ""
        for at in sorted(campaigns):
            campaign = max(campaigns[at])
            if (
                previous is None
                or at - previous > gap_us
                or ("midnight" in split and day_of(at, zone) != day_of(previous, zone))
                or ("campaign" in split and campaign not in ("", current))
            ):
                start, current = at, campaign
            previous = at
            ids[visitor, at] = hashlib.sha256(f"{visitor}|{start}".encode()).hexdigest()
    return [ids.get((visitor, at)) for visitor, at, _ in rows]


def downloads(requests, is_rolling=True, zone="UTC", unit=100_000):
    """By day and episode, for requests of time, listener, episode, first byte and size. Ranges are whole `unit`s."""
    windows, latest = [], {}
    for at, listener, episode, start, size in sorted(requests):
        window = latest.get((listener, episode))
        if not window or (at >= window[0] + DAY_US if is_rolling else day_of(at, zone) != day_of(window[0], zone)):
            window = latest[listener, episode] = (at, episode, set())
            windows.append(window)
        window[2].update(range(start, start + size, unit))
    return Counter((day_of(at, zone), episode) for at, episode, served in windows if len(served) * unit >= 960_000)
