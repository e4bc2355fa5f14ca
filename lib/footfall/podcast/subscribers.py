"""Stated subscribers as facts, and as a table. Unlike other facts they are not added up: the largest holds."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from footfall.core import engine
from footfall.podcast.facts import facts_of
from footfall.podcast.feed_fetches import Feed, digest, digested
from footfall.workspace.settings import Podcast

# A path made of these alone is the site's main feed, and not that of a blog or of another show.
_PLAIN_SEGMENTS = {digest(name) for name in ("feed", "feeds", "rss", "atom", "index", "podcast", "podcasts", "media")}


def stated_facts(stated: dict[tuple[int, Feed], int]) -> pa.Table:
    feeds = [feed for _, feed in stated]
    return facts_of(
        day=[day for day, _ in stated],
        subject=[feed.path for feed in feeds],
        measure="subscribers",
        label=[feed.id for feed in feeds],
        amount=list(stated.values()),
        is_live=False,
        client_name=[feed.aggregator for feed in feeds],
    )


def own_feeds(settings: Podcast) -> list[str]:
    """Those that the user has named by URL, as digests."""
    urls = (feed for feed in settings.feeds if isinstance(feed, str))
    return sorted(digested(re.split("[/?]", url)[2].rpartition("@")[2], url) for url in urls)


def table(facts: pa.Table, tenants: list[str], own: list[str]) -> pa.Table:
    """A feed's tenant is found only now, since a feed may be fetched before any episode is."""
    stated = facts.filter(pc.equal(facts["measure"], "subscribers"))
    digests = [digest(tenant) for tenant in tenants]
    by_digest = {name: tenant for name, tenant in zip(digests, tenants, strict=True) if digests.count(name) == 1}

    def owner(feed: str) -> str | None:
        """The tenant that the path names last, as in /NAME/feed. A main feed is its host's, or a sole tenant's."""
        host, _, path = feed.rpartition("@")
        segments = [segment for segment in path.split("/") if segment]
        telling = [segment for segment in segments if segment not in _PLAIN_SEGMENTS]
        if named := [by_digest[segment] for segment in telling or segments if segment in by_digest]:
            return named[-1]
        # Where the user has named the site's feed, any other is the blog's.
        has_own = any(host in ("", digest(""), one.partition("@")[0]) for one in own)
        if (telling or has_own) and not any(one.endswith(f"@{path}") for one in own):
            return None
        if host in by_digest or len(tenants) != 1:
            return by_digest.get(host)
        is_another_sites = host not in ("", digest("")) and "." in tenants[0] and feed not in own
        return None if is_another_sites else tenants[0]

    feeds = stated["subject"].combine_chunks().dictionary_encode()
    owners = pa.array(map(owner, feeds.dictionary.to_pylist()), pa.string())
    stated = stated.append_column("owner", owners.take(feeds.indices))
    return engine.evaluate(engine.sql("podcast/subscribers"), stated)
