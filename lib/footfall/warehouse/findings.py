"""What a check says."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

from footfall.core import clock
from footfall.workspace.folder import Workspace

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Finding:
    expected: str
    actual: str
    failed_rows: int = 0
    offenders: Rows = field(default_factory=list)
    status: str = ""  # by default `fail` with offenders, and `pass` without

    @property
    def verdict(self) -> str:
        return self.status or ("fail" if self.offenders else "pass")


def health(workspace: Workspace, expected: str, actual: str, failed_rows: int, offenders: Rows) -> Finding:
    status = "fail" if workspace.settings.warehouse.health_fails else "warn"
    return Finding(expected, actual, failed_rows, offenders, status if offenders else "pass")


def weeks_before(day: date) -> list[date]:
    """The days whose volume a day's is compared with."""
    return [day - 7 * weeks * clock.DAY for weeks in range(1, 5)]
