"""What the figures mean. One load holds every scenario, each under a counter of its own."""

from datetime import datetime, timedelta
from itertools import count

import pytest

import footfall
from support.cluster import Cluster
from support.hits import visit, write

pytestmark = pytest.mark.slow

DAY, SITE = "2026-03-09", "https://www.fjell.co.uk"
SETTINGS = {
    "own_domains": ["https://www.fjell.no/"],
    "sites": {"social": {"turprat.example": ["tp.example"]}},
    "page_parameters": ["p", "lang"],
    "exclude": ["192.0.2.0/24", "2001:db8::/32", "page=/o'ffice/*", "city!=Bergen"],
}


def at(page="/", kind="pageview", **fields):
    return {"URL": SITE + page if page.startswith("/") else page, "EventType": kind} | fields


def paid(order, amount, kind="purchase", **fields):
    return at("/thanks", kind, purchaseID=[order], purchaseRevenue=[amount], purchaseCurrency=["SEK"], **fields)


def referred(url, **fields):
    return at(Referer=url, **fields)


# A session, and its source, origin and campaign.
TOUCHES = [
    ([at(UTMSource=" Reddit ", UTMMedium="Social", UTMCampaign="HØST")], "social", "reddit", "høst"),
    ([at("/?UTM_Source=Post&utm_medium=E-mail&utm_campaign=Big+Sale%21")], "email", "post", "big sale!"),
    ([at("/#/go?utm_source=flyer")], "campaign", "flyer", ""),
    ([at("/?utm_source=url", UTMSource="field")], "campaign", "field", ""),
    ([at("/?utm_source=fb&utm_medium=paid_social")], "ad", "fb", ""),
    ([at("/?utm_source=chatgpt.com")], "ai", "chatgpt.com", ""),
    ([at("/?utm_source=x1&utm_campaign=for+kari+news@post.example")], "campaign", "x1", "for [email]"),
    ([at("/?msclkid=7", Referer="https://www.bing.com/")], "ad", "bing.com", ""),
    ([at("/?a=1&wbraid=7")], "ad", "", ""),
    ([at(YCLID=7)], "ad", "", ""),
    ([at("/?fbclid=7", Referer="https://lm.facebook.com/")], "social", "facebook.com", ""),
    ([at("/?fbclid=7&gclid=")], "direct", "", ""),
    ([referred("https://www.google.com.au/")], "organic", "google.com", ""),
    ([referred("android-app://com.google.android.googlequicksearchbox/")], "organic", "google.com", ""),
    ([referred("android-app://com.linkedin.android")], "social", "linkedin.com", ""),
    ([referred("https://docs.google.com/d/1")], "referral", "docs.google.com", ""),
    ([referred("https://outlook.live.com/")], "email", "outlook.com", ""),
    ([referred("https://www.perplexity.ai/")], "ai", "perplexity.ai", ""),
    ([referred("https://t.co/x")], "social", "x.com", ""),
    ([referred("https://a.tp.example/")], "social", "turprat.example", ""),
    ([referred("https://m.neighbour.co.uk/")], "referral", "neighbour.co.uk", ""),
    ([referred("https://notpaypal.com/")], "referral", "notpaypal.com", ""),
    ([referred("https://help.fjell.co.uk/")], "direct", "", ""),
    ([referred("https://kasse.fjell.no/", LastTrafficSource="referral")], "direct", "", ""),
    ([referred("https://checkout.stripe.com/")], "direct", "", ""),
    ([referred("https://yandex.kz/", LastTrafficSource="recommend")], "recommend", "yandex.ru", ""),
    ([at(LastTrafficSource="organic")], "organic", "", ""),
    ([at(kind="session_start"), referred("https://kagi.com/"), at("/?utm_source=late")], "organic", "kagi.com", ""),
    ([at(UTMSource="google", UTMMedium="organic", UTMCampaign="(organic)")], "organic", "google.com", ""),
    ([at(UTMSource="(direct)", UTMMedium="(none)", UTMCampaign="(direct)")], "direct", "", ""),
    ([at(UTMSource="shop.fjell.co.uk", UTMMedium="referral", UTMCampaign="(referral)")], "direct", "", ""),
    ([at(UTMSource="m.youtube.com", UTMMedium="referral", UTMCampaign="(referral)")], "social", "youtube.com", ""),
]
KEPT = [
    *("/tents", "/tents/", "/#/cart", "/app#!help", "/@kari", "/logo@2x.png", "/lib@1.2.3", "/dp/B08N5WRWNW"),
    *("/the-10-best-tents-of-2026-for-2-people", "/HowToPitchATentInTheRain2026", "/SKU-2024-AB12-XL-RED-001"),
    *("/samsung-ue55au7100uxxu-television", "/wiki/List_of_peaks_above_2000m", "/Notebooks+Journals/Set"),
    "/product/0f8fad5b-d9cb-469f-a165-70867728950e",
]
PATHS = dict(zip(KEPT, KEPT, strict=True)) | {
    "/tents?size=2#reviews": "/tents",
    "/#/cart?step=2": "/#/cart",
    "/?p=12&up=1&lang=nb": "/?lang=nb&p=12",
    f"{SITE}?next=/login": "/",
    "/leave/Kari.N+x%40post.example/now": "/leave/[email]/now",
    "/#/user/ola@163.com": "/#/user/[email]",
    "/product/ola@post.example": "/product/[email]",
    "/invite/0f8fad5b-d9cb-469f-a165-70867728950e": "/invite/[token]",
    "/my-own-private-notes-about-tents-9e107d9d372bb6826bd81d3542a419d6": "/my-own-private-notes-about-tents-[token]",
    "/login/Zk3vQ9xT_b7LmW2pRa8sYc-4NdE/ok": "/login/[token]/ok",
    "/s/k2j4h5g6q8w9e7r1t3y5u7i9": "/s/[token]",
}
# A session's events, its page views, and whether it is a bounce.
BOUNCES = [
    (["session_start", "Page_View", "scroll", "user_engagement"], 1, True),
    (["$pageview", "$pageleave"], 1, True),
    (["PAGE", "page_ping", "notBounce"], 1, True),
    (["page_view", "play"], 1, False),
    (["page", "pageview"], 2, False),
    (["user_engagement"], 0, False),
]
MUG = {"productID": ["7"], "productName": ["Mug"], "productQuantity": [2]}
SCENARIOS = {
    **{100 + number: [case[0]] for number, case in enumerate(TOUCHES)},
    **{200 + number: [[at(page)]] for number, page in enumerate(PATHS)},
    **{300 + number: [[at(kind=kind) for kind in case[0]]] for number, case in enumerate(BOUNCES)},
    1: [[at("goal://fjell.co.uk/x", "goal"), at("/faq"), at("https://blog.fjell.co.uk/faq"), at("", "ping")]],
    2: [
        *([paid(placeholder, 10)] for placeholder in ["", "0", "Undefined", "null", "N/A", " none", "(not set)"] * 2),
        [paid("k1", 300), paid("k1", 300), paid("k1", 30, "Refund"), paid("k1", -5)],
        [paid("k1", 30, "refund"), paid("k1", -5)],
        *([paid("TEST", 1)] for _ in range(3)),
    ],
    3: [
        [paid("k2", 9, Browser="HeadlessChrome")],
        *([at(Browser=name)] for name in ("bingbot", "Baiduspider", "Some Crawler", "Cubot Browser")),
        *([at(IPAddress=address)] for address in ("192.0.2.77", "2001:db8::1", "192.0.3.1", "unknown")),
        [at("/o'ffice/a", RegionCity="Oslo"), paid("k2", 20)],
        [at("/o'ffice/a", RegionCity="Bergen")],
    ],
    4: [
        [at("/product/mug"), *(at(kind=kind, **MUG) for kind in ("view_item", "add_to_cart", "begin_checkout"))]
        + [paid("k3", 8, **MUG)],
        [at(kind="view_item", **MUG)],
    ],
}


