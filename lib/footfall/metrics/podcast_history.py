"""Which figures are another host's, and the words that say so."""

from datetime import date

from footfall.core.clock import name_days
from footfall.workspace import marts
from footfall.workspace.folder import Workspace


def history_days(workspace: Workspace, tenant: str | None = None) -> dict[date, int]:
    """The days that history fills, with their downloads."""
    return marts.sums_by_day(workspace, *marts.HISTORY, tenant)


def history_notes(days: dict[date, int], first: date, last: date) -> list[str]:
    if not (shown := [day for day in days if first <= day <= last]):
        return []
    return [
        f"History from another host fills {name_days(shown)}. It was counted by that host's method, and has no app, "
        "device, country, hour or listeners."
    ]
