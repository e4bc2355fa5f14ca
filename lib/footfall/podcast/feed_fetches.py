"""What aggregators state in their agent when they fetch a feed: `Overcast/1.0 (123 subscribers; feed-id=456789)`.

A private feed has a secret in its path, and some feed ids spell that path. So both are kept only as digests.
"""

import hashlib
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from footfall.inputs.marks import Ints
from footfall.podcast.agents import Rules
from footfall.podcast.layout import site_name

_STATED = r"(?ai)(?:^|[\s(;,])(\d{1,3}(?:,\d{3}){1,2}|\d{1,9}) subscribers?\b"
_FEED_ID = r"(?i)\bfeed-?id[=:] ?([^;)\s]+)"
_SITE = r"(?i)\b[a-z][a-z-]*\.[a-z]{2,}\b"


class Feed(NamedTuple):
    """A feed as one aggregator knows it."""

    aggregator: str
    id: str  # a digest
    path: str  # with its host, as `digested` gives them


_FETCH = pa.schema({**dict.fromkeys(Feed._fields, pa.string()), "subscribers": pa.int64()})


def digest(name: str) -> str:
    return hashlib.sha256(name.casefold().encode()).hexdigest()[:16]


def digested(host: str, url: str) -> str:
    """The digests of a host and of a path's segments, as `host@one/two`. A query and an extension are left out."""
    segments = re.sub(r"(?i)\.(xml|rss|atom|json|php)$", "", _path_of(url)).split("/")
    return f"{digest(site_name(host))}@" + "/".join(map(digest, filter(None, segments)))


def _path_of(url: str) -> str:
    return posixpath.normpath("/" + unquote(re.sub(r"^\w+://[^/]*|\?.*", "", url)).lstrip("/"))


def states_subscribers(agent: str) -> bool:
    return bool(re.search(_STATED, agent))


def described(fields: pa.Table, lines: Ints, rules: Rules) -> pa.Table:
    """For each of the `lines`, whose agents state subscribers: a `Feed`, its `subscribers`, and the `line`."""
    keys = ["agent", "host", "path"]
    asked = fields.select(keys).take(lines).append_column("line", pa.array(lines))
    distinct = asked.group_by(keys, use_threads=False).aggregate([("line", "list")])
    rows = [_statement(**request, rules=rules) for request in distinct.select(keys).to_pylist()]
    lists = distinct["line_list"].combine_chunks()
    fetches = pa.Table.from_pylist(rows, _FETCH).take(pc.list_parent_indices(lists))
    return fetches.append_column("line", lists.flatten())


def _statement(agent: str, host: str, path: str, rules: Rules) -> dict[str, str | int]:
    known = rules.classify(agent)
    # Many that no list knows begin with `Mozilla`, and differ only in the site that they name.
    who = [known.token, *re.findall(_SITE, agent)[:1]] if known.token else [known.client]
    feed_id = re.findall(_FEED_ID, agent)[:1] or [_path_of(path)]
    # Feed readers also say that they are like a browser, or like Google's bot, and the lists go by that.
    is_likeness = known.is_browser or who[0].split()[0].casefold() not in agent.casefold()
    name = next(iter(re.findall(r"^[A-Za-z]{3,40}", agent) if is_likeness else ()), who[0])
    feed = Feed(name, digest(" ".join(who + feed_id)), digested(host, path))
    return feed._asdict() | {"subscribers": int(re.findall(_STATED, agent)[0].replace(",", ""))}


def statements(fetches: pa.Table, days: Ints) -> Iterator[tuple[int, Feed, int]]:
    """Each day's largest number for each feed."""
    by_day = fetches.append_column("day", pa.array(days)).group_by(["day", *Feed._fields], use_threads=False)
    for row in by_day.aggregate([("subscribers", "max")]).to_pylist():
        yield row["day"], Feed(row["aggregator"], row["id"], row["path"]), row["subscribers_max"]
