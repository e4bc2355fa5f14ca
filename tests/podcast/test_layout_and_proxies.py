"""Podcasts as they are hosted: any layout, proxies in front, and what a run says when it counts nothing."""

import json
from pathlib import Path

import pytest

import footfall
from footfall.podcast import layout
from footfall.podcast.layout import Layout
from footfall.workspace.settings import Podcast
from support.logs import counted, outcomes, request
from support.reading import Page

pytestmark = pytest.mark.usefixtures("command")
EDGE, LISTENER = "172.70.1.9", "198.51.100.7"
RELEASED = r"^/media/(?P<tenant>[^/]+)/(?P<episode>.+)\.(?i:mp3|m4a|aac|ogg|opus|mp4)$"


def sent(peer=LISTENER, chain=None, host="pod.example", client_ip=None, header="X-Forwarded-For", **more):
    record = json.loads(request(address=peer, **more))
    record["request"] |= {"host": host, "client_ip": client_ip or peer}
    if chain:
        record["request"]["headers"][header] = [chain] if isinstance(chain, str) else chain
    return json.dumps(record) + "\n"


def by_tenant(book):
    return book.mart("episode_stats").groupby("tenant_id")["unique_downloads"].sum().to_dict()


def said(command, lines, *options, **podcast):
    Path("access.log").write_text("".join(lines))
    Path("own.yml").write_text(json.dumps({"podcast": podcast}))
    return command("podcast", "access.log", "--rules", "starter", "--params", "own.yml", *options).err


@pytest.mark.parametrize(
    ("host", "path", "settings", "file"),
    [
        ("pod.example", "/media/a/s1/x.FLAC", {}, ("a", "s1/x")),
        ("Pod.Example.:8443", "/episodes/x.m4b", {}, ("pod.example", "episodes/x")),
        ("WWW.Pod.Example.:8443", "/x.mp3", {}, ("pod.example", "x")),
        ("www.example", "/x.mp3", {}, ("www.example", "x")),
        ("", "/x.oga", {}, ("default", "x")),
        ("", "/media/x.Wav", {}, ("default", "media/x")),
        *((host, "/x.mp3", {}, ("default", "x")) for host in ("192.0.2.1:80", "[2001:db8::1]", "3221225985", "<b>")),
        ("ec2-192-0-2-1.cloud.example", "/x.mp3", {}, ("default", "x")),
        ("a.example", "/ip=192.0.2.1/v1.2.3.4.mp3", {}, ("a.example", "ip=(address)/v1.2.3.4")),
        ("a.example", "/17_192.0.2.1_ab/192.0.2.1:443/x.mp3", {}, ("a.example", "17_(address)_ab/(address):443/x")),
        ("a.example", "/media/a/x.mp4", {}, ("a", "x")),
        ("a.example", "/banner.mp4", {}, None),
        ("a.example", "/shows/named.mp4", {}, ("a.example", "shows/named")),
        ("a.example", "/media/a/cover.jpg", {}, None),
        ("a.example", "/media/a/x.mp3", {"tenant_from": "host"}, ("a.example", "a/x")),
        ("a.example", "/get/7", {"media_path": r"^/get/(?P<episode>\d+)"}, ("a.example", "7")),
        ("a.example", "/x.mp3", {"media_path": r"^/get/(?P<episode>\d+)"}, None),
    ],
)
def test_a_request_is_filed(host, path, settings, file):
    videos = ["https://stats.example/r/a.example/shows/named.mp4?from=rss"]
    assert Layout(Podcast(**settings), videos).file_of(host, path) == file


def test_each_host_is_a_tenant_and_scanners_make_none():
    lines = [sent(host=host, path="/ep/1.mp3") for host in ("a.example", "b.example", "A.example:443")]
    book = counted([*lines, sent(host="scan.example", path="/1.mp3", status=404)])
    assert by_tenant(book) == {"a.example": 1, "b.example": 1}
    assert set(book.mart("podcast_funnel")["tenant_id"].dropna()) == {"a.example", "b.example"}


