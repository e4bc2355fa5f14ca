"""Counting downloads: the funnel, windows, ranges, thresholds and lists."""

import functools
import http.server
import json
import random
import shutil
import threading
from collections import Counter
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import footfall
from footfall.podcast import agents
from footfall.podcast.windows import covered_bytes
from footfall.sample.logs import WATCH
from footfall.workspace.folder import Workspace
from support import oracles
from support.logs import counted, outcomes, request

pytestmark = pytest.mark.usefixtures("command")
STARTER = Path(agents.__file__).parent / "starter"


def test_each_line_gets_the_first_outcome_that_fits():
    Path("blocked.txt").write_text("Our office\n203.0.113.0/24  # Oslo\n2001:db8:ffff::/48\n")
    lines = {
        "unparsed": ["{\n", "\0\n", request(address="nobody"), request().replace('"ts"', '"at"')],
        "not an access line": ['{"level":"info","ts":1780308000,"msg":"serving"}\n'],
        "not media": [
            request(path=path, agent="curl/8") for path in ("/feed.xml", "/media/a.jpg", "/media/a/../../b/c.mp4")
        ],
        "method or status": [
            request(method="HEAD"),
            request(status=404, path="/media/scanner/x.mp3"),
            request(status=304),
        ],
        "probe": [request(size=2, start=0, agent="curl/8")],
        "watch copy": [request(agent=WATCH)],
        "bot": [request(agent=agent, address="203.0.113.9") for agent in ("curl/8", "", "An unheard-of Spider")],
        "blocked address": [request(address="203.0.113.9"), request(address="2001:db8:ffff:1::1")],
        "below threshold": [request(address="198.51.100.8", size=959_999)],
        "repeat": [request("2026-06-01 11:00", "::ffff:198.51.100.7"), request("2026-06-01 11:00", "2001:db8::2")],
        "download": [
            request().replace('"info"', '"error"'),
            request(address="2001:db8::1"),
            request(agent="Newcomer/1 (Ola)"),
        ],
    }
    book = counted([line for some in lines.values() for line in some], block_lists="blocked.txt")
    assert outcomes(book) == {outcome: len(some) for outcome, some in lines.items()}
    assert set(book.mart("podcast_funnel")["tenant_id"].dropna()) == {"show"}
    assert list(book.mart("podcast_unknown_agents")["product_token"]) == ["Newcomer"]


def test_paths_are_resolved_before_the_tenant_is_locked():
    paths = [
        "/media/a/../b/x.mp3?t=1",
        "//media/b//s1/bl%C3%A5.M4A",
        "https://pod.example/media/b/a+b.ogg",
        "/media/b/%E5.mp3",
    ]
    stats = counted([request(path=path) for path in paths]).mart("episode_stats")
    assert (set(stats["tenant_id"]), set(stats["episode_id"])) == ({"b"}, {"x", "s1/blå", "a+b", "\ufffd"})


@pytest.mark.parametrize(("window", "counts"), [("rolling", [1, 0, 1, 1]), ("calendar_day", [1, 1, 0, 1])])
def test_the_guidelines_example(window, counts):
    times = ["2026-06-01 22:00", "2026-06-02 03:00", "2026-06-02 22:15", "2026-06-03 23:15"]
    totals = [outcomes(counted(map(request, times[:end]), window=window))["download"] for end in (1, 2, 3, 4)]
    assert list(np.diff(totals, prepend=0)) == counts


@settings(max_examples=settings().max_examples * 8)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 40), st.integers(0, 15))))
def test_coverage_is_the_union_of_the_ranges(ranges):
    union = [
        {byte for w, start, size in ranges if w == window for byte in range(start, start + size)} for window in range(3)
    ]
    assert list(covered_bytes(*np.array(ranges, np.int64).reshape(-1, 3).T, 3)) == list(map(len, union))


HOURS = st.sampled_from([0, 1, 11, 13, 23, 24, 25, 36, 47, 48, 49, 72]).map(lambda hours: hours * 3_600_000_000)
REQUESTS = st.tuples(
    HOURS,
    st.sampled_from([0, 0, 1, -1]),
    st.integers(1, 2),
    st.sampled_from("ab"),
    st.integers(0, 8),
    st.integers(1, 11),
)


