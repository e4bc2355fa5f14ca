"""What a run tells the operator about lines that it could not count, or may have filed under the wrong tenant."""

import re
from collections.abc import Iterable

from footfall.core.messages import counted
from footfall.formats.catalogue import Format
from footfall.podcast.caveats import Totals
from footfall.podcast.clues import Clues
from footfall.podcast.layout import AUDIO, DEFAULT_TENANT, resolved
from footfall.podcast.outcomes import Outcome
from footfall.podcast.rows import SEPARATOR, Labels
from footfall.workspace.settings import AUTO, Podcast

REDIRECTS = (301, 302, 303, 307, 308)
# Addresses however they are spelt, e-mail addresses, and what may be a private feed's secret.
_PERSONAL = r"(?i)\d{1,3}(?:[._-]\d{1,3}){3}|[^/]*(?:@|%|:[^/]*:)[^/]*|(?=[\w-]*\d)[a-z0-9_-]{20,}"
_TO_MOVE = f"set `podcast.media_path: {AUTO}` and run `footfall podcast --recount`"
_REMEDIES = {
    Outcome.NOT_MEDIA: f"An episode's name ends in {', '.join(AUDIO)}. For other files, set `podcast.media_path`, or "
    "name videos in `podcast.feeds`. If another server or a CDN serves the audio, count its log.",
    Outcome.METHOD_OR_STATUS: "Only a GET answered with 200 or 206 counts. If another server sends the files, "
    "count its log.",
    Outcome.PROBE: "Two bytes or fewer were served. If another server sends the files, count its log.",
    Outcome.WATCH_COPY: "An Apple Watch's copy of a phone's download never counts.",
    Outcome.BOT: "curl, wget and scripts count as bots, as do requests with no agent and those in "
    "`podcast.blocked_agents`. Try a podcast app. If a CDN fetches for your listeners, count its log.",
    Outcome.BLOCKED_ADDRESS: "They come from networks in `podcast.block_lists`. A proxy's belong in `podcast.proxies`.",
    Outcome.BELOW_THRESHOLD: "Less than a minute of audio was served. `podcast.feeds` or `podcast.media` gives the "
    "real bitrate, and `podcast.threshold: none` counts any amount.",
}


def advice(sums: Totals, clues: Clues, labels: Labels, chosen: Podcast, media_path: str) -> list[str]:
    """`chosen` is what the user set, and `media_path` what the workspace counts with."""
    notes, has_downloads = [], sums["funnel", Outcome.DOWNLOAD.label] > 0
    is_kept = "media_path" not in chosen.model_fields_set
    if clues.passed_over and (is_kept or not has_downloads):
        notes.append(
            f"Passed over as not media: {counted(clues.passed_over, 'request')} for audio, such as "
            f"{_shown(clues.passed_over_path)}. This workspace counts only paths that match {media_path}. To count "
            f"audio on any path, {_TO_MOVE}." + " To leave it out, set `podcast.media_path` to that pattern." * is_kept
        )
    if not has_downloads:
        notes += _why_nothing(sums, clues, media_path)
    shared = {labels.texts[tenant]: sorted(hosts) for tenant, hosts in clues.hosts.items() if len(hosts) > 1}
    if shared and "tenant_from" not in chosen.model_fields_set:
        tenant = min(shared)
        notes.append(
            f"The files of the tenant {_shown(tenant)!r} are served under {len(shared[tenant])} hosts, such as "
            f"{' and '.join(shared[tenant][:2])}, and count together. To part them, set `podcast.tenant_from: host` "
            "and run `footfall podcast --recount`. If they belong together, set it to `path`."
        )
    return notes


def host_advice(tenants: list[str], served: Iterable[str], chosen: Podcast) -> list[str]:
    """One show may be served under two hosts, or its older lines may have none."""
    hosts = {tenant for tenant in tenants if "." in tenant}
    if not hosts or "tenant_from" in chosen.model_fields_set:
        return []
    by_episode: dict[str, list[str]] = {}
    for tenant, episode in sorted(file.split(SEPARATOR) for file in served):
        if tenant in hosts:
            by_episode.setdefault(episode, []).append(tenant)
    if sharing := next((some for some in by_episode.values() if len(some) > 1), None):
        found = f"The same paths are served under {' and '.join(map(_shown, sharing[:2]))}, which count as two tenants."
    elif len(tenants) == 2 and DEFAULT_TENANT in tenants:
        found = f"Lines with no host count as the tenant {DEFAULT_TENANT!r}, and the others as {_shown(min(hosts))!r}."
    else:
        return []
    remedy = "If that is one show, set `podcast.tenant_from: path_only` and run `footfall podcast --recount`."
    return [f"{found} {remedy} If not, set it to `path`."]


def header_advice(header: str, formats: Iterable[Format]) -> list[str]:
    """Only a log that names its headers lets one be chosen."""
    return [
        f"`podcast.forwarded_header` cannot pick {header} from {format.title}, which does not name its headers. "
        f"Have the server log {header} in the place of X-Forwarded-For, or as the client's address."
        for format in formats
        if "$forwarded" not in format.text and header.lower() != "x-forwarded-for"
    ]


def _why_nothing(sums: Totals, clues: Clues, media_path: str) -> list[str]:
    """Of the filter that took the most lines, and of the last that any line reached."""
    took = {outcome: sums["funnel", outcome.label] for outcome in _REMEDIES if outcome in clues.examples}
    # Every site serves other files, which says nothing once episodes are served or redirected.
    is_redirecting = any(clues.statuses[status] for status in REDIRECTS)
    if max(took, default=0) > Outcome.METHOD_OR_STATUS or is_redirecting or clues.passed_over:
        took.pop(Outcome.NOT_MEDIA, None)
    notes = []
    for outcome in sorted({max(took, key=took.__getitem__), max(took)}) if took else ():
        example, remedy = clues.examples[outcome], _REMEDIES[outcome]
        if outcome == Outcome.NOT_MEDIA and media_path != AUTO:
            remedy = f"This workspace counts only paths that match `podcast.media_path`, which is {media_path}."
        if outcome == Outcome.METHOD_OR_STATUS and is_redirecting:
            remedy = "This server only redirects. Count the log of the server, CDN or bucket that it redirects to."
        notes.append(
            f"An example of “{outcome.label}” is {_shown(example.path)}, answered with {example.status}. {remedy}"
        )
    return notes


def _shown(path: str) -> str:
    """A client wrote it, and it may end up in a terminal or a saved notebook."""
    plain = resolved(path) if "/" in path else path
    masked = re.sub(_PERSONAL, "…", plain[:500])[:120]
    return "".join(filter(str.isprintable, masked)) or "an unreadable path"