def test_a_server_that_answers_to_any_host_gets_no_tenant_from_a_scanner():
    scans = [sent(host="evil.example", path="/1.mp3", agent="curl/8"), sent(host="192.0.2.1", path="/1.mp3", size=2)]
    lines = [*scans, sent(host="a.example", path="/1.mp3", agent="curl/8"), sent(path="/media/my.show/1.mp3", agent="")]
    assert set(counted(lines).mart("podcast_funnel")["tenant_id"].dropna()) == {"my.show"}
    funnel = counted([*lines, sent(host="a.example", path="/1.mp3", at="2026-06-02 10:00")]).mart("podcast_funnel")
    assert funnel.fillna("").groupby("tenant_id")["lines"].sum().to_dict() == {"": 2, "a.example": 2, "my.show": 1}


def test_a_host_is_one_tenant_however_it_is_spelt(command):
    hosts = "www.pod.example", "pod.example", "WWW.Pod.Example:443", "pod.example."
    Path("old.csv").write_text("tenant,day,episode,downloads\nwww.pod.example,2026-05-01,1,5\n")
    lines = [sent(host=host, path=path) for host in hosts for path in ("/1.mp3", "/media/show/1.mp3")]
    assert "hosts" not in said(command, lines, history="old.csv")
    assert by_tenant(footfall.open()) == {"pod.example": 6, "show": 1}


@pytest.mark.parametrize(
    ("earlier", "right"),
    [
        (["www.pod.example"], {"www.pod.example": 2}),
        (["www.pod.example", "pod.example"], {"www.pod.example": 1, "pod.example": 2}),
    ],
)
def test_a_tenant_that_was_counted_with_www_keeps_its_name(monkeypatch, earlier, right):
    lines = [sent(host=host, path="/1.mp3") for host in earlier]
    with monkeypatch.context() as formerly:
        formerly.setattr(layout, "site_name", layout.host_name)
        counted(lines)
    lines += [
        sent(host="www.pod.example", path="/1.mp3", at="2026-06-01 11:00"),
        sent(EDGE, "203.0.113.1", host="pod.example", path="/1.mp3", at="2026-06-01 12:00"),
    ]
    assert by_tenant(book := counted(lines)) == right
    book.count_downloads(recount=True)
    assert by_tenant(book) == right


@pytest.mark.parametrize("settings", [{}, {"media": "wrong"}, {"media_path": "^/media/(?P<tenant>.+)/(?P<episode>.+)"}])
def test_what_lies_beside_episodes_is_no_listen(settings):
    Path("wrong").mkdir()
    names = "one.mp3", "cover.jpg", "one.PNG", "one.mp3.webp", "one.vtt", "chapters.json", "feed.xml", "art.jpg?.mp3"
    book = counted([request(path=f"/media/show/{name}") for name in names], **settings)
    assert outcomes(book) == {"download": 1, "not media": 7}


FIVE = [f"203.0.113.{n}" for n in range(1, 6)]
PROXIED = {
    "five through one edge": ([sent(EDGE, one) for one in FIVE], 5),
    "one through four edges": ([sent(edge, LISTENER) for edge in (EDGE, "104.16.0.1", "2606:4700::1", "::1")], 1),
    "forged, with no proxy": ([sent(LISTENER, one) for one in FIVE], 1),
    "forged, through two proxies": ([sent("127.0.0.1", f"{one}, {LISTENER}, {EDGE}") for one in FIVE], 1),
    "five who forge, through loopback": ([sent("127.0.0.1", f"{LISTENER}, {one}") for one in FIVE], 5),
    "a trial by hand": ([sent("127.0.0.1", f"{LISTENER}, {one}", host="127.0.0.1:8080") for one in FIVE], 1),
    "forged, in a line of its own": ([sent(EDGE, [one, LISTENER]) for one in FIVE], 1),
    "forged, and taken by Caddy": ([sent("192.0.2.1", f"x, {one}, {LISTENER}", client_ip=one) for one in FIVE], 1),
    "forged, before no address": ([sent(EDGE, f"{one}, unknown") for one in FIVE], 1),
    "a proxy that only Caddy knows": ([sent("192.0.2.1", one, client_ip=one) for one in FIVE], 5),
    "a header that only Caddy knows": ([sent("192.0.2.1", "192.0.2.2", client_ip=one) for one in FIVE], 5),
    "a proxy in the settings": ([sent("192.0.2.200", f"{one}:4711, 192.0.2.201") for one in FIVE], 5),
    "inside the network": ([sent("10.0.0.1", f"10.1.0.{n}") for n in (1, 2)], 2),
    "through a socket": ([sent("@", one) for one in FIVE], 5),
    "one IPv6 network": ([sent(EDGE, f"2001:db8::{n}") for n in (1, 2)], 1),
}


