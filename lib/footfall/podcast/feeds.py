"""Read feeds, from files or URLs, and remember every episode that each has named.

The URL of a private feed is its password, so it is never stored or shown. Its host stands for it.
"""

import calendar
import hashlib
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from footfall.core import clock
from footfall.core.errors import FootfallError, InputError
from footfall.core.messages import counted, say
from footfall.core.state import read_state, write_state
from footfall.inputs import files
from footfall.workspace.folder import Workspace

FEED_LIMIT_BYTES = 50 << 20
_REMEDY = "Restore it from a backup. Or delete it, which forgets what the feeds no longer say."
_SURE_ZONE = r"(?i)\d:\d\d[\d:.]* ?(?:Z|UTC?|GMT|[ECMP][SD]T|(?:GMT)?[+-]\d\d:?\d\d)(?: \(.*)?$"
_DAY = r"\d{4}-\d\d-\d\d|\b\d\d? [A-Za-z]{3,9} \d{4}"


@dataclass(frozen=True)
class Enclosure:
    """Feeds often carry a made-up length, so a number that is implausible is 0."""

    url: str  # without its query
    length: int
    minute_bytes: int


@dataclass(frozen=True)
class Item:
    guid: str
    title: str
    released_us: int  # the earliest that was ever stated, or 0
    enclosures: list[Enclosure]  # all that it has ever named, oldest first


@dataclass(frozen=True)
class Feed:
    name: str  # safe to show
    title: str = ""
    digest: str = ""  # of the copy that was read last
    etag: str = ""
    items: list[Item] = field(default_factory=list)


def read_feeds(workspace: Workspace) -> list[Feed]:
    sources, memory = workspace.settings.podcast.feeds, workspace.podcast / "feeds.json"
    if not sources:
        return []
    paths = files.find(
        [source for source in sources if isinstance(source, Path)], lambda path: path.suffix.lower() in (".xml", ".rss")
    )
    named: list[str | Path] = [*paths, *(source for source in sources if isinstance(source, str))]
    # Without the workspace's own path, since it may be moved.
    by_key = {_digest(str(source).removeprefix(str(workspace.root)).encode()): source for source in named}
    known = {key: _restored(stored) for key, stored in read_state(memory, _REMEDY).items()}
    feeds, zone = {}, workspace.zone
    for key, source in by_key.items():
        old = known.get(key)
        new = _from_file(source, old, zone) if isinstance(source, Path) else _from_url(source, old, zone)
        # A show whose feed has moved, or has a new password, is known by its title.
        moved = (feed for other, feed in known.items() if other not in by_key and feed.title == new.title != "")
        earlier = old or next(moved, None)
        feeds[key] = _merged(earlier, new) if earlier and new is not earlier else new
    if known | feeds != known:
        write_state(memory, {key: asdict(feed) for key, feed in (known | feeds).items()})
    return list(feeds.values())


def _restored(stored: dict[str, Any]) -> Feed:
    items = [
        Item(**item | {"enclosures": [Enclosure(**one) for one in item["enclosures"]]}) for item in stored["items"]
    ]
    return replace(Feed(**stored), items=items)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _from_file(path: Path, old: Feed | None, zone: str) -> Feed:
    if path.stat().st_size > FEED_LIMIT_BYTES:
        raise InputError(f"The feed {path} is over 50 MB.")
    return _parsed(str(path), path.read_bytes(), old, zone)


def _from_url(url: str, old: Feed | None, zone: str) -> Feed:
    from footfall.podcast.fetch import download

    host = re.match(r"\w+://(?:[^?#]*@)?([\w.-]*)", url)
    name = f"at {host[1] if host else 'an unknown host'}"
    try:
        content, etag = download(url, FEED_LIMIT_BYTES, old.etag if old else "")
        return old if old and content is None else replace(_parsed(name, content or b"", old, zone), etag=etag)
    except FootfallError as error:
        if not old:
            # Counting on would fix these days' figures with the wrong threshold.
            raise FootfallError(
                f"Could not fetch the feed {name}, and there is no earlier copy. {error}\n"
                "Nothing was counted. Run again when it answers, or change `podcast.feeds`."
            ) from None
        say(f"Could not fetch the feed {name}, so its last copy is used. {error}")
        return old


