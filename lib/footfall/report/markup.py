"""The templates, which pages and notebooks share."""

import re
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from footfall.report import geometry
from footfall.report.words import format_value

_DAYS = re.compile(
    r"(?<!\S)(\d{4}-\d\d-\d\d(?![.\-]?\w)|(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) )?\d\d?(?:–\d\d?)? [A-Z][a-z]{2}\b)"
)


def _unbroken(text: str) -> Markup:
    """A browser would break a line inside a date."""
    return Markup(_DAYS.sub(r"<time>\1</time>", str(escape(text))))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
)
_TEMPLATES.filters["unbroken"] = _unbroken
_TEMPLATES.globals |= {"format_value": format_value, "place": geometry.place}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values).strip()


def render_part(macro: str, *values: Any) -> str:
    """One of the macros in `parts.html`."""
    return str(getattr(_TEMPLATES.get_template("parts.html").module, macro)(*values)).strip()


def in_notebook(sections: Any = (), charts: Any = ()) -> str:
    """A cell's output, with the styles that it needs."""
    return render("cell", sections=sections, charts=charts)
