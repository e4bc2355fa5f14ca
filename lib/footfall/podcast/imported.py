"""History: the downloads that another host counted, for the days that the logs do not cover."""

import posixpath
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from footfall.core import engine
from footfall.core.errors import InputError, nearest
from footfall.core.messages import say
from footfall.inputs.tables import read_table
from footfall.inputs.times import TimeReader, days_of
from footfall.podcast.facts import facts_of
from footfall.podcast.layout import AUDIO, VIDEO, site_name
from footfall.podcast.rows import SEPARATOR, join
from footfall.workspace.folder import Workspace

HISTORY = "(history)"  # stands for the app, device and country, which another host's totals do not have
# Each column, with the names that it may have. The published tables' own are among them.
_NAMES = {
    "tenant": ("tenant", "tenant_id"),
    "day": ("day", "date"),
    "episode": ("episode", "episode_id"),
    "downloads": ("downloads", "unique_downloads"),
}
_WHOLE_NUMBER = r"^(\d{1,12}|[1-9]\d{0,2}([,.' \x{a0}\x{202f}]\d{3}){1,3})$"
_SCHEMA = pa.schema({"tenant": pa.string(), "day": pa.int32(), "episode": pa.string(), "downloads": pa.int64()})


def read_history(workspace: Workspace) -> pa.Table:
    settings = workspace.settings
    if not (path := settings.podcast.history):
        return _SCHEMA.empty_table()
    if not path.is_file():
        raise InputError(f"`podcast.history` is not a file: {path}")
    found = read_table(path, [name for names in _NAMES.values() for name in names], settings.encoding)
    columns = {}
    for column, names in _NAMES.items():
        if not (present := [name for name in names if name in found]):
            raise InputError(f"{path} has no column {column!r}. History needs tenant, day, episode and downloads.")
        columns[column] = cells = found[present[0]]
        _require(path, cells, pc.invert(pc.match_substring_regex(cells, r"[\x00-\x1f]")), f"a value for {column}")
    downloads = pc.replace_substring_regex(columns["downloads"], r"[.,]00?$", "")
    _require(path, downloads, pc.match_substring_regex(downloads, _WHOLE_NUMBER), "a whole number of downloads")
    days = columns["day"]
    at_us = TimeReader(f"{path}, column day", workspace.zone, settings.date_order, lambda: [days]).read(days)
    _require(path, days, at_us.is_valid(), "a day such as 2026-06-14")
    columns["day"] = days_of(at_us.to_numpy(), workspace.zone)
    columns["downloads"] = pc.replace_substring_regex(downloads, r"\D", "")
    return pa.table(columns).cast(_SCHEMA)


def _require(path: Path, cells: pa.ChunkedArray, is_good: pa.ChunkedArray, wanted: str) -> None:
    if (row := pc.index(is_good.fill_null(False), False).as_py()) >= 0:
        raise InputError(f"{path}, data row {row + 1}: {(cells[row].as_py() or '')[:60]!r} is not {wanted}.")


def with_files(history: pa.Table, tenants: list[str], other_names: dict[str, str]) -> pa.Table:
    """With `file` for its tenant and episode, spelt as the logs have them."""
    spelt, own = {_plain(tenant): tenant for tenant in tenants}, set(tenants)
    joined = pc.binary_join_element_wise(history["tenant"], history["episode"], SEPARATOR)
    encoded, files, strangers = joined.combine_chunks().dictionary_encode(), [], set()
    for tenant, episode in (pair.split(SEPARATOR) for pair in encoded.dictionary.to_pylist()):
        tenant = tenant if tenant in own else spelt.get(_plain(tenant), tenant)
        stem, ending = posixpath.splitext(episode)
        episode = stem.lstrip("/") if ending[1:].lower() in AUDIO + VIDEO else episode
        files.append(other_names.get(join(tenant, episode.casefold()), join(tenant, episode)))
        strangers |= {tenant} - own
    for tenant in sorted(strangers) if tenants else ():
        say(f"`podcast.history` has the tenant {tenant!r}, which is in no log. {nearest(tenant, tenants)}")
    return history.append_column("file", pa.array(files, pa.string()).take(encoded.indices))


def _plain(tenant: str) -> str:
    return site_name(tenant) or tenant.casefold()


def uncovered(history: pa.Table, funnel: pa.Table, logged_days: list[int]) -> pa.Table:
    """As facts. The logs cover a tenant's day if they have lines on it, and the tenant had moved in by then."""
    with engine.connect() as connection:
        connection.register("history", history)
        connection.register("funnel", funnel)
        query = engine.sql("podcast/imported")
        rows = connection.sql(query, params={"logged_days": logged_days, "separator": SEPARATOR}).to_arrow_table()
    unknown = dict.fromkeys(("client_name", "device", "device_kind", "country"), HISTORY)
    return facts_of(rows["day"], rows["file"], "download", HISTORY, rows["downloads"], False, region="", **unknown)
