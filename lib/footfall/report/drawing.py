"""Charts as matplotlib figures, to change or save."""

import io
import textwrap
import warnings
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from footfall.report.plots import Plot
from footfall.report.words import format_value

THEME = Path(__file__).with_name("matplotlibrc")
ACCENT, GREY, WASH = "#0f6e84", "#98a2ab", "#d9ecf1"
_CELL_WIDTH = 0.15  # of the axes


class ShownFigure(Figure):
    """A notebook displays a plain figure only once pyplot has been imported."""

    def _repr_png_(self) -> bytes:
        with warnings.catch_warnings(action="ignore"):  # a letter that the font lacks is drawn as a box
            self.savefig(picture := io.BytesIO(), format="png", metadata={"Software": None})
        return picture.getvalue()


def draw(chart: Plot) -> Figure:
    with matplotlib.rc_context(fname=THEME):
        is_over_time, note = chart.kind in ("line", "columns"), textwrap.fill(chart.note, 120)
        height = 3.4 if is_over_time else 1.1 + 0.3 * (len(chart.body) + len(chart.foot))
        figure = ShownFigure(figsize=(9, height + 0.2 * len(note.splitlines())))
        figure.suptitle(f"{chart.title}: {chart.covers}", x=0.01, ha="left", weight="bold", wrap=True)
        figure.supxlabel(note, x=0.01, ha="left", size="small")
        axes = figure.subplots()
        if not chart.body and not chart.foot:
            axes.text(0, 0.5, "Nothing to show")
            axes.set_axis_off()
        else:
            (_over_time if is_over_time else _table)(axes, chart)
        return figure


def _over_time(axes: Axes, chart: Plot) -> None:
    places, values, own = range(len(chart.body)), chart.series(1), chart.columns[1]
    if chart.kind == "columns":
        axes.bar(places, values, label=own.heading)
    else:
        for column in range(2, len(chart.columns)):
            axes.plot(chart.series(column), color=GREY, label=chart.columns[column].heading)
        settled = [None if (row, 1) in chart.unfinished else value for row, value in enumerate(values)]
        axes.plot(values, color=ACCENT, linestyle="--", marker=".")
        axes.plot(places, settled, color=ACCENT, linewidth=2, label=own.heading)  # type: ignore[arg-type]
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderpad=0)
    step = 1 + len(places) // 8
    axes.set_xticks(places[::step], [format_value(row[0], "text") for row in chart.body[::step]])
    axes.set_ylim(0, 1.1 * chart.highest(*range(1, len(chart.columns))) or 1)
    axes.locator_params(axis="y", nbins=5, integer=own.style == "count")
    axes.yaxis.set_major_formatter(lambda value, _: format_value(value, own.style))


def _table(axes: Axes, chart: Plot) -> None:
    """Every column, as text. A ranking has bars behind its labels, and a heat map colours behind its shares."""
    lines = [[column.heading for column in chart.columns], *chart.cells(), *chart.texts(chart.foot)]
    is_prose = chart.columns[1].style == "text"
    width = 0.75 / (len(chart.columns) - 1) if is_prose else min(_CELL_WIDTH, 0.75 / (len(chart.columns) - 1))
    room = 1 - width * (len(chart.columns) - 1)
    for row, (label, *cells) in enumerate(lines):
        style = {"va": "center", "size": "small", "weight": "bold" if label == "Total" or not row else "normal"}
        axes.text(0.005, row, label if len(label) <= 110 * room else f"{label[: int(110 * room)]}…", style)
        for column, cell in enumerate(cells, 1):
            axes.text(room + width * column - 0.005, row, cell[:40], style, ha="right")
    if chart.kind == "ranking" and (top := chart.highest(1)):
        axes.barh(range(1, len(chart.body) + 1), [room * value / top for value in chart.series(1)], color=WASH)
    if chart.kind == "heat" and len(chart.columns) > 2:
        shares = list(zip(*map(chart.series, range(2, len(chart.columns))), strict=True))
        shades = LinearSegmentedColormap.from_list("heat", ["white", WASH, "#6db5c6"])
        axes.imshow(shares, cmap=shades, vmin=0, aspect="auto", extent=(room + width, 1, len(shares) + 0.5, 0.5))
    axes.set(xlim=(0, 1), ylim=(len(lines) - 0.5, -0.5))
    axes.set_axis_off()
