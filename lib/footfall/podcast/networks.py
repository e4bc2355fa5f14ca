"""Whether addresses lie in a set of networks."""

import ipaddress
import socket
from bisect import bisect_right
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from footfall.inputs.marks import Flags
from footfall.podcast.rows import encoded


class Networks:
    def __init__(self, networks: Collection[Any]) -> None:
        self._v4_edges, self._v6_edges = np.array(_edges(networks, 4), np.int64), _edges(networks, 6)

    def __bool__(self) -> bool:
        return bool(len(self._v4_edges) or self._v6_edges)

    def hold(self, whole: pa.Array) -> Flags:
        """For addresses as `normalise` gives them. A null or a hash is in no network."""
        is_v6, has_dot = (flags_of(pc.match_substring(whole, sign)) for sign in ":.")
        is_v4, edges_below = has_dot & ~is_v6, np.zeros(len(whole), np.int64)
        octets = pc.split_pattern(whole.filter(is_v4), ".").flatten().cast(pa.uint8()).to_numpy()
        edges_below[is_v4] = np.searchsorted(self._v4_edges, octets.view(">u4"), side="right")
        # IPv6 is looked up one by one, and its first group rules out nearly every address.
        group, groups = encoded(pc.split_pattern(whole.filter(is_v6), ":", max_splits=1).flatten()[::2])
        is_v6[is_v6.copy()] = np.array(list(map(self._may_hold, groups.to_pylist())), bool)[group]
        edges_below[is_v6] = [
            bisect_right(self._v6_edges, int.from_bytes(socket.inet_pton(socket.AF_INET6, address)))
            for address in whole.filter(is_v6).to_pylist()
        ]
        return np.asarray(edges_below % 2 == 1)

    def _may_hold(self, first_group: str) -> bool:
        start, end = ((int(first_group or "0", 16) + extra) << 112 for extra in (0, 1))
        edges_below = bisect_right(self._v6_edges, start)
        return edges_below % 2 == 1 or edges_below < bisect_right(self._v6_edges, end)


def _edges(networks: Collection[Any], version: int) -> list[int]:
    """Starts and ends in turn, so an address is inside a network if an odd number of them are at or below it."""
    merged = ipaddress.collapse_addresses(network for network in networks if network.version == version)
    return [int(network[0]) + extra for network in merged for extra in (0, network.num_addresses)]


def flags_of(truths: pa.Array) -> Flags:
    return np.asarray(truths.fill_null(False).to_numpy(zero_copy_only=False))
