"""Whose address a request has, when proxies have passed it on.

Each proxy appends its peer's address to the forwarding header, after whatever the client wrote there. So the chain is
read from its end, and only for as long as each entry was written by a proxy.
"""

from ipaddress import ip_network
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from footfall.inputs.marks import Flags, Ints
from footfall.podcast.addresses import normalise
from footfall.podcast.block_lists import read_block_lists
from footfall.podcast.fingerprints import byte_sums
from footfall.podcast.networks import Networks, flags_of
from footfall.podcast.rows import encoded
from footfall.workspace.settings import Podcast

_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "fc00::/7", "fe80::/10")
_LOOPBACK = ("127.0.0.0/8", "::1")
_RESERVED = ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32")
_UNIX_SOCKETS = ("unix:", "@")  # as nginx and Caddy log such a peer
_NONE = -1


class Origins(NamedTuple):
    """Where a block's requests came from."""

    code: Ints  # for each line, its place in the next three
    whole: pa.Array
    listener: pa.Array
    is_proxy: Flags
    is_header_ignored: Flags  # for each line
    seal: Ints  # for each line, a few bits of the address as it was logged, which no setting changes


class _Chains(NamedTuple):
    """For each of some chains, places among the addresses, or _NONE."""

    first: Ints
    last: Ints
    last_stranger: Ints  # the last that is no proxy


class Proxies:
    def __init__(self, settings: Podcast) -> None:
        cloudflare, _ = read_block_lists([Path(__file__).with_name("cloudflare.txt")], "utf-8")
        self._networks = Networks([*cloudflare, *map(ip_network, (*_PRIVATE, *_LOOPBACK, *settings.proxies))])
        self._is_header_named = bool(settings.forwarded_header)
        self._loopback = Networks(list(map(ip_network, _LOOPBACK)))
        self._not_public = Networks(list(map(ip_network, (*_PRIVATE, *_LOOPBACK, *_RESERVED))))

    def origins(self, fields: pa.Table) -> Origins:
        """From the columns `address`, `forwarded` and `peer`, which is set where the server itself saw past a proxy."""
        lines = np.flatnonzero(pc.not_equal(fields["forwarded"], "").to_numpy())
        chain, chains = encoded(fields["forwarded"].take(lines))
        lists = pc.split_pattern(chains, ",")
        codes, distinct = encoded(pa.chunked_array([*fields["address"].chunks, _bare(lists.flatten())], pa.string()))
        code, entries = codes[: len(fields)].astype(np.int64), codes[len(fields) :]
        whole, listener = normalise(distinct)
        is_proxy = self._networks.hold(whole) | flags_of(pc.is_in(distinct, pa.array(_UNIX_SOCKETS)))
        is_address = flags_of(pc.match_substring(whole, ".")) | flags_of(pc.match_substring(whole, ":"))  # no hash
        read = _read(entries, pc.list_parent_indices(lists).to_numpy(), len(chains), is_address, is_proxy)
        first, last, last_stranger = (places[chain] for places in read)

        # Caddy, once told to trust its peer, takes the chain's first address for `client_ip`, forged or not.
        logged = code[lines]
        has_peer = pc.not_equal(fields["peer"], "").to_numpy()[lines]
        is_believed = is_proxy[logged] | (has_peer & (logged == first))
        if len(lines) and not self._is_header_named:
            # Someone who tries the server by hand at its loopback address makes up a chain with no public address.
            is_public = ~self._not_public.hold(whole)[entries]
            public = np.bincount(pc.list_parent_indices(lists).to_numpy(), is_public, len(chains))
            is_made_up = (public == 0) & (np.asarray(pc.list_value_length(lists)) > 1)
            is_local = flags_of(pc.starts_with(fields["host"].take(lines).combine_chunks(), "127."))
            is_believed &= ~(self._loopback.hold(whole)[logged] & is_local & is_made_up[chain])
        # A chain of proxies alone comes from a listener inside the network.
        named = np.where(last_stranger != _NONE, last_stranger, last)
        code[lines] = np.where(is_believed & (named != _NONE), named, logged)
        is_ignored = np.zeros(len(fields), bool)
        is_ignored[lines] = ~is_believed & ~has_peer & (last_stranger != _NONE) & (last_stranger != logged)
        return Origins(code, whole, listener, is_proxy, is_ignored, byte_sums(distinct)[codes[: len(fields)]])


def _bare(entries: pa.Array) -> pa.Array:
    """The standard header `Forwarded` writes an entry as for="[2001:db8::1]:4711";proto=https."""
    if pc.any(pc.match_substring(entries, "=")).as_py():
        entries = pc.replace_substring_regex(entries, r'(?i)^(?:.*[ ;])?for=[\\"]*([^;\\"]*).*', r"\1")
    return pc.utf8_trim_whitespace(entries)


def _read(entries: Ints, chain: Ints, count: int, is_address: Flags, is_proxy: Flags) -> _Chains:
    """`entries` are those of all the chains in turn, and `chain` says whose each is."""

    def last_where(is_fit: Flags, step: int = 1) -> Ints:
        places = np.flatnonzero(is_fit)[::step]
        is_last = np.diff(chain[places], append=_NONE) != 0
        found = np.full(count, _NONE)
        found[chain[places[is_last]]] = entries[places[is_last]]
        return found

    # An entry such as `unknown` ends the search too: what stands before it is the client's own word.
    stranger, is_valid = last_where(~is_proxy[entries]), is_address[entries]
    last = last_where(np.ones(len(entries), bool))
    return _Chains(
        first=last_where(is_valid, step=-1),
        last=np.where(is_address[last], last, _NONE),
        last_stranger=np.where(is_address[stranger], stranger, _NONE),
    )
