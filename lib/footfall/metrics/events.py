"""What the event files cover."""

from footfall.metrics.partial_days import last_ended, partial_days, published_hours
from footfall.metrics.question import Coverage
from footfall.workspace import marts
from footfall.workspace.folder import Workspace


def coverage(workspace: Workspace) -> Coverage:
    days, ended = marts.records_by_day(workspace, "events"), last_ended(workspace, "events")
    partial = partial_days(days, ended, lambda some: published_hours(workspace, "event_hours", "events", some))
    return Coverage(days, provisional={day for day in days if day > ended}, partial=partial)
