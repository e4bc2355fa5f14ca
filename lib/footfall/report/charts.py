"""The parts of a report, as data. `pages` renders them as HTML, and `drawing` with matplotlib."""

import math
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ACCENT, GREY, INK, WASH = "#0f6e84", "#98a2ab", "#1c2530", "#d9ecf1"
TOP = 10
Style = Literal["count", "money", "share", "duration"]


def spell(value: Any, style: Style = "count") -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return "–"
    if isinstance(value, date):
        return f"{value:%a} {value.day} {value:%b}"
    if style == "duration":
        return "{}m {:02}s".format(*divmod(round(value), 60))
    return format(value, {"count": ",.0f", "money": ",.2f", "share": ".1%"}[style])


@dataclass(frozen=True, repr=False)
class Chart:
    """The first column of `rows` holds the labels, and the second what is drawn.

    A line's third column is its comparison. A ranking's other columns stand beside the bars. A heat map colours all
    from the third on.
    """

    kind: Literal["line", "columns", "ranking", "heat", "table"]
    title: str
    rows: pd.DataFrame
    note: str = ""
    styles: dict[str, Style] = field(default_factory=dict)
    unfinished: frozenset[tuple[int, int]] = frozenset()  # the cells, by row and column, that may still grow

    def cells(self) -> list[list[str]]:
        styles = [self.styles.get(name, "count") for name in self.rows.columns]
        return [
            [
                spell(value, style) + "*" * ((row, column) in self.unfinished and not pd.isna(value))
                for column, (value, style) in enumerate(zip(values, styles, strict=True))
            ]
            for row, values in enumerate(self.rows.itertuples(index=False))
        ]

    @property
    def is_text(self) -> list[bool]:
        return [not pd.api.types.is_numeric_dtype(kind) for kind in self.rows.dtypes]

    @property
    def is_wide(self) -> bool:
        return len(self.rows.columns) > 4 and any(len(str(label)) > 20 for label in self.rows.iloc[:, 0])

    def series(self, column: int) -> list[float]:
        return [math.nan if pd.isna(value) else float(value) for value in self.rows.iloc[:, column]]

    def highest(self, *columns: int) -> float:
        return max((value for column in columns for value in self.series(column) if value > 0), default=0)

    @property
    def description(self) -> str:
        """For readers who cannot see the chart."""
        if self.kind in ("table", "heat") or not self.highest(1):
            return f"{self.title}: {len(self.rows)} rows"
        label, value = self.cells()[self.series(1).index(self.highest(1))][:2]
        return f"{self.title}: {len(self.rows)} rows; the highest is {label}, with {value}"

    def figure(self) -> "Figure":
        from footfall.report.drawing import draw

        return draw(self)

    def _repr_png_(self) -> bytes:
        from footfall.report.drawing import as_png

        return as_png(self.figure())

    def __repr__(self) -> str:
        return f"<{self.description}>"


def ranking(
    title: str,
    rows: pd.DataFrame,
    by: str,
    label: str,
    columns: dict[str, str],
    note: str = "",
    top: int = TOP,
    **styles: Style,
) -> Chart:
    """Add `rows` up by one column, and keep the top ones. `columns` gives each summed column's heading."""
    sums = rows.groupby(rows[by].replace("", "(unknown)").rename(label))[list(columns)].sum().reset_index()
    sums = sums.sort_values([*columns, label], ascending=[False] * len(columns) + [True], ignore_index=True)
    note = f"The top {top} of {len(sums):,}. {note}" if len(sums) > top else note
    headed = {columns[name]: style for name, style in styles.items() if name in columns}
    return Chart("ranking", title, sums.head(top).rename(columns=columns), note, headed)


@dataclass(frozen=True)
class Headline:
    name: str
    value: float
    week_before: float  # NaN where there is no such day
    style: Style = "count"
    is_lower_better: bool = False

    @property
    def change(self) -> float:
        """In points for a share, and otherwise as a share. Adding zero takes the sign off -0.0."""
        change = self.value - self.week_before
        return round(change if self.style == "share" else change / (abs(self.week_before) or math.nan), 3) + 0.0

    def cells(self) -> list[str]:
        return [self.name, spell(self.value, self.style), spell(self.week_before, self.style), self.change_text]

    @property
    def change_text(self) -> str:
        if math.isnan(self.change):
            return ""
        return f"{100 * self.change:+.1f} pts" if self.style == "share" else f"{self.change:+.1%}"


@dataclass(frozen=True)
class Alert:
    level: Literal["fail", "warn", "note"]
    text: str


@dataclass
class Section:
    title: str
    headlines: list[Headline] = field(default_factory=list)
    charts: dict[str, Chart] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # beside the headline figures
    method: list[str] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)  # at the top of the page
    links: dict[str, str] = field(default_factory=dict)  # by name, other pages of the same day
