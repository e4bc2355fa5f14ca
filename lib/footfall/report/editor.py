"""How a report notebook makes its pages: each call adds to all of them, and shows its result for one."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from importlib import import_module
from pathlib import Path

from footfall.core.errors import InputError, nearest, plain_errors, require_known
from footfall.metrics import ask
from footfall.metrics.question import MODELS
from footfall.report import markup, site
from footfall.report.journeys import Funnel
from footfall.report.kinds import Kind
from footfall.report.own_charts import Ranking, Trend
from footfall.report.scope import Scope
from footfall.report.topics import Layout, OwnChart, Section
from footfall.workspace.folder import Workspace

# Each kind's module and class. They are imported when asked for, so that none pays for another's engine.
_KINDS = {"web": ("web", "WebPages"), "podcast": ("podcast", "PodcastPages"), "show": ("shows", "ShowPages")}


def kind_named(name: str) -> type[Kind]:
    if name not in _KINDS:
        raise InputError(f"There are no pages of the kind {name!r}. {nearest(str(name), _KINDS)}")
    module, kind = _KINDS[name]
    return getattr(import_module(f"footfall.report.{module}"), kind)


@dataclass(frozen=True, repr=False)
class Shown:
    """A cell's output."""

    sections: list[Section]

    def _repr_html_(self) -> str:
        return markup.in_notebook(self.sections)

    def __repr__(self) -> str:
        lines: list[object] = []
        for section in self.sections:
            lines += [*(alert.text for alert in section.alerts), *section.headlines, *section.notes]
            lines += [f"{chart}\n" for chart in section.charts.values()]
        return "\n".join(map(str, lines)).strip()


class Pages:
    """Every page of one kind. Running a cell again changes what it added, and does not add it twice."""

    def __init__(self, workspace: Workspace, kind: str, scope: Scope, days: list[date]) -> None:
        self._workspace, self._kind, self._days = workspace, kind_named(kind), days
        self._scope, self._layout = scope, Layout()
        with self._kind(workspace) as pages:
            pages.check(scope)

    def __repr__(self) -> str:
        return f"<The {self._kind.name} pages, shown for {self._scope.period} {self._scope.segment}".strip() + ">"

    def only(self, dimension: str) -> str | None:
        """The one value of a dimension that `where` allows, if there is just one.

        pages.only("tenant")
        """
        return self._scope.segment.only_value(dimension)

    @plain_errors
    def headlines(self, *metrics: str) -> Shown:
        """The figures at the top, each with its change. Whatever a reader must know about them follows.

        pages.headlines("visitors", "conversion_rate", "revenue")
        """
        self._layout.headlines = self._metrics(metrics)
        with self._kind(self._workspace) as pages:
            sections = map(Layout(self._layout.headlines).section_of, pages.topics(self._scope))
            return Shown([section for section in sections if section.headlines or section.alerts or section.notes])

    @plain_errors
    def charts(self, *names: str) -> Shown:
        """Add ready-made charts. One with nothing to show is left off that page.

        pages.charts("sources", "campaigns")
        """
        known = self._kind.full_layout().charts
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"The {self._kind.name} pages have no chart {unknown[0]!r}. {nearest(unknown[0], known)}")
        return self._add(dict.fromkeys(names))

    @plain_errors
    def ranking(
        self, title: str, metrics: str | Iterable[str], by: str | Iterable[str], model: str = "session"
    ) -> Shown:
        """Add a table of any metrics, ranked by the first. `book.catalogue()` lists the metrics and dimensions.

        pages.ranking("Search terms", ["sessions", "conversion_rate", "revenue"], by="term")
        """
        ask.check_dimensions(self._kind.subject, dimensions := ask.as_names(by) or ("",))
        require_known("model", [model], MODELS)
        return self._add({title: Ranking(title, self._metrics(metrics), dimensions, model)})

    @plain_errors
    def trend(self, title: str, metric: str) -> Shown:
        """Add a line of any metric by day.

        pages.trend("Revenue by day", "revenue")
        """
        return self._add({title: Trend(title, self._metrics([metric])[0])})

    @plain_errors
    def funnel(self, title: str, steps: Iterable[str]) -> Shown:
        """Add a funnel of your own steps to the web pages.

        pages.funnel("From the blog", ["/blog/*", "/product/*", "purchase"])
        """
        self._metrics("sessions")
        return self._add({title: Funnel(title, (steps,) if isinstance(steps, str) else tuple(map(str, steps)))})

    @plain_errors
    def note(self, text: str) -> None:
        """Add a sentence of plain text under the headline figures.

        pages.note("Prices include VAT.")
        """
        self._layout.notes = list(dict.fromkeys([*self._layout.notes, text]))

    @plain_errors
    def publish(self, out: str | Path | None = None) -> str:
        """Write the reported days' pages, with their weeks and months, and every other page that has gone out of date.

        With `out`, a folder, it writes only the page that the cells have shown, as `index.html` there.
        """
        if self._layout == Layout():
            raise InputError(f"The {self._kind.name} pages would be empty. Run the cells that add to them first.")
        with self._kind(self._workspace) as pages:
            if out:
                return f"wrote {pages.write_alone(self._layout, self._scope, Path(out))}"
            return publish(pages, self._layout, self._days)

    def _metrics(self, given: str | Iterable[str]) -> tuple[str, ...]:
        names = ask.as_names(given)
        if ask.subject_of(names) != self._kind.subject:
            raise InputError(f"{names[0]} is no figure of the {self._kind.name} pages.")
        return names

    def _add(self, charts: dict[str, OwnChart | None]) -> Shown:
        with self._kind(self._workspace) as pages:
            topics = pages.topics(self._scope)
            made = {name: chart for topic in topics for name, chart in Layout((), charts).charts_of(topic).items()}
        self._layout.charts |= charts
        absent = [name for name in charts if name not in made]
        notes = [f"Nothing to show for {self._scope.period}: {', '.join(absent)}."] * bool(absent)
        return Shown([Section("", charts=made, notes=notes)])


def publish_in_full(workspace: Workspace, kinds: Iterable[str], days: list[date]) -> Path:
    """With every ready-made chart. Returns the last day's page."""
    for kind in map(kind_named, kinds):
        with kind(workspace) as pages:
            publish(pages, kind.full_layout(), days)
    site.require_data(workspace, days)
    return workspace.report(max(site.days_with_pages(workspace, days))) / "index.html"


def publish(pages: Kind, layout: Layout, days: list[date]) -> str:
    workspace = pages.workspace
    with workspace.lock("reports"):
        pages.publish(layout, days)
        site.assemble(workspace)
    if not (written := site.days_with_pages(workspace, days)):
        return f"no page for {days[-1]}, which lies outside the data"
    return f"wrote reports/{max(written)}/index.html"
