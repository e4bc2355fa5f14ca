"""What a page or a chart covers: a period and a segment."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Self

from footfall.core.clock import as_day
from footfall.core.errors import InputError
from footfall.metrics.period import Period
from footfall.metrics.segment import Segment, Where
from footfall.workspace import marts
from footfall.workspace.folder import Workspace


@dataclass(frozen=True)
class Scope:
    period: Period
    segment: Segment = Segment()

    @classmethod
    def of(
        cls,
        workspace: Workspace,
        day: date,
        period: Any,
        where: Where,
        first: date | str | None = None,
        last: date | str | None = None,
        default: str | None = None,
        **dimensions: Any,
    ) -> Self:
        """From a call's arguments. `first` and `last` are another way to give the period, and keywords the segment."""
        known = sorted(marts.days_with_data(workspace))
        if first or last:
            if period is not None:
                raise InputError("Give a period, or its first and last day, but not both.")
            end = as_day(last) or max(known, default=day)
            period = f"{as_day(first) or min([*known, end])}..{end}"
        keywords = {name: value for name, value in dimensions.items() if value is not None}
        return cls(Period.of(default if period is None else period, day, known), Segment.of(where, keywords))

    def is_whole(self, part: str) -> bool:
        """It takes in everything, or everything of one `part`: a counter or a tenant."""
        return not self.segment or (self.segment.dimensions == [part] and self.segment.only_value(part) is not None)
