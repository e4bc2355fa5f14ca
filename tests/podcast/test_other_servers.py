"""The same requests give the same figures, whichever server logged them."""

import gzip
import http.client
import json
import random
import re
import tempfile
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import pyarrow as pa
import pytest

import footfall
from footfall.formats.catalogue import Formats
from footfall.podcast.headers import Headers, first_columns
from footfall.podcast.layout import host_name
from footfall.podcast.requests import RequestReader
from support import log_formats as write
from support import oracles, servers
from support.log_formats import CLOUDFRONT_COLUMNS, HEADERS, WITHOUT_OFFSETS, WRITERS, Served
from support.logs import counted, figures, outcomes
from support.machine import wait_until
from support.reading import Page

pytestmark = pytest.mark.usefixtures("command")
DOCS = Path(__file__).parents[2] / "docs"
ODD_AGENT = 'Høre/1.0 "beta" a\\b 100%20 c+d'
DAY = date(2026, 6, 1)


def log(name, requests):
    return [HEADERS.get(name, ""), *map(WRITERS[name], requests)]


def parsed(line, header=""):
    format = Formats(footfall.open().workspace, "requests").of_text((header + line).encode())
    headers = Headers(None, [first_columns(format, header.encode())], None)
    return RequestReader(None).fields(pa.array([line.encode()]), format, headers).to_pylist()[0]


@pytest.mark.parametrize(
    ("name", "downloads", "with_lengths"),
    [("caddy", 17, 17), ("nginx_ranges", 17, 17), ("cloudfront", 16, 17), ("s3", 19, 19), ("nginx_combined", 17, 19)],
)
def test_one_set_of_requests_in_five_logs(shared, name, downloads, with_lengths):
    lines = [(shared / f"twin/{name}.log").read_text(encoding="utf-8")]
    book = counted(lines)
    assert outcomes(book)["download"] == downloads and sum(outcomes(book).values()) == 42
    assert list(book.mart("podcast_days")["is_estimate"]) == [name in ("s3", "nginx_combined")]
    item = '<item><enclosure url="https://pod.example/media/show/trailer.mp3" length="480000"/></item>'
    Path("feed.xml").write_text(f"<rss><channel>{item}</channel></rss>")
    assert outcomes(counted(lines, "told", feeds=[str(Path("feed.xml").absolute())]))["download"] == with_lengths


@pytest.mark.parametrize("name", WRITERS)
def test_escapes_are_undone(name):
    one = Served(agent=ODD_AGENT, start=500)
    fields = parsed(WRITERS[name](one), HEADERS.get(name, ""))
    assert (fields["agent"], fields["size"], fields["at_us"]) == (ODD_AGENT, one.size, one.at.timestamp() * 1e6)
    assert host_name(fields["host"]) == {"combined": "", "s3": "audio"}.get(name, "pod.example")
    assert fields["start"] == (-1 if name in WITHOUT_OFFSETS else 500)


@pytest.mark.parametrize(
    ("more", "host", "start", "forwarded"),
    [
        ('"192.0.2.1, 192.0.2.2"', "", -1, "192.0.2.1, 192.0.2.2"),
        ('"A.example" "bytes 7-9/10" "3"', "a.example", 7, ""),
        ('"a.example" "bytes 7-9/10" "3" "192.0.2.1"', "a.example", 7, "192.0.2.1"),
        ('"192.0.2.1" "a.example" "bytes 7-9/10" "3"', "a.example", 7, "192.0.2.1"),
        ('"-" "a.example" "bytes 7-9/10" "3"', "a.example", 7, ""),
        ('"-" "-" "-"', "", -1, ""),
        ("rt=0.2", "", -1, ""),
    ],
)
def test_fields_after_the_agent(more, host, start, forwarded):
    fields = parsed(f"{write.combined(Served(start=7))[:-1]} {more}\r\n")
    assert (host_name(fields["host"]), fields["start"], fields["forwarded"]) == (host, start, forwarded)