def hits():
    ids, start = count(1), datetime.fromisoformat(f"{DAY}T10:00")
    for counter, sessions in SCENARIOS.items():
        for client, events in enumerate(sessions, 1):
            for step, fields in enumerate(events):
                when = start + timedelta(minutes=client + step)
                yield visit(counter * 100 + client, when.isoformat(), next(ids), CounterID=counter, **fields)
    yield visit(1, f"{DAY}T23:50", next(ids), CounterID=5, **at("/?utm_source=post&utm_medium=email"))
    yield visit(1, "2026-03-10T00:10", next(ids), CounterID=5, **paid("k4", 70))
    yield visit(0, "2026-03-10T08:00", next(ids), CounterID=5, **paid("k5", 6, HasGCLID=1))


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    """On two shards that act like an old release, with only the documented grants."""
    folder = tmp_path_factory.mktemp("meaning")
    nodes = Cluster(tmp_path_factory.mktemp("nodes"))
    try:
        nodes.start()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("FOOTFALL_CLICKHOUSE_URL", nodes.url())
            book = footfall.open(folder, hits=write(folder / "hits.jsonl", hits()), date=DAY, web=SETTINGS)
            book.load()
            book.sessionise()
            yield book
    finally:
        nodes.stop()


def rows(book, mart, counters, columns):
    found = book.mart(mart).query(counters).sort_values("counter_id", kind="stable")
    return list(found[columns.split()].itertuples(index=False, name=None))


def test_a_session_has_its_first_touch(book):
    found = rows(book, "sources", "100 <= counter_id < 200 and model == 'session'", "source origin campaign")
    assert found == [case[1:] for case in TOUCHES]


