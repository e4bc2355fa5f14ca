"""The podcast charts: downloads by day, tenant, episode and audience, and what became of each log line."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from footfall.metrics.period import Period
from footfall.podcast.facts import SERVED
from footfall.podcast.imported import HISTORY
from footfall.podcast.outcomes import Outcome
from footfall.report import history
from footfall.report.charts import TOP, Chart, ranking
from footfall.report.plots import Column
from footfall.report.podcast_figures import PodcastFigures
from footfall.report.podcast_tables import country_names

DOWNLOADS = Column("Downloads", amount="Downloads")
IMPORTED = "Imported history"
_MEANINGS = {
    Outcome.UNPARSED: "A line that could not be read",
    Outcome.NOT_AN_ACCESS_LINE: "A message from the server, and no request",
    Outcome.NOT_MEDIA: "A request for a page, a feed or a picture",
    Outcome.METHOD_OR_STATUS: "No audio was sent: the app only asked about the file, or got an error or a redirect",
    Outcome.PROBE: "An app tested the file by fetching at most two bytes",
    Outcome.WATCH_COPY: "An Apple Watch copied what its phone had fetched",
    Outcome.BOT: "A crawler or another program, and no listener",
    Outcome.BLOCKED_ADDRESS: "From a network that is left out, such as a data centre",
    Outcome.BELOW_THRESHOLD: "Too little was fetched to count: as a rule, under a minute of audio",
    Outcome.REPEAT: "A further request for a download that is already counted",
    Outcome.DOWNLOAD: "The first request of a listener who fetched enough of an episode",
}


def _ranked(
    title: str, label: str, columns: Mapping[str, Mapping[Any, int]], name_of: Callable[[Any], str], **options: Any
) -> Chart:
    """`columns` has the downloads under each heading. Keys that get the same name are added together."""
    names = {key: name_of(key) for key in set().union(*columns.values())}
    amounts = {name: dict.fromkeys(columns, 0) for name in names.values()}
    for heading, downloads in columns.items():
        for key, count in downloads.items():
            amounts[names[key]][heading] += count
    return ranking(title, label, [Column(heading, amount=heading) for heading in columns], amounts, **options)


def _by_span(topic: PodcastFigures, by: str, spans: tuple[int, ...]) -> dict[str, Mapping[Any, int]]:
    """One day says little about which are the best, so its page ranks them by the longest span."""
    if len(topic.period) > 1 or not topic.is_whole:
        return {"Downloads": topic.downloads(by)} if topic.days.present else {}
    known = [span for span in spans if topic.days_of(topic.last(span)).present]
    return {f"{span} days" if span > 1 else "This day": topic.downloads(by, topic.last(span)) for span in known}


def _with_periods(topic: PodcastFigures, chart: Chart) -> Chart:
    """Name the days of each column that does not have the page's own."""
    spans = {"3 days": 3, "7 days": 7, "30 days": 30}
    headings = [column.heading for column in chart.columns]
    others = [f"{name}: {topic.days_of(topic.last(spans[name])).covers}." for name in headings if name in spans]
    others += [f"All time: {topic.all_days.covers}."] if "All time" in headings else []
    note = chart.note.replace("by 30 days", "by the downloads of 30 days")
    return replace(chart, note=" ".join([note, *others]))


def downloads(topic: PodcastFigures) -> Chart | None:
    return history.trend("Downloads by day", DOWNLOADS, topic.series, topic.days)


def listeners(topic: PodcastFigures) -> Chart | None:
    if topic.listeners is None:
        return None
    days = topic.days_of(topic.period, with_history=False)
    return history.trend("Listeners by day", Column("Listeners"), topic.listeners, days)


def tenants(topic: PodcastFigures) -> Chart | None:
    if not (columns := _by_span(topic, "tenant", (30, 7, 1))):
        return None
    every = len(topic.tables.first_days)
    return _with_periods(
        topic, _ranked("Tenants", "Tenant", columns, topic.tables.full_name, top=2 * TOP, longest=every)
    )


def episodes_of_all(topic: PodcastFigures) -> Chart | None:
    def name_of(key: Any) -> str:
        tenant, episode = key if topic.tenant is None else (topic.tenant, key)
        title = topic.tables.episodes.get(tenant, {}).get(episode, [episode])[0]
        return f"{tenant}: {episode}" if title == episode else f"{tenant}: {title} ({episode})"

    return _ranked("Episodes", "Episode", {"Downloads": topic.downloads("episode")}, name_of)


def episodes(topic: PodcastFigures) -> Chart | None:
    """Every one, even with no download in the period."""
    columns = _by_span(topic, "episode", (30, 7, 3, 1))
    columns |= {"All time": topic.all_time} if topic.is_whole else {}
    if not columns:
        return None
    names = topic.episode_names
    chart = _ranked("Episodes", "Episode", columns, lambda one: names.get(one, one), top=2 * TOP, longest=len(names))
    return _with_periods(topic, chart)