def _parsed(name: str, content: bytes, old: Feed | None, zone: str) -> Feed:
    if old and old.digest == _digest(content):
        return old if old.name == name else replace(old, name=name)
    import feedparser

    # As a stream, since feedparser would take plain bytes for the name of a file.
    parsed = feedparser.parse(io.BytesIO(content), sanitize_html=False, resolve_relative_uris=False)
    if not parsed.get("version") or (parsed.bozo and not parsed.entries):
        cause = parsed.get("bozo_exception", "it has no channel")
        raise InputError(f"The feed {name} is not an RSS or Atom feed: {cause}.")
    uses, items = Counter(entry.get("id") for entry in parsed.entries), {}
    unread = []
    for entry in parsed.entries:
        seconds = _seconds(entry.get("itunes_duration", ""))
        if enclosures := [_enclosure(one, seconds) for one in entry.get("enclosures", []) if one.get("href")]:
            # A GUID that was pasted into several items tells none of them apart.
            guid = entry["id"] if entry.get("id") and uses[entry["id"]] == 1 else enclosures[0].url
            if not (released_us := _released_us(entry, zone)) and entry.get("published", "").strip():
                unread.append(entry["published"])
            items[guid] = Item(guid, " ".join(entry.get("title", "").split()), released_us, enclosures)
    if unread:
        say(f"The feed {name} gives no day of release for {counted(len(unread), 'episode')}, as in {unread[0][:60]!r}.")
    return Feed(name, " ".join(parsed.feed.get("title", "").split()), _digest(content), items=list(items.values()))


def _released_us(entry: Any, zone: str) -> int:
    """With no time, or no zone that is sure, the day is as written: feedparser would take such a date for UTC."""
    text, instant = entry.get("published", "").strip(), entry.get("published_parsed")
    if instant and re.search(_SURE_ZONE, text):
        return max(calendar.timegm(instant), 0) * 1_000_000
    with suppress(InputError):
        if (written := re.search(_DAY, text)) and (day := clock.as_day(written[0])):
            return max(clock.start_of(day, zone), 0)
    return max(clock.start_of(date(*instant[:3]), zone), 0) if instant else 0


def _enclosure(stated: dict[str, str], seconds: float) -> Enclosure:
    length = int(text) if re.fullmatch(r"[0-9]{1,12}", text := stated.get("length", "").strip()) else 0
    minute = round(60 * length / seconds) if seconds else 0
    is_plausible = 60_000 <= minute <= 200_000_000 if seconds else length >= 60_000
    url = re.split("[?#]", stated["href"].strip())[0]
    return Enclosure(url, length, minute) if is_plausible else Enclosure(url, 0, 0)


def _seconds(duration: str) -> float:
    if not re.fullmatch(r"\d+(:\d+){0,2}(\.\d+)?", duration := duration.strip()):
        return 0
    return sum(float(part) * 60**place for place, part in enumerate(reversed(duration.split(":"))))


def _merged(old: Feed, new: Feed) -> Feed:
    """Items and files that have left the feed stay, but a file belongs to the item that named it last."""
    owners = {enclosure.url: item.guid for item in new.items for enclosure in item.enclosures}
    items = {
        item.guid: replace(
            item, enclosures=[one for one in item.enclosures if owners.get(one.url, item.guid) == item.guid]
        )
        for item in old.items
    }
    for item in new.items:
        earlier = items.get(item.guid, item)
        items[item.guid] = replace(
            item,
            released_us=min(filter(None, (earlier.released_us, item.released_us)), default=0),
            enclosures=list({one.url: one for one in (*earlier.enclosures, *item.enclosures)}.values()),
        )
    return replace(new, items=[item for item in items.values() if item.enclosures])
