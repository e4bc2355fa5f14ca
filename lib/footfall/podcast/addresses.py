"""What counting needs from an address: its listener form, its place, whether it is blocked, and its salted hash."""

import re
import socket
from functools import lru_cache
from pathlib import Path
from typing import Any

import iptocc
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from footfall.core import engine
from footfall.core.errors import InputError
from footfall.inputs import files
from footfall.podcast.block_lists import read_block_lists
from footfall.podcast.networks import Networks
from footfall.podcast.rows import Labels, join
from footfall.workspace.settings import Settings

_IPV4 = r"^(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){3}(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)$"
_MAPPED = bytes(10) + b"\xff\xff"
# Signs that addresses no longer tell listeners apart as they should. The first that fits wins.
KINDS = {
    "hashed": r"^[0-9a-f]{8}$",
    "masked": r"\.0$",
    "private": r"^(?:10\.|127\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|f[cde][0-9a-f]{2}:|::$)",
}


def _other_form(address: str) -> tuple[str | None, str | None]:
    """The whole address, and the listener's: IPv6 is cut to its /64, and mapped IPv4 is IPv4."""
    if "." in (address := address.strip()) or "[" in address:  # only these can have a port
        address = re.sub(r"^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$", r"\1\2", address)
    address = address.partition("%")[0]
    try:
        packed = socket.inet_pton(socket.AF_INET6, address)
    except (OSError, ValueError):
        return (address, address) if re.match(f"{_IPV4}|{KINDS['hashed']}", address, re.ASCII) else (None, None)
    if packed.startswith(_MAPPED):
        return (socket.inet_ntoa(packed[12:]),) * 2
    return address, socket.inet_ntop(socket.AF_INET6, packed[:8] + bytes(8))


def normalise(distinct: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each address whole, and in its listener form. Both are null if it is no address."""
    is_other = pc.invert(pc.match_substring_regex(distinct, _IPV4))
    forms = [_other_form(address) for address in distinct.filter(is_other).to_pylist()]
    whole, listener = (pa.array([form[place] for form in forms], distinct.type) for place in (0, 1))
    return pc.replace_with_mask(distinct, is_other, whole), pc.replace_with_mask(distinct, is_other, listener)


def salted(addresses: pa.Array, salts: tuple[str, str]) -> list[NDArray[np.int64]]:
    """The first 64 bits of SHA-256 under each salt."""
    query = "SELECT sha256($one || address), sha256($other || address) FROM rows"
    found = engine.evaluate(query, pa.table({"address": addresses}), one=salts[0], other=salts[1])
    return [_first_64_bits(digests.combine_chunks()) for digests in found.columns]


def _first_64_bits(digests: pa.Array) -> NDArray[np.int64]:
    """From hex text. Parsing it in SQL costs as much as the hashing, so eight digits at a time become their values."""
    each_byte = 0x0101010101010101
    digits = np.frombuffer(digests.buffers()[2], "<i8", 8 * len(digests)).reshape(-1, 8)[:, :2]
    values = (digits & 15 * each_byte) + 9 * (digits >> 6 & each_byte)  # a letter has bit 6 set, and `a` ends in 1
    return np.asarray(values[:, 0] << 4 | values[:, 1])


class Atlas:
    """Places and block lists."""

    def __init__(self, settings: Settings) -> None:
        self._databases = [
            _open_database(path) for path in files.find(settings.podcast.geoip, lambda path: path.suffix == ".mmdb")
        ]
        networks, self._systems = read_block_lists(files.find(settings.podcast.block_lists), settings.encoding)
        if self._systems and not any(
            re.search("ASN|ISP|Enterprise", db.metadata().database_type, re.I) for db in self._databases
        ):
            raise InputError("A block list names AS numbers, which needs an ASN database in `podcast.geoip`.")
        self._blocked = Networks(networks)
        self._record = lru_cache(1 << 16)(self._look_up)

    def _look_up(self, address: str) -> tuple[str, str, int]:
        record: dict[str, Any] = {}
        for database in self._databases if "." in address or ":" in address else ():
            record |= database.get(address) or {}
        region = (record.get("subdivisions") or [{}])[0].get("names", {}).get("en", "")
        country = record.get("country", {})
        code = country.get("iso_code", "") if isinstance(country, dict) else record.get("country_code", "")
        return code, region, record.get("autonomous_system_number", 0)

    def are_blocked(self, whole: pa.Array) -> NDArray[np.bool_]:
        if not self._blocked and not self._systems:
            return np.zeros(len(whole), bool)
        if pc.any(pc.match_substring_regex(whole, KINDS["hashed"])).as_py():
            raise InputError("The log's addresses are hashed, so no block list can apply. Remove one or the other.")
        are_listed = self._blocked.hold(whole)
        if self._systems:
            systems = [self._record(address)[2] if address else -1 for address in whole.to_pylist()]
            are_listed |= np.isin(systems, list(self._systems))
        return are_listed

    def places(self, addresses: pa.Array, kinds: pa.Array, labels: Labels) -> NDArray[np.int32]:
        """A label of country, region and kind for each. `kinds` hold where the address itself shows none."""
        texts = addresses.to_pylist()
        countries, regions = pa.array(iptocc.country_code(texts), pa.string()).fill_null(""), pa.scalar("")
        if self._databases:
            codes, regions = (pa.array([self._record(text)[place] for text in texts], pa.string()) for place in (0, 1))
            countries = pc.if_else(pc.equal(codes, ""), countries, codes)
        for kind, pattern in reversed(KINDS.items()):
            kinds = pc.if_else(pc.match_substring_regex(addresses, pattern), kind, kinds)
        return labels.encode(pc.binary_join_element_wise(countries, regions, kinds, join("", "")))


def _open_database(path: Path) -> Any:
    import maxminddb

    try:
        return maxminddb.open_database(path)
    except (maxminddb.InvalidDatabaseError, ValueError):
        raise InputError(f"{path} is not a database in MaxMind's format.") from None