def test_what_amazon_encodes_twice():
    line = write.cloudfront(Served(agent="Pocket Casts", path="/a%20b.mp3")).replace("%20", "%2520")
    assert [parsed(line)[name] for name in ("agent", "path")] == ["Pocket Casts", "/a%20b.mp3"]
    assert parsed(write.s3(Served(path="/a%20b.mp3")))["path"] == "/a%20b.mp3"


def test_only_a_get_of_the_object_counts_in_s3():
    expired = f"{'5e' * 32} audio [01/Jun/2026:10:00:00 +0000] - AmazonS3 A1 S3.EXPIRE.OBJECT a.mp3 - - - - 5 - - - -\n"
    lines = [write.s3(Served())[:-1] + ' new "fields"\n', write.s3(Served(2)).replace("GET.OBJECT", "GET.ACL"), expired]
    lines += [write.s3(Served(3, size=0)), write.s3(Served(4))[:200] + "\n"]
    expected = ["download", "method or status", "not an access line", "probe", "unparsed"]
    assert outcomes(counted(lines)) == dict.fromkeys(expected, 1)


@pytest.mark.parametrize("is_joined", [False, True])
def test_cloudfronts_files_each_have_their_own_columns(command, is_joined):
    texts = []
    for number in range(6):
        columns = random.Random(number % 3).sample(CLOUDFRONT_COLUMNS, len(CLOUDFRONT_COLUMNS))
        one = Served(number, address=f"198.51.100.{number}")
        texts.append(write.cloudfront_header(columns) + write.cloudfront(one, columns))
    Path("logs").mkdir()
    for number, text in enumerate(["".join(texts)] if is_joined else [*texts, write.cloudfront_header()]):
        Path(f"logs/E2X.2026-06-01-10.{number}.gz").write_bytes(gzip.compress(text.encode()))
    assert "6 new lines" in command("podcast", "logs", "--rules", "starter").out
    command("podcast", "logs", "--rules", "starter", "--recount")
    assert outcomes(footfall.open()) == {"download": 6}


@pytest.mark.parametrize("missing", ["c-ip", "sc-bytes", "sc-status", "cs-method", "time", "cs(User-Agent)"])
def test_a_column_that_a_cloudfront_log_lacks_is_named(command, missing):
    columns = [name for name in CLOUDFRONT_COLUMNS if name != missing]
    Path("cf.log").write_text(write.cloudfront_header(columns) + write.cloudfront(Served(), columns))
    assert f"lacks the column {missing.lower()}" in command("podcast", "cf.log", "--rules", "starter", status=2).err


@pytest.mark.parametrize("name", ["s3", "cloudfront"])
def test_a_request_that_is_delivered_twice_counts_once(command, name):
    first, neighbour = (Served(number, address=f"198.51.100.{number}", size=500_000, start=0) for number in (1, 2))
    Path("logs").mkdir()
    for number, requests in enumerate([[first, first], [neighbour], [neighbour, first]]):
        Path(f"logs/2026-06-01-10-00-0{number}-0A1B").write_text("".join(log(name, requests)))
        command("podcast", "logs", "--rules", "starter")
    assert outcomes(footfall.open()) == {"below threshold": 2}
    command("podcast", "logs", "--rules", "starter", "--recount")
    assert outcomes(footfall.open()) == {"below threshold": 2}


