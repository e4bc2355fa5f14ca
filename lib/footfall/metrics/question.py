"""What is asked of the web's or the podcasts' figures, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple, Protocol

import pyarrow as pa

from footfall.metrics.period import Period
from footfall.metrics.segment import Segment
from footfall.workspace.folder import Workspace

MODELS = ("session", "first_touch", "last_non_direct")
# `date` is a day, `week` is text like 2026-W24, `month` like 2026-06, and `hour` is 0 to 23 in the workspace's zone.
CALENDAR = ("date", "week", "month")
TIMES = (*CALENDAR, "hour")
NOT_STORED = "(not stored)"  # stands for a dimension by which some old days were not kept; for `hour`, null does


@dataclass(frozen=True)
class Question:
    """Its names have been checked. Its values have not, since only the data can show them to be wrong."""

    metrics: tuple[str, ...]
    period: Period
    by: tuple[str, ...] = ()
    segment: Segment = Segment()
    model: str = "session"  # whose touch a session's source, origin and campaign are
    conversion: str = "purchase"  # a step: an event, a path, or `goal:ID`
    currency: str | None = None  # by default the segment's, or else the period's commonest
    segment_model: str | None = None  # whose touch the segment means, if not the `model`'s


class Figures(NamedTuple):
    """A column for each dimension, and then one for each metric. With no dimension there is one row."""

    rows: pa.Table
    notes: tuple[str, ...] = ()  # what a reader must know, such as revenue in other currencies
    currency: str | None = None


@dataclass(frozen=True)
class Coverage:
    """The days that have data, and what is not final about some of them."""

    days: Mapping[date, int]  # the records on each
    provisional: set[date] = field(default_factory=set)
    estimated: set[date] = field(default_factory=set)
    # The days of which only a part is covered, each with words to follow "the data", such as "ends by 06:00".
    partial: Mapping[date, str] = field(default_factory=dict)

    def doubts(self, period: Period) -> dict[str, list[date]]:
        """The period's days whose figures are not whole and final, by the reason."""
        return {
            "missing": [day for day in period.days if day not in self.days],
            "provisional": sorted(day for day in self.provisional if day in period and day in self.days),
            "estimated": sorted(day for day in self.estimated if day in period),
            "partial": [day for day in self.partial if day in period],
        }


class Definition(Protocol):
    """Of a metric or a dimension."""

    @property
    def meaning(self) -> str: ...


class Metric(Definition, Protocol):
    @property
    def is_count(self) -> bool:
        """It is 0 where nothing happened. A rate or a mean is then unknown."""


class Subject(Protocol):
    """The modules `web` and `podcast` are these."""

    @property
    def METRICS(self) -> Mapping[str, Metric]: ...

    @property
    def DIMENSIONS(self) -> Mapping[str, Definition]: ...

    def coverage(self, workspace: Workspace) -> Coverage: ...

    def answer(self, workspace: Workspace, question: Question) -> Figures:
        """Raises `InputError` for a value that occurs nowhere in the data, or a combination with no true answer."""
