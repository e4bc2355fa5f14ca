"""A report for any period and segment: the inputs that know it, each with all its ready-made charts."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from footfall.core.errors import InputError
from footfall.metrics import ask
from footfall.report.editor import kind_named
from footfall.report.kinds import Kind
from footfall.report.scope import Scope
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

_TABLES = {"web": ("daily_traffic", "event_days"), "podcast": ("episode_stats",)}


def kinds_for(workspace: Workspace, scope: Scope, only: str | None = None) -> list[str]:
    """The kinds of page that have the scope's dimensions and values. If none has, the error says why."""
    if only not in (None, *_TABLES):
        raise InputError(f"`only` is 'web' or 'podcast', not {only!r}.")
    stored = [name for name, tables in _TABLES.items() if any(marts.has(workspace, table) for table in tables)]
    if not stored:
        raise InputError(f"{workspace.root} has no figures yet. Give `footfall run` some hits, events or logs.")
    kinds, refusals = [], []
    for subject in (name for name in stored if only in (None, name)):
        name = "show" if subject == "podcast" and scope.segment.only_value("tenant") is not None else subject
        try:
            with kind_named(name)(workspace) as pages:
                pages.check(scope)
            kinds.append(name)
        except InputError as refusal:
            # The refusal to show is that of a subject which knows the segment's dimensions.
            is_known = {*scope.segment.dimensions} <= {*ask.subject_named(subject).DIMENSIONS}
            refusals.insert(0 if is_known else len(refusals), refusal)
    if refusals and not kinds:
        raise refusals[0]
    return kinds


@contextmanager
def opened(workspace: Workspace, scope: Scope, only: str | None = None) -> Iterator[list[Kind]]:
    with ExitStack() as stack:
        yield [stack.enter_context(kind_named(name)(workspace)) for name in kinds_for(workspace, scope, only)]
