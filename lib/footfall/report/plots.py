"""What a chart shows, as data. `markup` renders it as HTML, and `drawing` with matplotlib."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from footfall.report.words import UNKNOWN, Style, formatter

Row = Sequence[Any]


class Column(NamedTuple):
    heading: str
    style: Style = "count"
    amount: str = ""  # for a ranking: the amount that it shows
    per: str = ""  # and the one by which that is divided, if any


@dataclass(frozen=True, repr=False)
class Plot:
    """The first column holds the labels, and the second what is drawn.

    A line's third column is its comparison. A ranking's other columns stand beside the bars. A heat map colours all
    from the third on.
    """

    kind: Literal["line", "columns", "ranking", "heat", "table"]
    title: str
    columns: Sequence[Column]
    body: Sequence[Row]  # the rows in sight
    note: str = ""
    covers: str = ""  # its period and segment; by default those of its page
    unfinished: frozenset[tuple[int, int]] = frozenset()  # the cells of `body`, by row and column, that may still grow
    more: Sequence[Row] = ()  # the rows that the reader can open
    others: Row | None = None  # their sum
    unnamed: Row | None = None  # what has no label, and so is not ranked
    total: Row | None = None

    @property
    def foot(self) -> list[Row]:
        return [row for row in (self.others, self.unnamed, self.total) if row]

    def text_columns(self, rows: Sequence[Row]) -> list[list[str]]:
        values = zip(*rows, strict=True) if rows else [()] * len(self.columns)
        return [list(map(formatter(one.style), some)) for one, some in zip(self.columns, values, strict=True)]

    def texts(self, rows: Sequence[Row]) -> list[list[str]]:
        return list(map(list, zip(*self.text_columns(rows), strict=True)))

    @staticmethod
    def starred(text: str) -> str:
        return text if text == UNKNOWN else f"{text}*"

    def cells(self) -> list[list[str]]:
        """The body as text, where a * marks what may still grow."""
        cells = self.texts(self.body)
        for row, column in self.unfinished:
            cells[row][column] = self.starred(cells[row][column])
        return cells

    @property
    def is_wide(self) -> bool:
        """Long labels beside many figures, or in many rows, need the page's whole width. So do long figures."""
        if self.total and len(self.columns) > 3 and sum(map(len, self.texts([self.total])[0][1:])) > 36:
            return True
        longest = max((len(str(row[0])) for row in self.body), default=0)
        return (len(self.columns) > 3 or len(self.body) > 15) and longest > (20 if len(self.columns) > 4 else 32)

    def series(self, column: int) -> list[float]:
        return [math.nan if row[column] is None else row[column] for row in self.body]

    def highest(self, *columns: int) -> float:
        return max([value for place in columns for row in self.body if (value := row[place]) and value > 0], default=0)

    @property
    def description(self) -> str:
        """For readers who cannot see the chart."""
        if not (highest := self.highest(1)):
            return f"{self.title}, {self.covers}: nothing above zero"
        label, value = self.texts([self.body[self.series(1).index(highest)]])[0][:2]
        return f"{self.title}, {self.covers}: the highest is {label}, with {value}"

    def __repr__(self) -> str:
        table = [[column.heading for column in self.columns], *self.cells(), *self.texts(self.foot)]
        widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
        aligned = [str.ljust if column.style == "text" else str.rjust for column in self.columns]
        lines = ["  ".join(map(lambda align, cell, width: align(cell, width), aligned, row, widths)) for row in table]
        return "\n".join(filter(None, [f"{self.title}: {self.covers}", *map(str.rstrip, lines), self.note]))