def test_a_path_keeps_what_names_the_page_and_no_secret(book):
    found = [path for (path,) in rows(book, "pages", "200 <= counter_id < 300", "path")]
    assert dict(zip(PATHS, found, strict=True)) == PATHS
    everything = "".join(book.mart(name).to_csv() for name in book.marts())
    assert "post.example" not in everything + book.write_web_report().read_text(encoding="utf-8")


def test_automatic_events_are_no_interaction(book):
    assert rows(book, "daily_traffic", "counter_id >= 300", "pageviews bounce_rate") == [case[1:] for case in BOUNCES]


def test_a_page_is_its_host_and_path(book):
    found = rows(book, "pages", "counter_id == 1", "host path entries exits")
    assert found == [("blog.fjell.co.uk", "/faq", 0, 1), ("fjell.co.uk", "/faq", 1, 0)]
    pages = book.metrics("pageviews", by="page", where={"page": ["/faq", "/tents/"]})["page"]
    assert sorted(pages) == ["/tents/", "blog.fjell.co.uk/faq", "fjell.co.uk/faq"]
    assert book.metrics("sessions", where={"exit_page": ["blog.fjell.co.uk/faq", "/tents/"]}).iat[0, 0] == 2


def test_placeholders_count_and_refunds_stand_apart(book):
    found = book.metrics(["purchases", "revenue", "refunds"], where="counter=2")
    assert found.to_numpy().tolist() == [[14 + 1 + 1, 140 + 300 + 1, 35]]
    assert rows(book, "revenue", "counter_id == 2", "purchases revenue refunds") == [(16, 441, 35)]
    assert "do not lower revenue: 35.00 SEK" in book.write_web_report().read_text(encoding="utf-8")


def test_left_out_hits_are_in_no_figure_and_are_owned_up_to(book):
    assert rows(book, "daily_traffic", "counter_id == 3", "events sessions revenue") == [(5, 5, 20)]
    assert "Left out of every figure: 7 hits" in book.write_web_report().read_text(encoding="utf-8")


def test_the_checks_balance_and_warn_of_a_shared_order_id(book):
    results = book.validate()
    assert not results.with_status("fail")
    assert "+ 7 left out" in results.findings["Sessions cover events"].actual
    shared = results.findings["Order ids"]
    assert (shared.verdict, shared.offenders) == ("warn", [{"counter": 2, "id": "TEST", "visitors": 3}])


def test_shop_events_give_products_and_a_funnel(book):
    assert rows(book, "products", "counter_id == 4", "name views cart_adds units") == [("Mug", 2, 1, 2)]
    steps = [("session", 2), ("view_item", 2), ("add_to_cart", 1), ("begin_checkout", 1), ("purchase", 1)]
    assert rows(book, "funnel", "counter_id == 4", "name sessions") == steps


def test_an_order_after_midnight_or_with_no_cookie_has_a_source(book):
    found = rows(book, "sources", "counter_id == 5 and model == 'session' and sessions == 0", "source revenue")
    assert found == [("ad", 6), ("email", 70)]


def test_a_segment_of_touches_leaves_out_whole_sessions(tmp_path, cluster):
    spam = {"Referer": "https://spam.example/"}
    lines = [visit(1, f"{DAY}T09:00", 1, **spam), visit(1, f"{DAY}T09:01", 2), visit(0, f"{DAY}T09:00", 3, **spam)]
    lines += [
        visit(1, f"{DAY}T15:00", 4),
        visit(2, f"{DAY}T09:00", 5, **spam),
        visit(3, f"{DAY}T09:00", 6, Browser="bot"),
    ]
    people = write(tmp_path / "people.csv", ["user_id,client_id", "ada,1"])
    web = {"exclude": {"origin": "spam.*"}, "identities": people}
    book = footfall.open(tmp_path, hits=write(tmp_path / "hits.jsonl", lines), date=DAY, web=web)
    book.load()
    book.sessionise()
    assert rows(book, "daily_traffic", "counter_id > 0", "events visitors sessions new_visitors") == [(1, 1, 1, 1)]
    assert set(book.mart("sources")["source"]) == {"direct"}
    assert list(book.mart("people")["visitors"]) == [1]
    covered = book.validate().findings["Sessions cover events"]
    assert covered.verdict == "pass" and "4 left out with their sessions" in covered.actual
    assert "Left out of every figure: 5 hits" in book.write_web_report().read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "exclude", ["192.0.2.0/33", "office", "contry=NO", {"country": False}, ["page=/a", "source=ad"]]
)
def test_an_exclusion_that_cannot_work_is_refused(tmp_path, exclude):
    with pytest.raises(footfall.FootfallError, match="exclude"):
        footfall.open(tmp_path, web={"exclude": exclude})
