"""Give each line of a block its outcome. What passes every filter becomes rows."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from footfall.formats.catalogue import Format
from footfall.inputs.marks import NO_TIME, Flags, Ints
from footfall.podcast import addresses, feed_fetches, fingerprints
from footfall.podcast.agents import WATCH_COPY, Rules
from footfall.podcast.clues import Asked, Clues
from footfall.podcast.headers import Headers
from footfall.podcast.layout import AUDIO, DEFAULT_TENANT, Layout, ending_of, may_hold_an_address
from footfall.podcast.proxies import Origins, Proxies
from footfall.podcast.requests import RequestReader, times_of
from footfall.podcast.rows import ROW, Labels, Rows, encoded, join, utc_days
from footfall.workspace.folder import Workspace
from footfall.workspace.settings import Podcast

PROBE_BYTES = 2
NOT_MODIFIED = 304
NO_DAY = 0


class Outcome(IntEnum):
    """In order: the first that fits a line is its outcome."""

    UNPARSED = 0
    NOT_AN_ACCESS_LINE = 1
    NOT_MEDIA = 2
    METHOD_OR_STATUS = 3
    PROBE = 4
    WATCH_COPY = 5
    BOT = 6
    BLOCKED_ADDRESS = 7
    BELOW_THRESHOLD = 8
    REPEAT = 9
    DOWNLOAD = 10

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


PASSED = Outcome.BELOW_THRESHOLD  # until its window says more


class Fault(IntEnum):
    """What keeps a line from being a request, which tells what is wrong with a log that has no other lines."""

    NONE = 0
    NO_TIME = 1
    NO_ADDRESS = 2
    OTHER_RECORD = 3  # such as a line from another of the server's loggers
    RENAMED_KEYS = 4
    NO_RECORD = 5


@dataclass(frozen=True)
class Sorted:
    """A block of lines. Each array has an entry for each line, but `rows` only for those that passed."""

    at_us: Ints  # or NO_TIME
    is_header: Flags
    written_us: Ints  # the time as the log spells it, which no setting changes
    mark: Ints
    has_id: Flags  # its mark tells it from every other request
    seal: Ints
    outcome: Ints
    fault: Ints
    tenant: Ints  # a label
    proves_tenant: Flags  # it shows that its tenant exists
    rows: Rows
    fetches: pa.Table  # of feeds, by aggregators that state their subscribers


class _File(NamedTuple):
    """What a host and path ask for. The first three are labels, or 0 for no episode."""

    file: int
    tenant: int
    unserved_tenant: int  # where the file was not served
    path: int  # a digest
    is_named_by_host: bool
    is_passed_over: bool  # audio that the layout has no place for


class Sorter:
    def __init__(
        self, workspace: Workspace, rules: Rules, labels: Labels, salt_of: Callable[[int], str], layout: Layout
    ) -> None:
        self._settings: Podcast = workspace.settings.podcast
        self._rules, self._labels, self._salt_of = rules, labels, salt_of
        self._atlas = addresses.Atlas(workspace.settings)
        self._layout = layout
        self._reader = RequestReader(self._settings.forwarded_header)
        self._proxies, self.clues = Proxies(self._settings), Clues()
        # Each distinct text is looked at once.
        remembering = lru_cache(1 << 17)
        self._file, self._agent = remembering(self._describe_file), remembering(self._describe_agent)
        self._referrer = remembering(self._describe_referrer)

    def _describe_file(self, host: str, path: str) -> _File:
        if not (found := self._layout.file_of(host, path)):
            return _File(0, 0, 0, fingerprints.number_of(path), False, ending_of(path) in AUDIO)
        # Until a file of its is served, a tenant is whatever a scanner typed, which could be an address.
        names = join(*found, ending_of(path)), found[0], "" if may_hold_an_address(found[0]) else found[0]
        file, tenant, unserved = map(self._labels.number, names)
        is_named_by_host = bool(host) and (found[0] == DEFAULT_TENANT or found != self._layout.file_of("", path))
        return _File(file, tenant, unserved, fingerprints.number_of(path), is_named_by_host, False)

    def _files(self, fields: pa.Table) -> tuple[Asked, dict[str, Ints]]:
        """What the lines asked for, and the fields of each line's `_File`."""
        (host, hosts), (path, paths) = encoded(fields["host"]), encoded(fields["path"])
        code, pairs = encoded(host.astype(np.int64) * len(paths) + path)
        host, path = np.divmod(pairs.to_numpy(), len(paths))
        names = hosts.take(host).to_pylist(), paths.take(path).to_pylist()
        files = dict(zip(_File._fields, np.array(list(map(self._file, *names)), np.int64).T, strict=True))
        asked = Asked(code, *names, files["tenant"], files.pop("is_passed_over") == 1)
        return asked, {name: values.take(code) for name, values in files.items()}

    def _describe_agent(self, text: str) -> tuple[int, ...]:
        agent = self._rules.classify(text)
        outcome = Outcome.WATCH_COPY if agent.client == WATCH_COPY else Outcome.BOT if agent.is_bot else PASSED
        client = self._labels.number(join(agent.client, agent.device, agent.device_kind, agent.token))
        is_aggregator = feed_fetches.states_subscribers(text)
        return int(outcome), client, int(agent.is_browser), int(is_aggregator), fingerprints.number_of(text)

    def _describe_referrer(self, url: str) -> tuple[int]:
        return (self._labels.number(self._rules.referrer(url)),)

    def sort(self, text: pa.Array, format: Format, headers: Headers) -> Sorted:
        fields = self._reader.fields(text, format, headers)
        written_us = at_us = times_of(fields, "UTC")
        if self._settings.log_timezone != "UTC":
            at_us = times_of(fields, self._settings.log_timezone)
        is_record, is_access, status, size, start = (
            fields[name].to_numpy() for name in ("is_record", "is_access", "status", "size", "start")
        )
        is_served = pc.equal(fields["method"], "GET").to_numpy() & ((status == 200) | (status == 206))
        origins = self._proxies.origins(fields)
        has_address = origins.listener.is_valid().to_numpy(zero_copy_only=False)[origins.code]
        asked, files = self._files(fields)
        by_agent, client, is_browser, is_aggregator, agent = _looked_up(fields["agent"], self._agent)
        tests = {
            Outcome.UNPARSED: ~is_record | (is_access & ((at_us == NO_TIME) | ~has_address)),
            Outcome.NOT_AN_ACCESS_LINE: ~is_access,
            Outcome.NOT_MEDIA: files["file"] == 0,
            Outcome.METHOD_OR_STATUS: ~is_served,
            Outcome.PROBE: size <= PROBE_BYTES,
            Outcome.WATCH_COPY: by_agent == Outcome.WATCH_COPY,
            Outcome.BOT: by_agent == Outcome.BOT,
            Outcome.BLOCKED_ADDRESS: self._atlas.are_blocked(origins.whole)[origins.code],
        }
        outcome = np.select(list(tests.values()), list(tests), PASSED)
        self.clues.note(asked, outcome, status, size, is_served, outcome == PASSED)
        faults = {
            Fault.NONE: outcome > Outcome.NOT_AN_ACCESS_LINE,
            Fault.NO_TIME: is_access & (at_us == NO_TIME),
            Fault.NO_ADDRESS: is_access,
            Fault.OTHER_RECORD: at_us != NO_TIME,
            Fault.RENAMED_KEYS: is_record,
        }
        fault = np.select(list(faults.values()), list(faults), Fault.NO_RECORD)
        mark = fingerprints.of_requests(written_us, files["path"], fields)
        if len(broken := np.flatnonzero(written_us == NO_TIME)):
            mark[broken] = fingerprints.of_broken_lines(text.take(broken))
        seal = fingerprints.mixed(mark, origins.seal) % fingerprints.SEALS

        passed = np.flatnonzero(outcome == PASSED)
        rows = np.empty(len(passed), ROW)
        columns = {"at_us": at_us, "start": start, "size": size, "length": fields["length"].to_numpy()}
        for name, values in (columns | {"file": files["file"], "client": client, "agent": agent}).items():
            rows[name] = values.take(passed)
        # OPAWG reads the referrer only for browsers, where it tells one web player from another.
        in_browser = np.flatnonzero(is_browser.take(passed))
        rows["referrer"] = 0
        if len(in_browser):
            rows["referrer"][in_browser] = _looked_up(fields["referrer"].take(passed[in_browser]), self._referrer)[0]
        self._hide_addresses(rows, passed, origins)

        was_served, was_refused = outcome > Outcome.METHOD_OR_STATUS, outcome == Outcome.METHOD_OR_STATUS
        tenant = np.select([was_served, was_refused], [files["tenant"], files["unserved_tenant"]])
        # A folder must be there to be served from. But many servers answer to any host that a scanner makes up.
        proves_tenant = np.where(files["is_named_by_host"], outcome == PASSED, was_served)
        is_fetch = (is_aggregator == 1) & (outcome == Outcome.NOT_MEDIA) & (is_served | (status == NOT_MODIFIED))
        fetches = feed_fetches.described(fields, np.flatnonzero(is_fetch), self._rules)
        has_id = (fields["request_id"].to_numpy() != 0) & (fault == Fault.NONE)
        return Sorted(
            at_us,
            headers.is_header,
            written_us,
            mark,
            has_id,
            seal,
            outcome,
            fault,
            tenant,
            proves_tenant,
            rows,
            fetches,
        )

    def _hide_addresses(self, rows: Rows, lines: Ints, origins: Origins) -> None:
        codes = 2 * origins.code[lines] + origins.is_header_ignored[lines]  # an address may come with and without one
        for day, some in utc_days(rows):
            places, used = encoded(codes[some])
            address, is_ignored = np.divmod(used.to_numpy(), 2)
            distinct = origins.listener.take(address)
            kinds = pa.array(["", "header ignored", "proxy"]).take(np.where(origins.is_proxy[address], 2, is_ignored))
            own, tomorrow = addresses.salted(distinct, (self._salt_of(day), self._salt_of(day + 1)))
            rows["address"][some], rows["next_address"][some] = own[places], tomorrow[places]
            rows["place"][some] = self._atlas.places(distinct, kinds, self._labels)[places]


def _looked_up(column: pa.ChunkedArray, describe: Callable[[str], tuple[int, ...]]) -> list[Ints]:
    codes, distinct = encoded(column)
    return [values.take(codes) for values in np.array(list(map(describe, distinct.to_pylist())), np.int64).T]