def test_the_listener_is_the_last_address_that_is_no_proxy():
    lines = [line.replace("/show/", f"/{name}/") for name, (some, _) in PROXIED.items() for line in some]
    assert by_tenant(counted(lines, proxies="192.0.2.192/26")) == {name: right for name, (_, right) in PROXIED.items()}


def test_the_standard_header_and_block_lists_behind_a_proxy():
    Path("office.txt").write_text(f"{FIVE[0]}\n{EDGE}\n")
    lines = [sent(EDGE, f'for=192.0.2.9, For="{one}:80";proto=https', header="Forwarded") for one in FIVE]
    book = counted(lines, forwarded_header="forwarded", block_lists="office.txt")
    assert outcomes(book) == {"blocked address": 1, "download": 4}


def test_a_log_that_cannot_give_the_chosen_header_is_named(command):
    line = '10.0.0.1 - - [01/Jun/2026:10:00:00 +0000] "GET /1.mp3 HTTP/1.1" 200 2000000 "-" "AntennaPod/3"\n'
    assert "cannot pick" not in said(command, [request()], forwarded_header="X-Real-IP")
    assert "cannot pick X-Real-IP from nginx" in said(command, [line], forwarded_header="X-Real-IP")


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("behind-cloudflare", {"show": 6}),
        ("one-listener-four-edges", {"show": 1}),
        ("no-tenant-folder", {"pod.example": 2, "other.example": 1}),
    ],
)
def test_the_shared_cases(shared, name, right):
    assert by_tenant(counted((shared / f"cases/{name}.log").read_text())) == right


def test_the_users_own_agents_are_bots():
    Path("agents.txt").write_text("\ufeff# Ours\n\nstudio (check\r\n", encoding="utf-8")
    book = counted([request(), request(agent="Our Studio (Checker)/2")], blocked_agents="agents.txt")
    assert outcomes(book) == {"bot": 1, "download": 1}


def test_a_workspace_keeps_its_layout_and_says_how_to_move(command):
    said(command, [request()], media_path=RELEASED)
    lines = [request(), request("2026-06-01 11:00", path="/ep/2.mp3")]
    assert "/ep/2.mp3" in (message := said(command, lines)) and "`podcast.media_path: auto`" in message
    assert by_tenant(footfall.open()) == {"show": 1}
    said(command, lines, "--recount", media_path="auto")
    assert by_tenant(footfall.open()) == {"show": 1, "pod.example": 1}


def test_a_path_that_can_name_no_file_brings_no_advice_on_the_layout(command):
    lines = [request(), request(path="/x%00.mp3"), request(path=f"/{'x' * layout.PATH_LIMIT}.mp3")]
    assert "media_path" not in said(command, lines)
    assert outcomes(footfall.open()) == {"download": 1, "not media": 2}


def test_one_tenant_under_two_hosts(command):
    lines = [sent(host="a.example"), sent(host="b.example", at="2026-06-01 11:00")]
    assert "a.example and b.example" in (message := said(command, lines)) and "podcast.tenant_from" in message
    assert "hosts" not in said(command, lines, "--recount", tenant_from="host")
    assert set(footfall.open().mart("podcast_episodes")["tenant_id"]) == {"a.example", "b.example"}
    assert by_tenant(footfall.open()) == {"a.example": 1, "b.example": 1}


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([request(status=302, size=0), request(path="/")], ["1 method or status", "/show/one.mp3", "only redirects"]),
        ([request(path="/", size=9), request(path="/get/12")], ["2 not media", "/get/12", "podcast.media_path"]),
        ([request(path="/v/a.mp4"), request(status=404)], ["/v/a.mp4", "name videos"]),
        ([request(agent="Amazon CloudFront")], ["1 bot", "count its log"]),
        ([sent(EDGE), *(sent(f"198.51.100.{n}") for n in range(3))], ["a proxy's"]),
        ([request(path="/a.mp3").replace("pod.example", host) for host in ("a.example", "b.example")], ["path_only"]),
        ([request(size=5000)], ["1 below threshold", "/show/one.mp3", "podcast.threshold"]),
        ([sent(EDGE)], ["a proxy's", "X-Forwarded-For"]),
        ([sent("192.0.2.1", one) for one in FIVE], ["podcast.proxies"]),
        ([request(agent=f"App{n}/1") for n in range(9)], ["perhaps a proxy's"]),
    ],
)
def test_a_run_names_the_cause_and_the_remedy(command, lines, words):
    message = said(command, lines)
    assert [word for word in words if word not in message] == []


