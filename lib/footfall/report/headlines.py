"""A headline figure, with its change on an earlier period."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from footfall.metrics.period import Period
from footfall.report.days import Days
from footfall.report.words import Style, format_value, name_beside, short_name


@dataclass(frozen=True)
class Headline:
    name: str
    value: float
    covers: str
    style: Style = "count"
    earlier: float = math.nan
    change: float = math.nan  # in points for a share, and otherwise as a share
    compared_with: str = ""  # or why it is compared with nothing
    is_lower_better: bool = False

    @property
    def text(self) -> str:
        return format_value(self.value, self.style)

    @property
    def change_text(self) -> str:
        if math.isnan(self.change):
            return ""
        return f"{100 * self.change:+.1f} pts" if self.style == "share" else f"{self.change:+.1%}"

    @property
    def comparison_text(self) -> str:
        if math.isnan(self.earlier):
            return self.compared_with
        return f"from {format_value(self.earlier, self.style)} on {self.compared_with}"

    def __repr__(self) -> str:
        return " ".join(
            filter(None, [f"{self.name}, {self.covers}: {self.text}", self.change_text, self.comparison_text])
        )


def headline(
    name: str, value_in: Callable[[Period], float], days: Days, style: Style = "count", is_lower_better: bool = False
) -> Headline:
    value = value_in(days.period) if days.present else math.nan
    now, earlier, why_not = days.comparison
    if not earlier:
        return Headline(name, value, days.covers, style, compared_with=why_not)
    new, old, compared_with = value, value_in(earlier), name_beside(earlier, now)
    if any(day not in now for day in days.present):
        new = value_in(now)
        compared_with += f", to {format_value(new, style)} on {short_name(now)}"
    change = new - old if style == "share" else (new - old) / (abs(old) or math.nan)
    # Adding zero takes the sign off -0.0.
    return Headline(name, value, days.covers, style, old, round(change, 3) + 0.0, compared_with, is_lower_better)
