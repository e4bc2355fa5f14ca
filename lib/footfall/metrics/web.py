"""The web's figures. The engine is imported only once a question is asked."""

from footfall.metrics.partial_days import partial_days
from footfall.metrics.question import Coverage, Figures, Question
from footfall.metrics.web_definitions import DIMENSIONS, METRICS
from footfall.web.built import complete_through, read_built
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

__all__ = ["DIMENSIONS", "METRICS", "answer", "coverage"]


def coverage(workspace: Workspace) -> Coverage:
    days, complete = marts.records_by_day(workspace, "hits"), complete_through(workspace)
    estimated = set(days) if workspace.settings.web.sample < 1 else set()
    hours = {day: mark.hours for day, mark in read_built(workspace).marks.items() if mark.hours}
    partial = partial_days(days, complete, hours)
    return Coverage(days, {day for day in days if day > complete}, estimated, partial)


def answer(workspace: Workspace, question: Question) -> Figures:
    from footfall.metrics import web_answers, web_store

    with web_store.opened(workspace) as store:
        return web_answers.answer(store, question)