@pytest.mark.parametrize("name", ["caddy", "combined"])
def test_without_offsets_bytes_are_added_up_and_called_an_estimate(command, name):
    pieces = [Served(at=Served().at + timedelta(seconds=n), size=500_000, status=206) for n in range(4)]
    exact = write.nginx(Served(at=Served().at - timedelta(days=2)))
    Path("exact.log").write_text(exact)
    assert "estimate" not in command("podcast", "exact.log", "--rules", "starter").err
    Path("pieces.log").write_text("".join(log(name, pieces)))
    said = command("podcast", "pieces.log", "--rules", "starter").err
    recipes = re.findall(r"(?m)^(?:log_format|LogFormat) .*", (DOCS / "podcast-servers.md").read_text())
    assert "estimate" in said and [line in said for line in recipes] == [True, True]
    book = footfall.open()
    assert outcomes(book) == {"download": 2, "repeat": 3}
    assert list(book.mart("podcast_days")["is_estimate"]) == [False, True]
    assert "estimate" in command("metrics", "downloads", "--period", "2026-06").err
    for day, is_named in {DAY: True, DAY - timedelta(2): False}.items():
        page = Page(footfall.open(date=day).write_podcast_report().parent / "podcast/show.html", "podcast")
        assert ("estimates" in page.text) == ("estimated" in page.tables["Apps"].covers) == is_named


def test_the_manuals_format_for_logpush(command):
    manual = (DOCS / "formats.md").read_text(encoding="utf-8")
    example, query = re.search(r"(?s)```json\n(\{\"EdgeStart.*?)```.*?```sql\n(.*?)```", manual).groups()
    Path("formats").mkdir()
    Path("formats/logpush.sql").write_text(query)
    other = json.loads(example) | {"ClientIP": "198.51.100.2", "RayID": "2", "EdgeStartTimestamp": 1780308060 * 10**9}
    book = counted([example, example, json.dumps(other) + "\n", '{"EdgeSt\n'])
    assert outcomes(book) == {"download": 2, "unparsed": 1}
    assert not book.mart("podcast_days")["is_estimate"].any()
    Path("formats/logpush.sql").write_text(query.replace("AS agent", "AS browser"))
    Path("more.log").write_text(json.dumps(other | {"RayID": "3"}) + "\n")
    assert "must also select: agent" in command("podcast", "more.log", "--rules", "starter", status=2).err


def test_a_format_needs_only_seven_columns():
    Path("formats").mkdir()
    Path("formats/mine.sql").write_text(
        "-- gives: requests\n-- a line has: ^mine,\n"
        "SELECT c[2] AS time, c[3] AS address, c[4] AS method, c[5] AS path, c[6] AS status, c[7] AS size,"
        " c[8] AS agent FROM (SELECT string_split(line, ',') AS c FROM rows);\n"
    )
    line = "mine,2026-06-01 10:00:00,198.51.100.1,GET,/media/show/one.mp3?a,200,2000000,AntennaPod/3\n"
    assert outcomes(counted([line, "mine,\n"])) == {"download": 1, "unparsed": 1}


