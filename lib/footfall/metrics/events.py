"""What the event files cover."""

from collections import defaultdict
from datetime import date

from footfall.metrics.partial_days import last_ended, partial_days
from footfall.metrics.question import Coverage
from footfall.workspace import marts
from footfall.workspace.folder import Workspace


def coverage(workspace: Workspace) -> Coverage:
    days, ended = marts.records_by_day(workspace, "events"), last_ended(workspace, "events")
    hours: dict[date, list[int]] = defaultdict(lambda: [0] * 24)
    for row in marts.rows_of(workspace, "event_hours"):
        hours[row["date"]][row["hour"]] = row["events"]
    return Coverage(days, provisional={day for day in days if day > ended}, partial=partial_days(days, ended, hours))
