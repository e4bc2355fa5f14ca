"""The published podcast tables, all made from the facts."""

from collections import Counter, defaultdict
from datetime import timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from footfall.core import clock, engine
from footfall.core.messages import counted, say
from footfall.core.state import digest, read_state, write_state
from footfall.inputs.tally import Tally, lines_table, save_lines
from footfall.podcast import imported, subscribers
from footfall.podcast.caveats import Totals
from footfall.podcast.days import Calendar
from footfall.podcast.episodes import Catalogue
from footfall.podcast.imported import HISTORY
from footfall.podcast.outcomes import NO_DAY
from footfall.podcast.rows import SEPARATOR
from footfall.podcast.store import State, Store
from footfall.workspace import marts
from footfall.workspace.folder import Workspace


class _Table(NamedTuple):
    columns: str  # between `date` and the count
    where: str  # the facts that it adds up
    total: str = "unique_downloads"


def _downloads(columns: str, field: str) -> _Table:
    """Each download is in exactly one fact that has the `field`, whichever format stored it."""
    return _Table(columns, f"measure = 'download' AND {field} IS NOT NULL")


_FROM_FACTS = {
    "podcast_downloads": _downloads("episode_id, client_name, device, device_kind, country, hour", "client_name"),
    "episode_stats": _downloads("episode_id, client_name", "client_name"),
    "podcast_devices": _downloads("device, device_kind", "device"),
    "podcast_countries": _downloads("country, region", "country"),
    "podcast_hours": _Table("hour", f"measure = 'download' AND (hour IS NOT NULL OR label = '{HISTORY}')"),
    "podcast_history": _Table("episode_id", f"measure = 'download' AND label = '{HISTORY}'"),
    "podcast_unknown_agents": _Table("product_token", "product_token <> ''"),
    "podcast_referrers": _Table("label AS referrer", "measure = 'referrer'"),
    "podcast_served": _Table("episode_id, label AS share_served", "measure = 'served'"),
    "podcast_listeners": _Table("", "measure = 'listeners'", "listeners"),
    "podcast_funnel": _Table("label AS outcome", "measure = 'funnel'", "lines"),
    "podcast_method": _Table(
        "if(measure = 'download', 'place', measure) AS topic, coalesce(address_kind, label) AS detail",
        "measure IN ('method', 'threshold', 'estimated', 'flagged', 'addresses') OR address_kind <> ''",
        "amount",
    ),
}
ALL_BY_DAY = (*_FROM_FACTS, "podcast_subscribers")
WHOLE = ("podcast_days", "podcast_episodes", "podcast_shows")
_PUBLISHED = "published.json"


def changed_days(state: State, since_version: int) -> list[int]:
    """A new tenant may own earlier lines, which until then were nobody's."""
    return sorted(day for day, version in state.facts.items() if max(version, state.tenants_version) > since_version)


def publish_afresh_next(workspace: Workspace) -> None:
    """Under another layout, episodes that were published may no longer exist."""
    (workspace.podcast / _PUBLISHED).unlink(missing_ok=True)


def publish(workspace: Workspace, store: Store, catalogue: Catalogue, history: pa.Table) -> None:
    """Publish what has changed since the last publication that finished."""
    state, record = store.state, workspace.podcast / _PUBLISHED
    done = read_state(record)
    names = [*ALL_BY_DAY, *WHOLE]
    is_whole = done.get("origin") == state.origin and done.get("tables") == names
    is_whole = is_whole and all(marts.has(workspace, name) for name in names)
    days = changed_days(state, done["version"] if is_whole else 0)
    facts = store.read_facts(days)
    filled = _history_facts(workspace, state, facts, catalogue, history)
    # History, the files of a GUID and the feeds' paths bear on any day, so a change in them publishes all.
    own_feeds = subscribers.own_feeds(workspace.settings.podcast)
    given = digest((filled.to_pydict(), sorted(catalogue.same_as.items()), own_feeds))
    unused = (pc.sum(history["downloads"]).as_py() or 0) - (pc.sum(filled["amount"]).as_py() or 0)
    if unused and given != done.get("given"):
        say(f"`podcast.history` has {counted(unused, 'download')} on days that the logs cover, which are left out.")
    if is_whole and given != done.get("given"):
        is_whole, days = False, changed_days(state, 0)
        facts = store.read_facts(days)
    if not is_whole:
        record.unlink(missing_ok=True)  # or after a kill, a change that is undone would stay half published
    dates = [clock.day_numbered(day) if day != NO_DAY else None for day in days]
    if is_whole:
        filled = filled.filter(pc.is_in(filled["day"], pa.array(days, pa.int32())))
    newcomers = [file.partition(SEPARATOR)[0] for file in filled["subject"].unique().to_pylist()]
    facts = pa.concat_tables(
        [_named(facts, state.tenants, catalogue.same_as), _named(filled, newcomers, catalogue.same_as)]
    )

    def publish_table(name: str) -> None:
        rows = _rows_of(name, facts) if name in _FROM_FACTS else subscribers.table(facts, state.tenants, own_feeds)
        marts.publish(workspace, name, rows, dates if is_whole else None)

    list(engine.in_parallel(publish_table, ALL_BY_DAY if days or not is_whole else ()))
    _publish_episodes(workspace, facts, catalogue, is_whole)
    _publish_shows(workspace, catalogue.show_titles())
    dated = sorted(set(state.facts) - {NO_DAY})
    closed, today = set(state.closed), Calendar(workspace.zone).today
    status = {
        "date": pa.array(map(clock.day_numbered, dated), pa.date32()),
        "is_provisional": pa.array(
            [day >= state.open_from and (day not in closed or day > today) for day in dated], pa.bool_()
        ),
        "is_approximate": pa.array([day in state.approximate for day in dated], pa.bool_()),
        "is_estimate": pa.array([day in state.estimated for day in dated], pa.bool_()),
    }
    marts.publish(workspace, "podcast_days", pa.table(status))
    logs = ((store.memory.sources.get(number), Tally(**tally)) for number, tally in state.unparsed.items())
    save_lines(workspace, "podcast", lines_table((log.name, tally) for log, tally in logs if log))
    write_state(workspace.log_hours, _lines_by_hour(state))
    write_state(record, {"origin": state.origin, "version": state.version, "tables": names, "given": given})


