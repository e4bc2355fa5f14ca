"""What the last refresh built, kept in `web.json`, so that the next one knows which days have changed."""

from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Any

from footfall.core import clock
from footfall.core.state import read_state, write_state
from footfall.sessions.rule import Rule
from footfall.workspace.folder import Workspace

NEVER = clock.EPOCH.date()
FORMAT = 3  # raise it when a definition changes, and the next refresh builds every day again
SHOP_EVENTS = ["view_item", "add_to_cart", "begin_checkout", "purchase"]
PAGE_FUNNEL = ["add_to_cart", "/cart", "/checkout", "purchase"]


@dataclass
class Mark:
    """Enough about a day's stored events to see that they have changed."""

    rows: int = 0  # with copies that no merge has collapsed yet
    newest_ms: int = 0  # the latest `_load_ts`
    repeated_orders: int = 0  # a hash of them
    events: int = 0
    loaded_ms: int = 0  # `newest_ms`, or when we first saw it, if a wrong clock had put it later than that
    left_out: int = 0  # those of its events that are bots', or excluded one by one
    excluded: dict[str, int] = field(default_factory=dict)  # the events, views and sessions that were excluded whole
    shop_events: list[str] = field(default_factory=list)  # those of SHOP_EVENTS that it has
    hours: list[int] = field(default_factory=list)  # its events in each hour of the workspace's zone

    def has_same_rows(self, other: "Mark") -> bool:
        return (self.rows, self.newest_ms) == (other.rows, other.newest_ms)

    def has_same_events(self, other: "Mark") -> bool:
        """A merge lowers a day's rows and not its events, so it must not pass for a change."""
        return (self.events, self.newest_ms, self.repeated_orders) == (
            other.events,
            other.newest_ms,
            other.repeated_orders,
        )


@dataclass
class Built:
    built_as: int = 1  # the FORMAT
    method: Any = None  # the settings that shaped it
    marks: dict[date, Mark] = field(default_factory=dict)
    identities: Any = None  # the identity map's stamp
    complete_through: date = NEVER  # the last day whose hits were loaded after it had ended
    history_from: date = NEVER  # the first day that is no stray
    unfinished: list[date] = field(default_factory=list)  # days that a killed refresh was working on

    @property
    def rule(self) -> Rule | None:
        """The one by which the stored sessions were cut, whatever the settings say now."""
        return Rule(**self.method[1]) if self.method else None

    @property
    def usual_funnel(self) -> list[str]:
        """The steps for a user who has named none: GA4's shop events where the site sends them."""
        sent = {name for mark in self.marks.values() for name in mark.shop_events}
        if sent.isdisjoint({"view_item", "begin_checkout"}):
            return PAGE_FUNNEL
        return [name for name in SHOP_EVENTS if name in sent or name == "purchase"]


def read_built(workspace: Workspace) -> Built:
    """If the record is absent or damaged, nothing counts as built."""
    state = read_state(workspace.web_state)
    try:
        marks = {date.fromisoformat(day): _mark(mark) for day, mark in state.get("marks", {}).items()}
        return Built(
            built_as=state.get("built_as", 1),
            method=state.get("method"),
            marks=marks,
            identities=state.get("identities"),
            complete_through=date.fromisoformat(state.get("complete_through", str(NEVER))),
            history_from=date.fromisoformat(state.get("history_from", str(min(marks, default=NEVER)))),
            unfinished=[date.fromisoformat(day) for day in state.get("unfinished", [])],
        )
    except (AttributeError, TypeError, ValueError):
        return Built()


def _mark(stored: Any) -> Mark:
    if isinstance(stored, list):  # format 1
        rows, newest_ms, repeated_orders, events = stored
        return Mark(rows, newest_ms, repeated_orders, events, loaded_ms=newest_ms)
    return Mark(**stored)


def write_built(workspace: Workspace, built: Built) -> None:
    marks = {str(day): asdict(mark) for day, mark in built.marks.items()}
    write_state(workspace.web_state, vars(built) | {"marks": marks})


def complete_through(workspace: Workspace) -> date:
    yesterday = workspace.today() - clock.DAY
    return min(read_built(workspace).complete_through, yesterday)


def out_of_date(workspace: Workspace) -> list[str]:
    """A sentence, if the web's figures may not be those of the hits that are stored."""
    state = read_state(workspace.web_state)
    if state.get("unfinished"):
        return ["A run is rebuilding the web's figures, or was stopped while it did."]
    if workspace.recall("has_unbuilt_hits") and workspace.web_state.exists():
        return ["The web's figures lack the hits that were loaded last. `footfall run` brings them up to date."]
    if (rule := Built(method=state.get("method")).rule) and rule != Rule.of_workspace(workspace):
        return [
            f"The web's figures were built with other settings than these: a gap of {rule.gap_us / 60e6:g} minutes"
            f"{', a cut at midnight' * rule.cuts_at_midnight}{', a cut at campaigns' * rule.cuts_on_campaign}, and "
            f"days in {rule.zone}. `footfall run` builds them with the params file's."
        ]
    return []