def added_up(requests):
    """As if each request took up where all before it had stopped."""
    return [(*one[:3], number * 2_000_000, one[4]) for number, one in enumerate(requests)]


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", WRITERS)
def test_seeded_requests_agree_with_the_plain_counter(name, seed):
    draw = random.Random(seed)
    requests = [
        Served(
            number,
            Served().at + timedelta(seconds=draw.randrange(4 * 86_400)),
            draw.choice(["198.51.100.1", "203.0.113.2", "2001:db8:1::1", "2001:db8:2::1"]),
            draw.choice(["AntennaPod/3.8.0", "Pocket Casts", ODD_AGENT]),
            f"/media/show/{draw.choice(['one', 'to%20%C3%A5'])}.mp3{draw.choice(['', '?from=feed'])}",
            size=draw.randint(1, 7) * 100_000,
            start=draw.randrange(8) * 100_000,
        )
        for number in range(300)
    ]
    plain = [
        (int(one.at.timestamp()) * 10**6, one[2:4], "one" if "one" in one.path else "to å", one.start, one.size)
        for one in requests
    ]
    expected = oracles.downloads(added_up(plain) if name in WITHOUT_OFFSETS else plain)
    found = counted(log(name, requests)).mart("episode_stats").groupby(["date", "episode_id"])["unique_downloads"].sum()
    assert {(str(day)[:10], episode): n for (day, episode), n in found.items()} == {
        (str(day), episode): n for (day, episode), n in expected.items()
    }


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "caddy"])
def test_damaged_lines_each_get_one_outcome_and_leave_no_address(command, name):
    draw, lines = random.Random(name), []
    damage = [b"", b'"', b" ", b"\t", b"\\", b"\\x", b"%", b"%FF", b"\xff", b"\0", b"-", b"[", b"9" * 19, b"\r", b"| "]
    for number in range(2000):
        when = Served().at + timedelta(seconds=number)  # or two damaged ids could make one line a copy of another
        one = Served(number, when, "198.51.100.77", "Newcomer/1 (Kari's phone)", start=number)
        line = bytearray(WRITERS[name](one)[:-1].encode())
        for _ in range(draw.randint(1, 3) if number else 0):
            at = draw.randrange(len(line) + 1)
            line[at : at + draw.choice([0, 0, 1, 5, 30, 500])] = draw.choice(damage)
        lines.append(bytes(line) + b"\n")
    Path("fuzz.log").write_bytes(HEADERS.get(name, "").encode() + b"".join(lines))
    said = command("podcast", "fuzz.log", "--rules", "starter", "--workspace", "kept")
    found = outcomes(footfall.open("kept"))
    assert sum(found.values()) == len(lines) and found["download"] and found["unparsed"]
    stored = [said.out, said.err, str(figures("kept"))]
    stored += [path.read_bytes().decode("latin-1") for path in Path("kept").rglob("*") if path.is_file()]
    assert not re.findall(r".{0,30}(?:198\.51\.100\.77|Kari's phone)", "\n".join(stored))


def fetch(port, listener, path="/media/show/one.mp3", span=None, agent="AntennaPod/3.8.0", method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, source_address=(f"127.0.0.{listener}", 0), timeout=30)
    headers |= {"User-Agent": agent.encode()} | ({"Range": f"bytes={span}"} if span else {})
    connection.request(method, path, headers=headers)
    connection.getresponse().read()
    connection.close()


REQUESTS = [
    ("download", {"listener": 2}),
    ("repeat", {"listener": 2, "path": "/media/show/one.mp3?again"}),
    ("download", {"listener": 2, "agent": ODD_AGENT}),
    ("probe", {"listener": 3, "span": "0-1"}),
    ("download", {"listener": 3, "span": "0-499999"}),
    ("repeat", {"listener": 3, "span": "500000-959999"}),
    ("below threshold", {"listener": 4, "span": "0-599999"}),
    ("below threshold", {"listener": 4, "span": "100000-959998"}),
    ("below threshold", {"listener": 5, "span": "-128"}),
    ("download", {"listener": 6, "span": "0-599999,1000000-1599999"}),
    ("download", {"listener": 7, "path": "/media/show/kort%20%C3%A5.mp3"}),
    ("download", {"listener": 8, "path": "/media/show/kort%20%C3%A5.mp3", "span": "0-"}),
    ("method or status", {"listener": 9, "method": "HEAD"}),
    ("method or status", {"listener": 9, "path": "/media/show/gone.mp3"}),
    ("method or status", {"listener": 9, "span": "9000000-"}),
    ("bot", {"listener": 9, "agent": "curl/8.5.0"}),
    ("not media", {"listener": 9, "path": "/robots.txt"}),
]


