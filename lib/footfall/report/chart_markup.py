"""A chart's table and picture as HTML. A template would take most of the time of a run with hundreds of shows."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from html import escape

from markupsafe import Markup

from footfall.report import geometry
from footfall.report.plots import Column, Plot, Row

LONGEST_LABEL = 160
_DAYS = re.compile(
    r"(?<!\S)(\d{4}-\d\d-\d\d(?![.\-]?\w)|(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) )?\d\d?(?:–\d\d?)? [A-Z][a-z]{2}\b)"
)


@lru_cache(4096)
def unbroken(text: str) -> Markup:
    """A browser would break a line inside a date."""
    return Markup(_DAYS.sub(r"<time>\1</time>", escape(text)))


def table(chart: Plot) -> Markup:
    kind = "prose" if chart.columns[1].style == "text" else chart.kind
    columns = chart.text_columns(chart.body)
    top = chart.highest(1) if chart.kind == "ranking" else 0
    bars = [f' style="--bar:{100 * row[1] / top:.1f}%"' if top and row[1] else "" for row in chart.body]
    labels = [
        f'<tr><th scope="row"{bar}>{label}</th>' for bar, label in zip(bars, map(_label, columns[0]), strict=True)
    ]
    hottest = chart.highest(*range(2, len(columns))) if chart.kind == "heat" else 0
    cells = [_cells(chart, place, texts, hottest) for place, texts in enumerate(columns) if place]
    for row, place in chart.unfinished:
        cells[place - 1][row] = f'<td class="unfinished">{escape(chart.starred(columns[place][row]))}</td>'
    body = _lines(map("".join, zip(labels, *cells, strict=True)))
    foot = f"<tfoot>\n{_plain_rows(chart, chart.foot)}</tfoot>\n" if chart.foot else ""
    return Markup(f'<table class="{kind}">\n{_head(tuple(chart.columns))}\n<tbody>\n{body}</tbody>\n{foot}</table>')


def long_list(chart: Plot) -> Markup:
    return Markup(f'<table class="more">\n{_head(tuple(chart.columns))}\n{_plain_rows(chart, chart.more)}</table>')


def _cells(chart: Plot, place: int, texts: list[str], hottest: float) -> list[str]:
    """One column's. A number needs no escaping."""
    heading, style = escape(chart.columns[place].heading), chart.columns[place].style
    if style == "text" and heading == "Status":
        return [f'<td class="text"><b class="status {text}">{text}</b></td>' for text in map(escape, texts)]
    if style == "text":
        return [f'<td class="text" data-name="{heading}">{unbroken(text)}</td>' for text in texts]
    if hottest and place > 1:
        heats = (f' style="--heat:{0.5 * row[place] / hottest:.2f}"' if row[place] else "" for row in chart.body)
        return [f"<td{heat}>{text}</td>" for heat, text in zip(heats, texts, strict=True)]
    return [f"<td>{text}</td>" for text in texts]


def _plain_rows(chart: Plot, rows: Sequence[Row]) -> str:
    """Of a label and numbers."""
    labels, *numbers = chart.text_columns(rows)
    cells = map("</td><td>".join, zip(*numbers, strict=True))
    return _lines(
        f'<tr><th scope="row">{label}</th><td>{some}</td>'
        for label, some in zip(map(_label, labels), cells, strict=True)
    )


def _lines(rows: Iterable[str]) -> str:
    return "</tr>\n".join([*rows, ""])


@lru_cache(4096)
def _label(text: str) -> str:
    return escape(text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 3]}...")


@lru_cache(256)
def _head(columns: tuple[Column, ...]) -> str:
    kinds = (' class="text"' * (column.style == "text") for column in columns)
    cells = (f'<th scope="col"{kind}>{escape(one.heading)}</th>' for kind, one in zip(kinds, columns, strict=True))
    return f"<thead><tr>{''.join(cells)}</tr></thead>"


def picture(chart: Plot) -> Markup:
    marks, is_line = geometry.place(chart), chart.kind == "line"
    legend = f"<span>{escape(chart.columns[1].heading)}</span>"
    legend += f' <span class="earlier">{escape(chart.columns[2].heading)}</span>' if marks["comparison"] else ""
    axes = [f'<span class="y" style="top:{y:.1f}%"><i>{label}</i></span>' for y, label in marks["grid"]]
    for place, (x, label) in enumerate(marks["labels"]):
        spare = " spare" * (is_line and place % 2 and len(marks["labels"]) > 2)  # a narrow screen hides it
        style = f"left:{x:.1f}%;translate:-{x if x > 85 else 50:.0f}%"
        axes.append(f'<span class="x{spare}" style="{style}">{_label(label)}</span>')
    if is_line:
        shapes = [
            f'<path class="area" d="{marks["area"]}"/><path class="earlier" d="{marks["comparison"]}"/>',
            f'<path d="{marks["settled"]}"/><path class="unfinished" d="{marks["unfinished"]}"/>',
            *(f'<path class="dot" d="M{x:.2f} {y:.2f}h0"/>' for x, y in marks["alone"] + marks["points"][-1:]),
        ]
    else:
        shapes = [_column(x, y, 80 / len(chart.body)) for x, y in marks["points"]]
    digits = len(marks["grid"][-1][1])
    return Markup(
        f'<p class="legend">{legend}</p>\n'
        f'<div class="plot" role="img" aria-label="{escape(chart.description)}" style="--digits:{digits}">\n'
        f'{"".join(axes)}<svg viewBox="0 0 100 100" preserveAspectRatio="none">\n{"".join(shapes)}</svg>\n</div>'
    )


@lru_cache(4096)
def _column(x: float, y: float, width: float) -> str:
    return f'<rect x="{x - width / 2:.2f}" y="{y:.2f}" width="{width:.2f}" height="{100 - y:.2f}"/>'
