"""The check on what counting published: every line that was read is in it, and its tables agree."""

from datetime import date

import pyarrow.compute as pc

from footfall.core import clock
from footfall.core.errors import FootfallError, InputError
from footfall.core.frames import frame_of
from footfall.core.messages import counted
from footfall.podcast.imported import HISTORY
from footfall.podcast.outcomes import Outcome
from footfall.podcast.store import Store
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

DAYS = 7


def check_downloads(workspace: Workspace, reported: date) -> str:
    if not marts.has(workspace, "podcast_funnel"):
        raise InputError("There are no downloads to check yet. Count them with book.count_downloads().")
    with workspace.lock("podcast figures"):
        return f"{_check_lines(workspace)}\n{_check_episodes(workspace, reported)}"


def _check_lines(workspace: Workspace) -> str:
    """Lines are tallied as they are read, before any filter or window has seen them."""
    store = Store(workspace)
    state, sources = store.state, store.memory.sources
    read = sum(lines for lines, _ in state.tallies.values()) + sum(sources[number].given for number in state.unmarked)
    published = pc.sum(marts.read(workspace, "podcast_funnel")["lines"]).as_py() or 0
    # Format 1 kept no tallies, so of a log that it counted and that has since been cut up, only a part is tallied.
    untallied = sum(old.given for old in sources.values() if old.first_us == 1 and old.number not in state.unmarked)
    if not read <= published <= read + untallied:
        raise FootfallError(
            f"{counted(read, 'log line')} were read, but podcast_funnel gives an outcome for {published:,}. "
            f"{_remedy(workspace)}"
        )
    return f"{counted(published, 'log line')} read, each with one outcome"


def _check_episodes(workspace: Workspace, reported: date) -> str:
    known = sorted(marts.records_by_day(workspace, "podcast"))
    days = ([day for day in known if day <= reported] or known)[-DAYS:]
    keys = ["date", "tenant_id"]
    funnel, stats = (frame_of(marts.read_days(workspace, name, days)) for name in ("podcast_funnel", "episode_stats"))
    expected = funnel[funnel["outcome"] == Outcome.DOWNLOAD.label].groupby(keys)["lines"].sum()
    stored = stats[stats["client_name"] != HISTORY].groupby(keys)["unique_downloads"].sum()
    if len(wrong := expected.sub(stored, fill_value=0).loc[lambda difference: difference != 0]):
        day, tenant = key = wrong.index[0]
        raise FootfallError(
            f"On {day:%Y-%m-%d}, episode_stats has {counted(stored.get(key, 0), 'download')} for {tenant}, but the "
            f"lines' outcomes give {expected.get(key, 0):,}. {_remedy(workspace)}"
        )
    return f"{clock.name_days(days) or 'So far'}: {counted(stored.sum(), 'download')} both ways"


def _remedy(workspace: Workspace) -> str:
    return (
        f"Delete {workspace.marts / 'podcast_funnel'}, and the next run publishes every podcast table again. "
        "If this check still fails, run `footfall podcast --recount`."
    )