@pytest.mark.slow
def test_real_servers_set_up_from_the_manual_give_equal_figures():
    found = []
    for serve in (servers.caddy, servers.nginx, servers.apache):
        with tempfile.TemporaryDirectory(dir="/tmp") as name:
            folder = Path(name)
            folder.chmod(0o755)
            (logs := folder / "logs").mkdir()
            (show := folder / "media/show").mkdir(parents=True)
            (show / "one.mp3").write_bytes(bytes(2_000_000))
            (show / "kort å.mp3").write_bytes(bytes(300_000))
            with serve(DOCS / "podcast-servers.md", folder) as port:
                for _, request in REQUESTS:
                    fetch(port, **request)
                (path,) = logs.iterdir()
                wait_until(lambda path=path: path.read_bytes().count(b"\n") == len(REQUESTS), "the log")
            book = counted([path.read_text(encoding="utf-8")], serve.__name__)
        assert outcomes(book) == Counter(outcome for outcome, _ in REQUESTS)
        assert not book.mart("podcast_days")["is_estimate"].any()
        served = book.mart("podcast_served").groupby(["episode_id", "share_served"])["unique_downloads"].sum()
        apps = book.mart("episode_stats").groupby(["episode_id", "client_name"])["unique_downloads"].sum()
        found.append((served.to_dict(), apps.to_dict(), set(book.mart("podcast_unknown_agents")["product_token"])))
    assert found[0] == found[1] == found[2]


def test_a_show_stays_one_tenant_when_its_log_begins_to_name_the_host(command):
    line = '198.51.100.7 - - [01/Jun/2026:{}:00:00 +0000] "GET /ep1.mp3 HTTP/1.1" 200 2000000 "-" "AntennaPod/3"{}\n'
    lines = [line.format(10, ""), line.format(11, ' "pod.example" "-" "2000000"')]
    counted(lines[:1])
    stats = counted(lines).mart("episode_stats")
    assert stats[["tenant_id", "unique_downloads"]].to_numpy().tolist() == [["default", 1]]


@pytest.mark.parametrize("name", WRITERS)
def test_lines_that_do_not_end_in_a_newline_are_named(command, name):
    text = "".join(log(name, [Served(), Served(2, address="198.51.100.8")]))
    Path("old_mac.log").write_bytes(text.replace("\n", "\r").encode())
    assert "end in CR alone" in command("podcast", "old_mac.log", "--rules", "starter", status=2).err
    Path("access.log").write_text(text.rstrip("\n"))
    said = command("podcast", "access.log", "--rules", "starter")
    assert f"access.log, line {len(text.splitlines())}: it is unfinished" in said.err and "1 download" in said.out


@pytest.mark.parametrize(
    ("peer", "extra"),
    [
        ("172.70.1.9", '"198.51.100.{}" "-" "0.120"'),  # X-Forwarded-For, and two times
        ("172.70.1.9", '"198.51.100.{}" "-" "-"'),
        ("172.70.1.9", '"198.51.100.{}" "-" "412"'),  # the request's length
        ("172.70.1.9", '"198.51.100.{}:4711" "-" "-"'),
        ("172.70.1.9", '"pod.example" "198.51.100.{}"'),
        ("198.51.100.{}", '"pod.example" "-" "1.700"'),
        ("198.51.100.{}", '"-" "HIT" "-" "-"'),  # a cache's verdict, and the upstream's times
    ],
)
def test_other_fields_after_the_agent_are_not_taken_for_the_recipe(peer, extra):
    lines = [f"{write.combined(Served(address=peer.format(n)))[:-1]} {extra.format(n)}\n" for n in range(1, 7)]
    book = counted(lines)
    assert outcomes(book) == {"download": 6} and list(book.mart("podcast_days")["is_estimate"]) == [True]
    assert set(book.mart("episode_stats")["tenant_id"]) <= {"default", "show"}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("last", ["cs-uri-stem", "sc-range-start", "cs(User-Agent)"])
def test_cloudfronts_last_column_has_no_line_ending(last, ending):
    usual, reordered = CLOUDFRONT_COLUMNS, sorted(CLOUDFRONT_COLUMNS, key=last.__eq__)
    first, second = (
        parsed(write.cloudfront(Served(), columns)[:-1] + ending, write.cloudfront_header(columns))
        for columns in (usual, reordered)
    )
    assert first == second and first["path"].endswith(".mp3")
