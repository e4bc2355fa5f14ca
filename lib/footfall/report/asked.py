"""A report for any period and segment: the inputs that know it, each with all its ready-made charts."""

from footfall.core.clock import name_days
from footfall.core.errors import InputError, nearest
from footfall.core.messages import say
from footfall.metrics import ask
from footfall.metrics.question import CALENDAR
from footfall.report.charts import Chart
from footfall.report.editor import kind_named
from footfall.report.scope import Scope
from footfall.report.topics import Layout, Section
from footfall.web.built import out_of_date
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

_TABLES = {"web": ("daily_traffic", "event_days"), "podcast": ("episode_stats",)}


def kinds_for(workspace: Workspace, scope: Scope, only: str | None = None, needs_data: bool = True) -> list[str]:
    """The kinds of page that have the scope's dimensions and values. If none has, the error says why."""
    if only not in (None, *_TABLES):
        raise InputError(f"`only` is 'web' or 'podcast', not {only!r}.")
    if dated := set(CALENDAR).intersection(scope.segment.dimensions):
        raise InputError(f"A report compares periods, so give the {min(dated)} as its period, and not in the segment.")
    stored = [name for name, tables in _TABLES.items() if any(marts.has(workspace, table) for table in tables)]
    if not stored and needs_data:
        raise InputError(f"{workspace.root} has no figures yet. Give `footfall run` some hits, events or logs.")
    kinds, refusals = [], dict[str, InputError]()
    for subject in (name for name in stored if only in (None, name)):
        name = "show" if subject == "podcast" and scope.segment.only_value("tenant") is not None else subject
        try:
            with kind_named(name)(workspace) as pages:
                pages.check(scope)
            kinds.append(name)
        except InputError as refusal:
            refusals[subject] = refusal
    if refusals and not kinds:
        # The refusal to show is that of a subject which knows the segment's dimensions.
        knowing = (name for name in refusals if {*scope.segment.dimensions} <= {*ask.subject_named(name).DIMENSIONS})
        raise refusals[next(knowing, next(iter(refusals)))]
    if needs_data:
        _require_data(workspace, scope, kinds)
    return kinds


def _require_data(workspace: Workspace, scope: Scope, kinds: list[str]) -> None:
    """A period with no data at all has no figures, and not figures of zero."""
    days = {day for name in kinds for records in kind_named(name)(workspace).records().values() for day in records}
    if not any(day in scope.period for day in days):
        raise InputError(f"There is no data for {scope.period}. There is some for {name_days(list(days)) or 'no day'}.")


def headlines_of(workspace: Workspace, scope: Scope, only: str | None) -> list[Section]:
    sections: list[Section] = []
    for name in kinds_for(workspace, scope, only, needs_data=len(scope.period) > 1):
        with kind_named(name)(workspace) as pages:
            sections += map(Layout(pages.HEADLINES).section_of, pages.topics(scope))
    return sections


def charts_of(workspace: Workspace, scope: Scope, only: str | None, name: str | None = None) -> dict[str, Chart]:
    """All that have something to show, or just the one named."""
    charts: dict[str, Chart] = {}
    kinds = list(map(kind_named, kinds_for(workspace, scope, only, needs_data=len(scope.period) > 1)))
    for kind in kinds:
        for note in out_of_date(workspace) if kind.subject == "web" else ():
            say(note)
        with kind(workspace) as pages:
            layout = Layout(charts={name: None}) if name else kind.full_layout()
            for topic in pages.topics(scope):
                charts |= layout.charts_of(topic)
    if name and not charts:
        known = [other for kind in kinds for other in kind.full_layout().charts]
        hint = "It has nothing to show there." if name in known else nearest(name, known)
        raise InputError(f"The report of {scope.period} has no chart {name!r}. {hint}")
    return charts