def months(topic: PodcastFigures) -> Chart | None:
    """On a page of several days, every month up to its end."""
    if len(topic.period) == 1 or not topic.is_whole or not topic.all_days.present:
        return None
    rows = []
    for month in reversed(topic.tables.months_of(topic.known)):
        if month.first > topic.all_days.present[-1]:
            continue
        so_far = month if month.last <= topic.period.last else Period(month.first, topic.period.last)
        rows.append((topic.days_of(so_far).covers, topic.total(so_far)))
    total = ("Total", sum(count for _, count in rows))
    columns = [Column("Month", "text"), DOWNLOADS]
    return Chart("ranking", "All time, by month", columns, rows, "Newest first.", topic.all_days.covers, total=total)


def hours(topic: PodcastFigures) -> Chart | None:
    counts = topic.downloads("hour")
    if not counts.keys() - {None}:
        return None
    rows = [(f"{hour:02}:00", counts.get(hour, 0)) for hour in range(24)]
    unnamed = ("Hour not known", counts[None]) if None in counts else None
    note = f"The hour is not known for {counts[None]:,} more." if unnamed else ""
    columns, total = [Column("Hour", "text"), DOWNLOADS], ("Total", sum(counts.values()))
    return Chart("columns", "Downloads by hour", columns, rows, note, unnamed=unnamed, total=total)


def _audience(title: str, by: str, names: Callable[[], Mapping[str, str]] = dict) -> Callable[[Any], Chart | None]:
    def chart(topic: PodcastFigures) -> Chart | None:
        columns = {"Downloads": topic.downloads(by)} if topic.days.present else {}
        if len(topic.period) == 1 and topic.is_whole:  # its headlines cover 30 days too
            columns["30 days"] = topic.downloads(by, topic.last(30))
        if not any(columns.values()):
            return None
        named = {HISTORY: IMPORTED, **names()}
        return _with_periods(topic, _ranked(title, by.capitalize(), columns, lambda key: named.get(key, key or "")))

    return chart


def _some(title: str, label: str, table: str, column: str, rest: str) -> Callable[[Any], Chart | None]:
    """A ranking of what only some downloads have."""

    def chart(topic: PodcastFigures) -> Chart | None:
        if not (counts := topic.stored(table, column)):
            return None
        counts = {**counts, "": topic.total(topic.period) - sum(counts.values())}
        return _ranked(title, label, {"Downloads": counts}, str, unnamed=rest)

    return chart


def served(topic: PodcastFigures) -> Chart | None:
    if not (counts := topic.stored("podcast_served", "episode_id", "share_served")):
        return None
    found = {share for _, share in counts}
    shares = [share for share in SERVED if share in found]
    amounts: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(["Downloads", "measured", *shares], 0))
    for (episode, share), count in counts.items():
        row = amounts[topic.episode_names.get(episode, episode)]
        row[share] = count
        row["Downloads"] = row["measured"] = row["measured"] + count
    amounts[""]["Downloads"] = topic.total(topic.period) - sum(counts.values())
    columns = [Column(share.replace(" to ", "–").capitalize(), "share", share, "measured") for share in shares]
    note = "Bytes served include what sat in buffers, so they do not say how much was heard."
    chart = ranking(
        "How much of the file was served", "Episode", [DOWNLOADS, *columns], amounts, note, unnamed=IMPORTED
    )
    return replace(chart, kind="heat")


def log_lines(topic: PodcastFigures) -> Chart | None:
    if not (lines := Counter(topic.stored("podcast_funnel", "outcome"))):
        return None
    found = [outcome for outcome in Outcome if outcome.label in lines]
    rows = [(outcome.label.capitalize(), lines[outcome.label]) for outcome in found]
    meanings = (
        f"{outcome.label.capitalize()}: {_MEANINGS[outcome][0].lower()}{_MEANINGS[outcome][1:]}." for outcome in found
    )
    note = " ".join(["Each log line ends in one row.", *meanings])
    note += " Imported history has no log lines." * bool(topic.days.imported)
    columns = [Column("Outcome", "text"), Column("Lines")]
    return Chart("ranking", "From log lines to downloads", columns, rows, note, total=("Total", lines.total()))


AUDIENCE = {
    "hours": hours,
    "apps": _audience("Apps", "app"),
    "podcast_devices": _audience("Devices", "device"),
    "podcast_countries": _audience("Countries", "country", country_names),
    "web_players": _some("Web players", "Referrer", "podcast_referrers", "referrer", "No web player"),
    "unknown_agents": _some("Unrecognised agents", "Product", "podcast_unknown_agents", "product_token", "All others"),
}