def _lines_by_hour(state: State) -> dict[str, list[int]]:
    """For each day. All lines show how far a log reaches, and a small show's few downloads would not."""
    written_in, zone = ZoneInfo(state.method["log_timezone"]), ZoneInfo(state.method["timezone"])
    hours: dict[str, list[int]] = defaultdict(lambda: [0] * 24)
    for hour, (lines, _) in state.tallies.items():
        at = (clock.EPOCH + timedelta(hours=hour)).replace(tzinfo=written_in).astimezone(zone)
        hours[str(at.date())][at.hour] += lines
    return hours


def _history_facts(
    workspace: Workspace, state: State, changed: pa.Table, catalogue: Catalogue, history: pa.Table
) -> pa.Table:
    """They are never stored, so a corrected file, or a log that turns up, replaces them."""
    if not len(history):
        return changed.slice(0, 0)
    history = imported.with_files(history, state.tenants, catalogue.other_names())
    catalogue.note_served((), elsewhere=history["file"].unique().to_pylist())
    funnels = [_rows_of("podcast_funnel", _named(changed, state.tenants, {}))]
    funnels += [marts.read(workspace, "podcast_funnel")] if marts.has(workspace, "podcast_funnel") else []
    return imported.uncovered(history, pa.concat_tables(funnels), list(state.facts))


def _named(facts: pa.Table, tenants: list[str], same_as: dict[str, str]) -> pa.Table:
    """With `date`, `tenant_id` and `episode_id`. Lines that belong to no tenant that exists have a null one."""
    subjects = facts["subject"].combine_chunks().dictionary_encode()
    parts = [same_as.get(subject, subject).partition(SEPARATOR) for subject in subjects.dictionary.to_pylist()]
    existing = set(tenants)
    named = {
        "tenant_id": [tenant if tenant in existing else None for tenant, _, _ in parts],
        "episode_id": [episode for _, _, episode in parts],
    }
    for name, values in named.items():
        facts = facts.append_column(name, pa.array(values, pa.string()).take(subjects.indices))
    days = pc.if_else(pc.equal(facts["day"], NO_DAY), None, facts["day"])
    return facts.append_column("date", days.cast(pa.date32()))


def _rows_of(name: str, facts: pa.Table) -> pa.Table:
    columns, where, total = _FROM_FACTS[name]
    query = engine.sql("podcast/table", columns=columns and f"{columns},", total=total, where=where)
    return engine.evaluate(query, facts)


def _publish_episodes(workspace: Workspace, facts: pa.Table, catalogue: Catalogue, is_whole: bool) -> None:
    """One row for each episode that was ever downloaded. `date` is its release, if that is known."""
    is_episode = pc.or_(pc.equal(facts["measure"], "served"), pc.equal(facts["label"], HISTORY))
    files = {catalogue.same_as.get(file, file) for file in facts["subject"].filter(is_episode).unique().to_pylist()}
    before = marts.read(workspace, "podcast_episodes").to_pylist() if is_whole else []
    rows = []
    for file in sorted(files | {SEPARATOR.join((row["tenant_id"], row["episode_id"])) for row in before}):
        episode, (tenant, name) = catalogue.episode(file), file.split(SEPARATOR)
        day = clock.day_of(episode.released_us, workspace.zone) if episode.released_us > 0 else None
        rows.append({"tenant_id": tenant, "date": day, "episode_id": name, "title": episode.title})
    if not is_whole or sorted(map(str, rows)) != sorted(map(str, before)):
        schema = pa.schema(
            {"tenant_id": pa.string(), "date": pa.date32(), "episode_id": pa.string(), "title": pa.string()}
        )
        marts.publish(workspace, "podcast_episodes", pa.Table.from_pylist(rows, schema))


def _publish_shows(workspace: Workspace, titles: dict[str, str]) -> None:
    """Every published table has a `date`. Here it is empty."""
    schema = pa.schema({"tenant_id": pa.string(), "date": pa.date32(), "title": pa.string()})
    rows = pa.Table.from_pylist([{"tenant_id": tenant, "title": title} for tenant, title in titles.items()], schema)
    if not marts.has(workspace, "podcast_shows") or not rows.equals(marts.read(workspace, "podcast_shows")):
        marts.publish(workspace, "podcast_shows", rows)


def totals(facts: pa.Table) -> Totals:
    """The facts about the funnel and the addresses, added up by topic and detail."""
    query = """
        SELECT if(measure = 'download', 'place', measure), coalesce(address_kind, label), sum(amount)::BIGINT
        FROM rows WHERE measure IN ('funnel', 'estimated', 'addresses', 'listeners') OR address_kind <> ''
        GROUP BY ALL
    """
    found = engine.evaluate(query, facts).columns
    return Counter(
        {(topic, detail): amount for topic, detail, amount in zip(*(c.to_pylist() for c in found), strict=True)}
    )
