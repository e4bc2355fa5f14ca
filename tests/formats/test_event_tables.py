"""Any table of events, and Metrica's export, as the hits that they become."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import footfall
from footfall.core.errors import InputError
from footfall.formats.ids import ids_of
from footfall.inputs import files
from footfall.inputs.memory import Memory
from footfall.warehouse.hit_files import HitFiles
from support.hits import counts, write

MANUAL = Path(__file__).parents[2] / "docs" / "formats.md"
IPHONE = (
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 Version/17.5 Mobile/15E Safari/604"
)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def messages_of(path, timezone="Europe/Oslo", **columns):
    """The messages that a load would send."""
    workspace = footfall.open(".", timezone=timezone, columns=columns).workspace
    reader = HitFiles(workspace, Memory(Path("memory"), 0, ""))
    reader.intake.survey(files.find_with_archives([Path(path).absolute()]))
    return [raw for block in reader.messages() for raw in block.raw.to_pylist()]


def hits_of(path, **settings):
    return list(map(json.loads, messages_of(path, **settings)))


def told(hits, *names):
    return [tuple(hit[name] for name in names) if names[1:] else hit[names[0]] for hit in hits]


def amounts(hits):
    return [float(amount) for hit in hits for amount in hit["purchaseRevenue"]]


EVENTS = [
    {"user_id": "ann", "timestamp": "2026-06-01T22:30:00.25Z", "event": "pageview", "url": "https://a.example/"},
    {"user_id": "ann", "timestamp": "2026-06-01T22:30:00.75Z", "event": "purchase", "order_id": 7, "revenue": 10.5},
    {"user_id": "bo", "timestamp": "2026-06-01T10:00:00.00Z", "event": "add_to_cart", "revenue": 3, "ip": "192.0.2.1"},
]


def test_every_kind_of_file_gives_the_same_hits():
    frame = pd.DataFrame(EVENTS)
    frame.to_csv("a.csv")
    frame.to_csv("a.tsv", sep="\t", decimal=",", index=False)
    frame.assign(timestamp=pd.to_datetime(frame["timestamp"])).to_parquet("a.parquet")
    write("a.json", [json.dumps(EVENTS, indent=1)])
    hits = hits_of(write("a.jsonl", list(map(json.dumps, EVENTS))))
    for name in ("a.csv", "a.tsv", "a.parquet", "a.json"):
        assert hits_of(name) == hits, name
    assert told(hits, "EventType", "EventDate", "purchaseID") == [
        ("pageview", "2026-06-02", []),
        ("purchase", "2026-06-02", ["7"]),
        ("add_to_cart", "2026-06-01", []),
    ]
    assert amounts(hits) == [10.5]
    assert int(hits[0]["ClientID"]) == ids_of(["ann"])[0].as_py()
    assert int(hits[0]["WatchID"]) < int(hits[1]["WatchID"])
    assert "192.0.2.1" not in str(hits)
    assert hits_of("a.csv", address="ip")[2]["IPAddress"] == "192.0.2.1"


def test_identical_rows_are_one_event_and_a_new_map_replaces_the_old(command):
    rows = ["who,when,button,link", *["a,2026-06-01 10:00,red,/x"] * 2, "a,2026-06-01 10:00,blue,/x", "b,never,,"]
    path = write("clicks.csv", rows)
    assert "--column visitor=" in command("load", path, status=2).err
    named = ["--column", "visitor=who", "--column", "time=when"]
    assert "1 identical row counted once" in command("load", path, *named).out
    assert counts() == (2, 1)
    assert "no new hits" in command("load", path).out
    assert "Did you mean 'link'" in command("load", path, *named, "--column", "url=lnk", status=2).err
    assert "Did you mean 'url'" in command("load", path, *named, "--column", "urll=link", status=2).err
    assert "taken back" in command("load", path, *named, "--column", "url=link").out
    assert counts() == (2, 1)
    assert command("sql", "SELECT DISTINCT URL FROM ods.event_dist").rows == [{"URL": "/x"}]
    command("check")


@pytest.mark.parametrize("address", ["192.0.2.1", "2001:db8::1f", "2001:db8:1:2:3:4:5:6", "2001:db8:1:2:3::6"])
def test_a_broken_row_holds_no_address(address):
    table = ["user,ts,ip", f"a,2026-06-01 10:00:00,{address},extra", "b,1780300000,", f"{address},cut"]
    lines = [json.dumps(EVENTS[0]), f'{{"ip": "{address}", "user_']
    first, _, last = messages_of(write("a.csv", table))
    assert (first, last) == (b"a,2026-06-01 10:00:00,(address),extra", b"(address),cut")
    assert messages_of(write("a.jsonl", lines))[1] == b'{"ip": "(address)", "user_'


def test_an_own_id_is_the_identity():
    hits = hits_of(write("a.csv", ["event_id,user,ts", "e1,a,1780300000", "e1,a,1780300001", "e2,a,1780300001"]))
    assert hits[0]["WatchID"] == hits[1]["WatchID"] != hits[2]["WatchID"]


def test_a_date_beside_a_time_of_day():
    path = write("a.csv", ["visitor;date;time", "a;13.06.2026;10:30"])
    assert told(hits_of(path), "UTCEventTime") == ["2026-06-13T08:30:00Z"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["1.234,50", "1.234", "12,5", "1 000", "1.234.567"], [1234.5, 1234, 12.5, 1000, 1234567]),
        (["1,234.50", "1,234", "1.250", "$5", "(2.00)", "1,234,567"], [1234.5, 1234, 1.25, 5, -2, 1234567]),
        (["0,125", "1'000,50 €", "−3", "100", "NOK 20,00"], [0.125, 1000.5, -3, 100, 20]),
        (["1.234", "20"], None),
        (["1,234", "1.5", "2,5"], None),
    ],
)
def test_amounts_are_read_right_or_refused(written, meant):
    path = write("a.csv", ["user;ts;revenue", *(f"a;1780300000;{amount}" for amount in written)])
    if meant:
        assert amounts(hits_of(path)) == meant
    else:
        with pytest.raises(InputError, match="thousands"):
            hits_of(path)


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("a.csv", "user_id,anonymous_id,time\n1,2,1780300000", "several columns could be the visitor"),
        ("a.csv", "ClientID,UTCEventTime,date\n1,2026-06-01 10:00,2026-06-01", "no WatchID column"),
        ("a.tsv", "ym:pv:clientID\tym:pv:dateTime\n1\t2026-06-01 10:00", "no WatchID column"),
        (
            "a.log",
            '{"ts":1780300000.5,"logger":"http.log.access","msg":"handled request","request":{},"user_id":""}',
            "Caddy",
        ),
    ],
)
def test_what_is_not_clearly_a_table_of_events_is_refused(name, line, message):
    with pytest.raises(InputError, match=message):
        hits_of(write(name, [line]))


def test_damaged_hits_stay_hits():
    damaged = {"ClientID": 1, "time": 1780300000}
    assert hits_of(write("a.jsonl", [json.dumps(damaged)])) == [damaged]


def test_a_misspelt_nested_field_is_named(capfd):
    path = write("a.jsonl", [json.dumps({"user": "a", "ts": 1780300000, "more": {"total": 5}})])
    hits_of(path, revenue="more.totl")
    assert "no row has more.totl" in capfd.readouterr().err
    with pytest.raises(InputError, match="No row"):
        hits_of(path, visitor="more.id")


def map_in_manual(tool):
    block = re.search(rf"(?s)### {tool}\n.*?```yaml\n(.*?)```", MANUAL.read_text())[1]
    return footfall.open(".", params=write("map.yml", [block])).settings.columns


def posthog(number, event, **more):
    page = {"$current_url": "https://a.example/x?k=1", "$referrer": "https://duck.example/", "$device_id": "ann"}
    properties = page | {"$session_id": "s", "$raw_user_agent": IPHONE, "$ip": "192.0.2.1"} | more
    time = f"2026-06-01 10:00:0{number}"
    return {"uuid": f"e{number}", "event": event, "distinct_id": number, "timestamp": time, "properties": properties}


def segment(number, **more):
    page = {"url": "https://a.example/x?k=1", "referrer": "https://duck.example/"}
    context = {"page": page, "userAgent": IPHONE, "ip": "192.0.2.1"}
    known = {"messageId": f"e{number}", "anonymousId": "ann", "userId": None, "context": context}
    return known | {"timestamp": f"2026-06-01T10:00:0{number}.000Z"} | more


def amplitude(number, event, **more):
    page = {"[Amplitude] Page Location": "https://a.example/x?k=1", "referrer": "https://duck.example/"}
    known = {"uuid": f"e{number}", "event_id": 0, "device_id": "ann", "user_id": None, "session_id": 1780308000000}
    known |= {"event_time": f"2026-06-01 10:00:0{number}.000000", "device_type": "iPhone", "os_name": "Safari"}
    return known | {"event_type": event, "ip_address": "192.0.2.1", "event_properties": page | more}


def umami(number, name):
    known = {"session_id": "ann", "visit_id": "s", "event_id": f"e{number}", "hostname": "a.example", "url_path": "/x"}
    known |= {"url_query": "k=1", "referrer_domain": "duck.example", "device": "mobile", "distinct_id": ""}
    return known | {"event_type": 2 if name else 1, "event_name": name, "created_at": f"2026-06-01 10:00:0{number}"}


ORDER = {"order_id": "o1", "revenue": 1.125, "currency": "KWD", "products": [{"product_id": "p, q", "quantity": 2}]}
EXPORTS = {
    "PostHog": [posthog(0, "$pageview"), posthog(1, "purchase", **ORDER)],
    "Segment": [segment(0, type="page"), segment(1, type="track", event="Order Completed", properties=ORDER)],
    "Amplitude": [
        amplitude(0, "[Amplitude] Page Viewed"),
        amplitude(1, "revenue_amount", **{"$revenue": 1.125, "$currency": "KWD", "$productId": "p, q"}),
    ],
    "Umami": [umami(0, ""), umami(1, "signup")],
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_the_maps_in_the_manual(tool):
    write("a.jsonl", list(map(json.dumps, EXPORTS[tool])))
    flat = [{key: json.dumps(v) if isinstance(v, dict) else v for key, v in row.items()} for row in EXPORTS[tool]]
    pd.DataFrame(flat).to_csv("a.csv", index=False)
    view, last = hits = hits_of("a.jsonl", **map_in_manual(tool))
    assert hits_of("a.csv", **map_in_manual(tool)) == hits
    assert [int(hit["ClientID"]) for hit in hits] == ids_of(["ann", "ann"]).to_pylist()
    assert [int(hit["WatchID"]) for hit in hits] == ids_of(["e0", "e1"]).to_pylist()
    assert view["EventType"] in ("pageview", "$pageview", "page")
    assert (view["UTCEventTime"], view["URL"]) == ("2026-06-01T10:00:00Z", "https://a.example/x?k=1")
    assert (view["Referer"].rstrip("/"), int(view["DeviceCategory"])) == ("https://duck.example", 2)
    assert "192.0.2.1" not in str(hits)
    if tool == "Umami":
        assert last["EventType"] == "signup"
    else:
        assert (last["EventType"], amounts(hits), last["purchaseCurrency"]) == ("purchase", [1.125], ["KWD"])
    if tool in ("Segment", "Amplitude"):
        assert last["productID"] == ["p, q"]


def metrica(name, columns, rows):
    header = "\t".join(f"ym:pv:{column}" for column in ["watchID", "clientID", "dateTime", *columns])
    lines = ["\t".join([str(number), "5", "2026-06-01 10:00:00", *row]) for number, row in enumerate(rows, 1)]
    return hits_of(write(name, [header, *lines]))


def test_metrica_links_and_goals_are_no_page_views():
    page = "https://a.example/"
    rows = [(page, *flags) for flags in ("000", "100", "110", "001")] + [("goal://a.example/buy", *"000")]
    hits = metrica("a.tsv", ["URL", "link", "download", "notBounce"], rows)
    assert told(hits, "EventType") == ["pageview", "link", "download", "notBounce", "goal"]


def test_metrica_purchases_that_are_only_in_ecommerce():
    products = [{"id": "p1", "name": "Bo's 12\" pan", "price": 20.5, "quantity": 2}]
    pushes = [
        [{"currencyCode": "EUR", "purchase": {"actionField": {"id": "o1", "revenue": 39.9}, "products": products}}],
        {"ecommerce": {"purchase": {"actionField": {"id": 2}, "products": products}}},
        [{"add": {"products": products}}],
    ]
    cells = ["", "{broken", *map(json.dumps, pushes), '"' + json.dumps(pushes[0]).replace('"', '""') + '"']
    hits = metrica("a.tsv", ["ecommerce"], [[cell] for cell in cells])
    assert told(hits, "EventType") == ["pageview", "pageview", "purchase", "purchase", "add_to_cart", "purchase"]
    assert [float(amount) for hit in hits for amount in hit["purchaseRevenue"] or []] == [39.9, 41, 39.9]
    assert told(hits[2:4], "purchaseID", "purchaseCurrency") == [(["o1"], ["EUR"]), (["2"], [""])]
    assert told(hits[2:], "productName") == [["Bo's 12\" pan"]] * 4


@pytest.mark.parametrize("name", ["a.tsv", "a.csv"])
def test_metrica_quotes_and_apostrophes(name):
    spellings = [r"['Bo\'s','a, b']", r"[\'Bo\\\'s\',\'a, b\']", "['Bo''s','a, b']", r"[\'Bo\'s\',\'a, b\']"]
    rows = [["x" * 70, "[]"]] * 4000 + [[r"Bo\'s", cell] for cell in spellings]
    hits = metrica(name, ["title", "productName"], [*rows, ['"A ""big"" pan"', '"[\'12"" pan\']"']])
    assert told(hits[4000:], "Title", "productName") == [("Bo's", ["Bo's", "a, b"])] * 4 + [
        ('A "big" pan', ['12" pan'])
    ]


def test_a_hit_is_spelt_alike_whatever_its_neighbours_and_a_bad_number_stays_bad():
    header, good = "WatchID,ClientID,UTCEventTime,ScreenWidth,HasGCLID,Sign", "1,2,2026-06-01 10:00,800,1,1"
    others = [
        "2.0,2,2026-06-01 10:00,,true,1",
        "3,1e3,2026-06-01 10:00,1.5,maybe,",
        f"{2**64},-1,2026-06-01 10:00,0x10,,1",
    ]
    first, *rest = hits_of(write("mixed.csv", [header, good, *others]))
    assert hits_of(write("clean.csv", [header, good])) == [first]
    assert told(rest, "WatchID", "ClientID", "ScreenWidth", "HasGCLID", "Sign") == [
        (2, 2, 0, 1, 1),
        (3, "1e3", "1.5", "maybe", None),
        (2**64, -1, "0x10", 0, 1),
    ]