@given(
    st.lists(REQUESTS, min_size=1, max_size=40),
    st.booleans(),
    st.sampled_from(["UTC", "Europe/Oslo", "America/St_Johns"]),
)
def test_windows_agree_with_a_plain_loop(tmp_path_factory, drawn, is_rolling, zone):
    first = 1_792_792_800_000_000  # midnight in Oslo, on the eve of a clock change
    requests = [
        (first + at + nudge, who, episode, 100_000 * start, 100_000 * size)
        for at, nudge, who, episode, start, size in drawn
    ]
    workspace = tmp_path_factory.mktemp("windows")
    Workspace.open(workspace, timezone=zone).keep_zone()
    lines = [
        request(
            oracles.EPOCH + timedelta(microseconds=at),
            f"198.51.100.{who}",
            path=f"/media/s/{episode}.mp3",
            size=size,
            start=start,
        )
        for at, who, episode, start, size in requests
    ]
    stats = counted(lines, workspace, window="rolling" if is_rolling else "calendar_day").mart("episode_stats")
    found = Counter({(row.date.date(), row.episode_id): row.unique_downloads for row in stats.itertuples()})
    assert found == oracles.downloads(requests, is_rolling, zone)


@pytest.mark.parametrize(("threshold", "downloads"), [("minute", 2), ("whole_file", 1), ("none", 3)])
def test_thresholds(threshold, downloads):
    sizes = {"short": (5_000, 5_000), "minute": (960_000, 9_000_000), "less": (959_999, 9_000_000)}
    lines = [request(path=f"/media/s/{name}.mp3", size=size, length=length) for name, (size, length) in sizes.items()]
    assert outcomes(counted(lines, threshold=threshold))["download"] == downloads


def test_media_files_and_feeds_give_the_threshold_title_and_release():
    Path("media/s").mkdir(parents=True)
    title = b"TIT2\0\0\0\x06\0\0\0First"
    frame = b"\xff\xfb\x50\x00".ljust(208, b"\0")  # 64 kbit/s
    Path("media/s/a.mp3").write_bytes((b"ID3\x03\0\0\0\x01\0\0" + title).ljust(10 + 16_384, b"\0") + frame * 5000)
    Path("feed.xml").write_text(
        '<rss version="2.0" xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"><channel><item><title>Blåbær</title>'
        "<pubDate>Sun, 31 May 2026 08:00:00 GMT</pubDate><itunes:duration>10:00</itunes:duration>"
        '<enclosure url="https://stats.example/e/pod.example/media/s/b.mp3" length="2400000"/></item></channel></rss>',
        encoding="utf-8",
    )
    sizes = [("a", 490_000), ("a", 500_000), ("b", 239_999), ("b", 240_000)]
    lines = [
        request(address=f"198.51.100.{n}", path=f"/media/s/{name}.mp3", size=size)
        for n, (name, size) in enumerate(sizes, 1)
    ]
    book = counted(lines, media="media", feeds="feed.xml")
    assert outcomes(book) == {"below threshold": 2, "download": 2}
    episodes = book.mart("podcast_episodes").set_index("episode_id")
    assert episodes["title"].to_dict() == {"a": "First", "b": "Blåbær"}
    assert str(episodes["date"]["b"].date()) == "2026-05-31"


def test_a_private_peers_forwarding_header_counts_with_no_setting():
    lines = [
        request(address="10.0.0.1").replace('"Accept"', f'"X-Forwarded-For":["198.51.100.{n}, 10.0.0.2"],"Accept"')
        for n in (1, 2)
    ]
    assert outcomes(counted(lines, "plain"))["download"] == 2
    assert outcomes(counted(lines, "told", forwarded_header="x-forwarded-for"))["download"] == 2
    assert outcomes(counted(lines, "another", forwarded_header="x-real-ip"))["download"] == 1


def test_a_change_of_method_needs_a_recount(command):
    counted([request("2026-06-01 23:58"), request("2026-06-02 00:02")])
    again = ["podcast", "access.log", "--rules", "starter"]
    assert "--recount" in command(*again, "--window", "calendar_day", status=2).err
    assert "--recount" in command(*again, "--timezone", "Europe/Oslo", status=2).err
    assert outcomes(footfall.open()) == {"download": 1, "repeat": 1}
    command(*again, "--window", "calendar_day", "--recount")
    assert outcomes(footfall.open()) == {"download": 2}
    command(*again, "--timezone", "Europe/Oslo", "--recount")
    assert [row["date"] for row in command("export", "episode_stats").rows] == ["2026-06-02"]


def test_messages_name_the_cause(command):
    Path("access.log").write_text(request(agent="curl/8.5.0"))
    assert "rules fetch" in command("podcast", "access.log", status=2).err
    assert "1 bot" in command("podcast", "access.log", "--rules", "starter").err
    Path("nginx.log").write_text('198.51.100.7 - - [01/Jun/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 5\n')
    error = command("podcast", "nginx.log", "--rules", "starter", status=2).err
    assert "another server" in error and "198.51" not in error
    Path("empty.log").touch()
    assert "no new log lines" in command("podcast", "empty.log", "--rules", "starter", "--workspace", "new").out


