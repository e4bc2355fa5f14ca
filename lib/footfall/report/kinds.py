"""A kind of page has one layout. This is how its pages are kept true: each is made again when its data has changed."""

import hashlib
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from footfall.core import strays
from footfall.core.messages import Progress
from footfall.core.state import digest
from footfall.metrics.period import Period
from footfall.report import site
from footfall.report.pages import Part, compose, write
from footfall.report.scope import Scope
from footfall.report.topics import Layout, Topic
from footfall.report.words import full_name
from footfall.workspace.folder import Workspace


class Kind(ExitStack, ABC):
    """It lives for one cell or one publication, so it may keep what it has read and opened."""

    name: ClassVar[str]
    subject: ClassVar[str]  # whose metrics it shows
    TOPICS: ClassVar[tuple[type[Topic], ...]]
    HEADLINES: ClassVar[tuple[str, ...]]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace

    @classmethod
    def full_layout(cls) -> Layout:
        return Layout(cls.HEADLINES, dict.fromkeys(name for topic in cls.TOPICS for name in topic.CHARTS))

    @abstractmethod
    def check(self, scope: Scope) -> None:
        """Raise `InputError` for a dimension or a value that the data lacks."""

    @abstractmethod
    def topics(self, scope: Scope) -> list[Topic]:
        """One for each input that the workspace has, and that knows the segment's dimensions."""

    @abstractmethod
    def records(self) -> Mapping[str, Mapping[date, int]]:
        """By topic, its input's records on each day."""

    @abstractmethod
    def marks(self) -> tuple[Any, Mapping[date, Any]]:
        """What bears on every page, such as settings; and for each day, a value that changes whenever its data does."""

    def stamps(self, layout: Layout) -> "Stamps":
        stray_days = {day for records in self.records().values() for day in strays.stray_days(records)}
        regular = {day for records in self.records().values() for day in strays.regular_days(records)}
        return Stamps(layout, *self.marks(), apart=stray_days - regular)

    def publish(self, layout: Layout, days: list[date]) -> None:
        """Give these days, their weeks and their months a page, and make again any other page that is out of date."""
        stamps, reaches = self.stamps(layout), {name: Reach(records) for name, records in self.records().items()}
        asked = site.periods_of(self.workspace, days)
        saved, progress = site.summaries(self.workspace), Progress(f"Writing the {self.name} pages", "done")
        for period in sorted({*asked, *saved}, key=str):
            within = [name for name, reach in reaches.items() if reach.meets(period)]
            stamp = f"{stamps.of(period)} {within}"
            if saved.get(period, {}).get("stamps", {}).get(self.name) != stamp:
                topics = [topic for topic in self.topics(Scope(period)) if topic.name in within] if within else []
                parts: dict[str, Part | None] = {topic.name: None for topic in self.TOPICS}
                parts |= {topic.name: Part.of(layout.section_of(topic)) for topic in topics}
                site.save(self.workspace, period, parts, {self.name: stamp})
                progress.add(1)

    def write_alone(self, layout: Layout, scope: Scope, folder: Path) -> Path:
        """A page that is no part of `reports/`. Parts that another kind has saved in the folder stay."""
        parts = site.save_parts(folder, {topic.name: Part.of(layout.section_of(topic)) for topic in self.topics(scope)})
        write(folder / "index.html", compose(self.workspace, *self.heading(scope), parts))
        return folder / "index.html"

    def heading(self, scope: Scope) -> tuple[str, str]:
        """Of a page that stands alone, and the line above it."""
        return full_name(scope.period), f"Report on {scope.segment}" if scope.segment else "Report"


class Reach:
    """From an input's first day to its last, and its strays."""

    def __init__(self, records: Mapping[date, int]) -> None:
        self._regular, self._strays = strays.regular_days(records), strays.stray_days(records)

    def meets(self, period: Period) -> bool:
        is_between = bool(self._regular) and self._regular[0] <= period.last and period.first <= self._regular[-1]
        return is_between or any(day in period for day in self._strays)


class Stamps:
    """A page's stamp covers every day up to its last, since it shows trends, first visits and all-time totals.

    The days `apart` are strays, which bear on no page but their own.
    """

    def __init__(self, layout: Layout, whole: Any, by_day: Mapping[date, Any], apart: Iterable[date] = ()) -> None:
        self._apart = {day: by_day.get(day) for day in apart}
        self._days = sorted(by_day.keys() - self._apart.keys())
        self._up_to = [digest((_version(), layout, whole))]  # and then with each of the days
        for day in self._days:
            self._up_to.append(digest((self._up_to[-1], day, by_day[day])))

    def of(self, period: Period) -> str:
        own = [item for item in sorted(self._apart.items()) if item[0] in period]
        return digest((self._up_to[bisect_right(self._days, period.last)], own))


@cache
def _version() -> str:
    """Another release may word or draw a page differently."""
    files = sorted(path for path in Path(__file__).parent.rglob("*") if path.suffix in (".py", ".html", ".css"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