def test_one_keen_listener_is_no_proxy(command):
    assert "proxy" not in said(command, [request(path=f"/media/show/{n}.mp3") for n in range(25)])


def test_advice_on_the_server_is_for_the_operator():
    counted([sent(EDGE)])
    page = footfall.open(date="2026-06-01").write_podcast_report()
    makers, operators = Page(page.parent / "podcast/show.html").text, Page(page).text
    assert "a proxy's" in makers and "X-Forwarded-For" not in makers and "X-Forwarded-For" in operators


@pytest.mark.parametrize("address", ["203.0.113.77", "2001:db8:77::1"])
@pytest.mark.parametrize("status", [200, 404])
def test_no_header_or_path_brings_an_address_in(command, address, status):
    lines = [
        *(
            sent(EDGE, address, header=name, status=status)
            for name in ("X-Forwarded-For", "Cf-Connecting-Ip", "Referer")
        ),
        sent(EDGE, client_ip=address, status=status),
        *(sent(host=host, path="/x.mp3", status=status) for host in (address, f"[{address}]:80", f"{address}.example")),
        *[sent(path=path, status=status) for path in (f"/{address}/x.mp3", f"/media/{address}/x.mp3")] * 9,
    ]
    message = said(command, lines)
    book = footfall.open()
    stored = [path.read_bytes() for path in Path("data").rglob("*") if path.is_file()]
    assert stored and not any(address.encode() in content for content in stored)
    assert address not in message + "".join(book.mart(name).to_csv() for name in book.marts())


def test_each_hosts_main_feed_gives_its_own_subscribers():
    lines = [sent(host=host, path="/one.mp3") for host in ("a.example", "b.example")]
    for host, number in {"a.example": 30, "www.a.example": 20, "b.example": 7}.items():
        lines.append(sent(host=host, path="/feed.xml", agent=f"Podfetch/2.0 ({number} subscribers)"))
    book = counted(lines)
    assert book.metrics("subscribers", by="tenant").to_numpy().tolist() == [["a.example", 30], ["b.example", 7]]
    assert book.metrics("subscribers")["subscribers"][0] == 37
    assert book.headlines().loc["Podcast downloads", "Subscribers"]["value"] == "37"


def test_subscribers_stay_with_their_own_site_and_aggregator():
    reader = "Feedly/1.0 (+http://www.feedly.com/fetcher.html; {} subscribers; like FeedFetcher-Google)".format
    fetches = [("a.example", 1, 100), ("blog.example", 2, 5000), ("b.example", 2, 7)]
    lines = [sent(host=host, path="/feed.xml", agent=reader(n), at=f"2026-06-0{day} 10:00") for host, day, n in fetches]
    for host, right in {"a.example": {"": 5000, "a.example": 100}, "b.example": {"b.example": 7}}.items():
        lines.append(sent(host=host, path="/one.mp3"))
        book = counted(lines)
        found = book.metrics("subscribers", ["tenant", "app"], "2026-06")
        assert set(found["app"]) == {"Feedly"}
        assert dict(zip(found["tenant"], found["subscribers"], strict=True)).items() >= right.items()
    assert book.metrics("subscribers", period="2026-06")["subscribers"][0] == 5107
    assert book.headlines(period="2026-06").loc["Podcast downloads", "Subscribers"]["value"] == "5,107"


def test_a_pattern_of_ones_own_keeps_no_address_either():
    book = counted([request(path="/show/81.2.69.1/one.mp3")], media_path=r"^/(?P<tenant>[^/]+)/(?P<episode>.+)\.mp3$")
    assert list(book.mart("episode_stats")["episode_id"]) == ["(address)/one"]
