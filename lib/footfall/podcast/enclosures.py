"""Match the feeds' enclosures to the files that are really served.

Measuring services, a CDN's host or a bucket's name may stand before the path that the server sees, so every ending of
an enclosure's URL is tried.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from footfall.podcast.feeds import Enclosure, Feed, Item
from footfall.podcast.layout import DEFAULT_TENANT, Layout, host_name, resolved
from footfall.podcast.rows import SEPARATOR, join

_HOSTS_TO_TRY = 10  # each is tried with every enclosure
# S3's log names the bucket, which a URL has before Amazon's host or after it.
_BUCKET = r"/([\w.-]+)\.s3[\w.-]*\.amazonaws\.com/|/s3[\w.-]*\.amazonaws\.com/([^/]+)/"


class Match(NamedTuple):
    feed: Feed
    item: Item
    enclosure: Enclosure
    file: str
    skipped: tuple[str, ...]  # the folders between the URL's last host and the path that is served
    is_guess: bool  # the URL does not name the host that served it

    @property
    def tenant(self) -> str:
        return self.file.partition(SEPARATOR)[0]


def match_files(
    feeds: list[Feed], layout: Layout, served: Collection[str], logged_tenants: set[str], matched_before: set[str]
) -> dict[str, list[Match]]:
    """By file, in the order in which each item named its files. A file's first match is its earliest release."""
    tenants = logged_tenants - {DEFAULT_TENANT}
    hosts = set(filter(_is_host, tenants)) or tenants  # the name of a bucket, or of a container, has no dot
    direct = [list(_matches(feed, layout, served, ())) for feed in feeds]
    named = [{match.tenant for match in matches} & hosts for matches in direct]
    unnamed = hosts.difference(*named)
    if len(unnamed) > _HOSTS_TO_TRY:
        unnamed &= matched_before
    claims: dict[str, list[Match]] = defaultdict(list)
    for feed, matches, own in zip(feeds, direct, named, strict=True):
        guesses = list(_matches(feed, layout, served, own or unnamed)) if own or unnamed else []
        for match in [*matches, *(guesses if own else _of_one_host(guesses, unnamed, matched_before))]:
            claims[match.file].append(match)
    return {file: best for file, rivals in claims.items() if (best := _best(rivals))}


def _of_one_host(guesses: list[Match], unnamed: set[str], matched_before: set[str]) -> list[Match]:
    """Behind a CDN, the log has a host that the feed never names. If several fit, all but one could be another show's.

    A stray request under a second host must not take the feed from the host that has had it.
    """
    fitting = {match.tenant for match in guesses} & unnamed
    chosen = fitting & matched_before or fitting
    return [match for match in guesses if chosen == {match.tenant}]


def _best(rivals: list[Match]) -> list[Match]:
    """Several may be right: a file that is released again, or an episode in two formats."""
    first = min(rivals, key=lambda match: (len(match.skipped), match.is_guess, match.item.released_us or math.inf))
    ties = [
        match
        for match in rivals
        if match.item is first.item or (len(match.skipped), match.is_guess) == (len(first.skipped), first.is_guess)
    ]
    # /a/one.mp3 and /b/one.mp3 have the same right to /one.mp3, so neither gets it.
    return [first, *ties] if all(match.skipped == first.skipped or match.item is first.item for match in ties) else []


def _matches(feed: Feed, layout: Layout, served: Collection[str], other_hosts: Collection[str]) -> Iterator[Match]:
    for item in feed.items:
        for enclosure in item.enclosures:
            tenants = set()
            for url in dict.fromkeys([enclosure.url, enclosure.url.replace("+", " ")]):  # S3 reads a plus as a space
                for (tenant, episode), skipped in _readings(url, layout, other_hosts):
                    if join(tenant, episode) in served and tenant not in tenants:
                        tenants.add(tenant)
                        yield Match(feed, item, enclosure, join(tenant, episode), skipped, bool(other_hosts))


def _readings(
    url: str, layout: Layout, other_hosts: Collection[str]
) -> Iterator[tuple[tuple[str, str], tuple[str, ...]]]:
    """Each file that the URL could be, with the folders that this skips. The longest path comes first."""
    segments = resolved(url.partition("://")[2] or url).split("/")
    buckets = map("".join, re.findall(_BUCKET, "/".join(segments)))
    hosts, skipped = ["", *buckets, *other_hosts], tuple[str, ...]()
    for place, segment in enumerate(segments[:-1]):
        if (place == 1 and "://" in url) or _is_host(segment):
            hosts, skipped = [*hosts, segment], ()
        elif segment:
            skipped += (segment,)
        path = "/" + "/".join(segments[place + 1 :]).replace("%", "%25")  # the layout decodes it again
        for file in filter(None, (layout.file_of(host, path) for host in hosts)):
            yield file, skipped
        # Under /media/ the path has named its tenant, and a shorter one would be another show's.
        if path.startswith("/media/") and (layout.file_of("", path) or [DEFAULT_TENANT])[0] != DEFAULT_TENANT:
            return


def _is_host(name: str) -> bool:
    return "." in host_name(name)