def test_mutated_lines_each_get_one_outcome():
    draw, lines = random.Random(1), [request().encode()]
    for _ in range(5000):
        line = bytearray(request(start=draw.choice([None, 5])).encode()[:-1])
        at = draw.randrange(len(line))
        line[at : at + draw.randrange(4)] = draw.choice(
            [b"", b'"', b"\\", b"%", b"/../", b"\0", b"\xff", b"-", b"9" * 30]
        )
        lines.append(bytes(line) + b"\n")
    Path("access.log").write_bytes(b"".join(lines))
    book = footfall.open(logs="access.log", rules="starter")
    assert book.count_downloads().lines == sum(outcomes(book).values()) == len(lines)


def test_fetching_lists_and_a_failed_download(command):
    shutil.copytree(STARTER, "served")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=Path("served").absolute())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        Path("params").mkdir()
        Path("params/footfall.yml").write_text(f"podcast: {{rules_url: 'http://127.0.0.1:{server.server_port}'}}")
        command("init", ".")
        fetched = {path.name: path.read_bytes() for path in Path("rules").iterdir()}
        assert fetched == {path.name: path.read_bytes() for path in STARTER.iterdir()}
        Path("served/apps.json").write_text('{"entries": []}')
        Path("served/devices.json").write_text("<html>")
        assert "devices.json" in command("rules", "fetch", status=1).err
        Path("served/devices.json").unlink()
        assert "404" in command("rules", "fetch", status=1).err
        server.shutdown()
    assert {path.name: path.read_bytes() for path in Path("rules").iterdir()} == fetched


def test_the_week_row_for_row(command, shared):
    command("podcast", shared / "caddy/week.log.gz", "--rules", shared / "opawg")
    wanted = (shared / "caddy/week.episode_stats.csv").read_text(encoding="utf-8")
    assert sorted(command("export", "episode_stats").out.splitlines()) == sorted(wanted.splitlines())
    for zone, total in {"UTC": "12,195", "Europe/Oslo": "12,184"}.items():
        options = ["--rules", shared / "opawg", "--window", "calendar_day", "--timezone", zone, "--recount"]
        assert f"{total} downloads" in command("podcast", shared / "caddy/week.log.gz", *options).out


def test_a_real_log(shared):
    book = footfall.open(logs=shared / "caddy/caddy-2.6.2.log", rules=shared / "opawg")
    assert book.count_downloads().lines == 56
    found = book.mart("episode_stats").groupby(["tenant_id", "episode_id"])["unique_downloads"].sum()
    assert found.groupby("tenant_id").sum().to_dict() == {"podcast": 1, "radio-nord": 1, "sidelinja": 9}
    assert found["sidelinja"].to_dict() == {"ep001": 6, "a+b": 1, "blåbær syltetøy": 1, "lang": 1}


def test_every_opawg_example_gets_its_own_entry(shared):
    rules, wrong = agents.Rules(shared / "opawg"), []
    for name in agents.LISTS:
        for entry in json.loads((shared / f"opawg/{name}.json").read_bytes())["entries"]:
            for example in entry.get("examples", []):
                agent = rules.classify(example)
                if {"referrers": rules.referrer(example), "devices": agent.device}.get(name, agent.client) != entry[
                    "name"
                ]:
                    wrong.append((name, example[:10]))
    assert wrong == [("devices", "Watch/1140")]  # the list itself has this one under the wrong device


@pytest.mark.parametrize("names", ["[cfr]*", pytest.param("[!cfr]*", marks=pytest.mark.slow)])
def test_every_format_is_read_or_explained(command, shared, names):
    causes = {"filter-delete.log": "no address", "renamed-keys.log": "time_key"}
    assert (paths := sorted((shared / "caddy/formats").glob(names)))
    for path in paths:
        zone = {"log_timezone": "Europe/Oslo"} if path.name == "time-wall-local.log" else {}
        book = footfall.open(path.name, logs=path, rules=shared / "opawg", podcast={"threshold": "none"} | zone)
        if path.name in causes:
            with pytest.raises(footfall.InputError, match=causes[path.name]):
                book.count_downloads()
            continue
        assert book.count_downloads().downloads, path.name
        assert "unparsed" not in outcomes(book), path.name
        assert {(str(row.date.date()), row.hour) for row in book.mart("podcast_hours").itertuples()} == {
            ("2027-01-04", 4)
        }, path.name


def test_maxmind_files_add_regions_and_as_numbers(shared):
    Path("blocked.csv").write_text("asn;name\nAS1221;Telstra\n")
    lines = [request(address=address) for address in ("89.160.20.112", "81.2.69.160", "2a02:cf40::1", "1.128.0.1")]
    book = counted(lines, geoip=shared / "maxmind", block_lists="blocked.csv")
    assert outcomes(book) == {"blocked address": 1, "download": 3}
    places = book.mart("podcast_countries").set_index("country")["region"].to_dict()
    assert places == {"SE": "Östergötland County", "GB": "England", "NO": ""}
