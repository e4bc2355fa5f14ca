"""A show's episodes side by side at the same age. The day of release is day 1."""

from bisect import bisect_left
from datetime import date
from functools import cached_property
from statistics import median
from typing import NamedTuple

from footfall.core.clock import DAY
from footfall.core.messages import counted
from footfall.report.charts import TOP, Chart
from footfall.report.plots import Column
from footfall.report.podcast_figures import PodcastFigures
from footfall.report.podcast_tables import FIRST_DAYS

SPANS = (3, 7, FIRST_DAYS)
ABOUT_THE_SAME = 0.05


class Start(NamedTuple):
    """An episode's first days."""

    name: str
    released: date
    so_far: list[int]  # its downloads by the end of each, up to the first day that is unknown
    whole_days: int  # the last of those may be only a part of a day
    is_broken_off: bool  # by a day with no data, and not by the end of the period


class Ages(PodcastFigures):
    @cached_property
    def starts(self) -> list[Start]:
        """Of the newest episodes that have had a download, the newest first."""
        if self.tenant is None or not self.is_whole:
            return []
        episodes, last = self.tables.episodes.get(self.tenant, {}), self.period.last
        dated = [(day, one) for one in self.all_time if (day := episodes[one].released) and day <= last]
        return [self._start(self.tenant, episode, day) for day, episode in sorted(dated, reverse=True)[:TOP]]

    def _start(self, tenant: str, episode: str, released: date) -> Start:
        age, whole, day = min((self.period.last - released).days + 1, FIRST_DAYS), 0, released
        whole_days = self.all_days.whole
        while whole < age and day in whole_days:
            whole, day = whole + 1, day + DAY
        # The newest day of the logs will grow to be whole. Their first day never will.
        is_growing = whole < age and day in self.known and day == self.all_days.present[-1]
        so_far = self.tables.first_downloads(tenant, episode)[: whole + is_growing]
        if released in self.imported and so_far[:1] == [0]:  # the other host's file does not cover this episode
            return Start(self.episode_names[episode], released, [], 0, is_broken_off=True)
        is_broken_off = len(so_far) < age and day <= max(self.all_days.present[-1:], default=day)
        return Start(self.episode_names[episode], released, so_far, whole, is_broken_off)

    @cached_property
    def peers(self) -> list[Start]:
        """The same episodes at every age, or their median could fall as they grow older."""
        return [start for start in self.starts[1:] if start.whole_days >= max(self.starts[0].whole_days, 1)]

    def _is_open(self, start: Start, age: int) -> bool:
        return age > start.whole_days or start.released + (age - 1) * DAY in self.all_days.unfinished

    def _flags(self, starts: list[Start], age: int = FIRST_DAYS) -> str:
        """For figures on these episodes' first days, if some were counted in another way."""

        def has_any(days: list[date]) -> bool:
            return any(
                bisect_left(days, one.released) < bisect_left(days, one.released + len(one.so_far[:age]) * DAY)
                for one in starts
            )

        flags = {"estimated": self.all_days.estimated, "with imported history": self.all_days.imported}
        found = [flag for flag, days in flags.items() if has_any(days)]
        return f" ({'; '.join(found)})" if found else ""

    def _as_of(self, starts: list[Start]) -> str:
        day = self.all_days.present[-1]
        return f"Up to {day.day} {day:%B %Y}{self._flags(starts)}"

    def releases(self) -> Chart | None:
        if not (starts := [start for start in self.starts if start.so_far]):
            return None

        def downloads(start: Start, span: int) -> int | None:
            return None if start.is_broken_off and len(start.so_far) < span else start.so_far[:span][-1]

        rows = [(start.name, *(downloads(start, span) for span in SPANS)) for start in starts]
        unfinished = frozenset(
            (row, column)
            for row, start in enumerate(starts)
            for column, span in enumerate(SPANS, 1)
            if self._is_open(start, span)
        )
        note = "Newest first. The day of release is day 1, and a * marks a figure that may still grow."
        note += " A dash means that some of those days have no data." * any(None in row for row in rows)
        columns = [Column("Episode", "text"), *(Column(f"First {span} days") for span in SPANS)]
        return Chart("table", "Since release", columns, rows, note, self._as_of(starts), unfinished)

    def pacing(self) -> Chart | None:
        if not self.starts or not (newest := self.starts[0]).so_far:
            return None
        usual = list(map(median, zip(*(peer.so_far[: peer.whole_days] for peer in self.peers), strict=False)))
        lines = [newest.so_far, usual] if usual else [newest.so_far]
        rows = [
            (f"Day {age + 1}", *(line[age] if age < len(line) else None for line in lines))
            for age in range(max(map(len, lines)))
        ]
        columns = [Column("Day", "text"), Column("Newest"), Column("Earlier episodes")][: 1 + len(lines)]
        unfinished = frozenset((age, 1) for age in range(len(newest.so_far)) if self._is_open(newest, age + 1))
        note = f"Downloads so far of “{newest.name}”"
        note += (
            f", and the median of the same {counted(len(self.peers), 'earlier episode')} at each age." if usual else "."
        )
        note += " Its line ends where a day has no data." * newest.is_broken_off
        return Chart("line", "Pacing", columns, rows, note, self._as_of([newest, *self.peers]), unfinished)

    def verdict(self) -> str:
        """How the newest episode compares with earlier ones, over whole days."""
        if not self.starts:
            return "Comparing episodes by age needs release dates, which come from the show's feed."
        newest = self.starts[0]
        subject, age = f"The newest episode with a download, “{newest.name}”,", newest.whole_days
        if not age:
            why = "the data lacks some of its first day" if newest.is_broken_off else "it has not had a whole day yet"
            return f"{subject} cannot be compared with earlier ones: {why}."
        own, span = newest.so_far[age - 1], "on its first day" if age == 1 else f"in its first {age} days"
        text = f"{subject} had {counted(own, 'download')} {span}{self._flags([newest], age)}"
        if not self.peers:
            return f"{text}. No earlier episode has data for that age."
        usual = median(peer.so_far[age - 1] for peer in self.peers)
        if abs(own - usual) <= ABOUT_THE_SAME * usual:
            side = "about the same as"
        else:
            side = (f"{abs(own - usual) / usual:.0%} " if usual else "") + (
                "more than" if own > usual else "fewer than"
            )
        others = (
            "the one earlier episode" if len(self.peers) == 1 else f"the median of {len(self.peers)} earlier episodes"
        )
        amount = f"{usual:,.1f}".removesuffix(".0")
        return f"{text}: {side} {others} at that age, which is {amount}{self._flags(self.peers, age)}."
