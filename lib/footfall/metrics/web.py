"""The web's figures. The engine is imported only once a question is asked."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa

from footfall.metrics.partial_days import partial_days
from footfall.metrics.period import Period
from footfall.metrics.question import Coverage, Figures, Question
from footfall.metrics.segment import Segment
from footfall.metrics.web_definitions import DIMENSIONS, METRICS
from footfall.web.built import complete_through, read_built
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

__all__ = ["DIMENSIONS", "METRICS", "answer", "connected", "coverage", "funnel", "mart", "retention"]
EVERYONE = Segment()


def coverage(workspace: Workspace) -> Coverage:
    days, complete = marts.records_by_day(workspace, "hits"), complete_through(workspace)
    estimated = set(days) if workspace.settings.web.sample < 1 else set()
    hours = {day: mark.hours for day, mark in read_built(workspace).marks.items() if mark.hours}
    partial = partial_days(days, complete, lambda _: hours)
    return Coverage(days, {day for day in days if day > complete}, estimated, partial)


@contextmanager
def connected(workspace: Workspace) -> Iterator[None]:
    """The questions asked inside share one connection."""
    from footfall.metrics.web_store import opened

    with opened(workspace):
        yield


def answer(workspace: Workspace, question: Question) -> Figures:
    from footfall.metrics import web_answers, web_store

    with web_store.opened(workspace) as store:
        return web_answers.answer(store, question)


def mart(workspace: Workspace, name: str, period: Period, segment: Segment = EVERYONE) -> pa.Table:
    """A published mart's columns, for any period and segment."""
    from footfall.metrics import web_marts, web_store

    with web_store.opened(workspace) as store:
        return web_marts.asked(store, name, period, segment)


def funnel(workspace: Workspace, steps: Iterable[str] | None, period: Period, segment: Segment = EVERYONE) -> pa.Table:
    """The mart `funnel` with these steps, or with None those of the settings."""
    from footfall.metrics import web_marts, web_store

    with web_store.opened(workspace) as store:
        return web_marts.own_funnel(store, steps, period, segment)


def retention(workspace: Workspace, begins: str, returns: str, period: Period, segment: Segment = EVERYONE) -> pa.Table:
    """The mart `retention` for those who began in the period, with a session in the segment. '' is any step."""
    from footfall.metrics import web_marts, web_store

    with web_store.opened(workspace) as store:
        return web_marts.own_retention(store, begins, returns, period, segment)
