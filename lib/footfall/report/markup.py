"""The templates, which pages and notebooks share."""

from pathlib import Path
from typing import Any

import jinja2

from footfall.report import chart_markup

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
)
_TEMPLATES.filters["unbroken"] = chart_markup.unbroken
_TEMPLATES.globals |= {
    "table": chart_markup.table,
    "long_list": chart_markup.long_list,
    "picture": chart_markup.picture,
}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values).strip()


def render_part(macro: str, *values: Any) -> str:
    """One of the macros in `parts.html`."""
    return str(getattr(_TEMPLATES.get_template("parts.html").module, macro)(*values)).strip()


def in_notebook(sections: Any = (), charts: Any = ()) -> str:
    """A cell's output, with the styles that it needs."""
    return render("cell", sections=sections, charts=charts)
