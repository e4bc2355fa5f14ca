"""What a reader must know before trusting some downloads. Only the operator can act on advice about the server."""

from collections import Counter

from footfall.podcast.outcomes import Outcome

Totals = Counter[tuple[str, str]]  # by topic and detail
# A household has a few apps, however many episodes it takes. A proxy's address has everyone's.
APPS_OF_A_PROXY = 6

_MERGED = "listeners with the same app count as one, so downloads may be too low."
_LOG_THE_CHAIN = "Have the proxy send X-Forwarded-For and the server log it, or count the proxy's own log."
_NAME_THE_PROXY = "If they come through a proxy of yours, add its networks to `podcast.proxies`."
# By the kind of address: what it does to the figures, and the remedy.
_BY_KIND = {
    "hashed": ("Addresses in the log are hashed: countries are unknown, and an IPv6 listener may count twice.", ""),
    "masked": ("Addresses in the log are masked: neighbours with one app count as one, so downloads are too low.", ""),
    "private": (f"Addresses in the log are private, probably a proxy's: {_MERGED}", _LOG_THE_CHAIN),
    "proxy": (
        "Addresses in the log are a proxy's, such as Cloudflare's: several listeners may count as one, or one as "
        "several, and the countries are the proxy's.",
        _LOG_THE_CHAIN,
    ),
    "header ignored": (
        "",
        f"Most downloads have a forwarding header that was ignored, since no known proxy sent it. {_NAME_THE_PROXY}",
    ),
}


def caveats(sums: Totals, is_for_operator: bool) -> list[str]:
    downloads = sums["funnel", Outcome.DOWNLOAD.label]
    # Listeners who are merged behind a proxy make up less of the downloads for it, so a tenth is enough there.
    enough = dict.fromkeys(_BY_KIND, downloads / 2) | {"proxy": downloads / 10}
    found = [pair for kind, pair in _BY_KIND.items() if sums["place", kind] > enough[kind]]
    is_explained = any(effect for effect, _ in found)
    if not is_explained and sums["listeners", ""] >= APPS_OF_A_PROXY * max(sums["addresses", ""], 1):
        advice = "" if found else f"{_NAME_THE_PROXY} {_LOG_THE_CHAIN}"
        found.insert(0, (f"Many apps share very few addresses, perhaps a proxy's: {_MERGED}", advice))
    taken = [f"{lines:,} {name}" for (topic, name), lines in sums.most_common() if topic == "funnel"]
    if taken and not downloads:
        found.insert(0, (f"No line was a download. They were: {', '.join(taken)}.", ""))
    notes = (f"{effect} {advice}" if is_for_operator else effect for effect, advice in found)
    return [note.strip() for note in notes if note]
