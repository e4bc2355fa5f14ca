"""Feeds and media folders: matching, fetching, release dates and what the report says of them."""

import http.server
import re
import struct
import subprocess
import sys
import threading
import zlib
from pathlib import Path

import pytest

import footfall
from footfall.podcast import feeds, fetch
from footfall.workspace import marts
from support.log_formats import Served, combined, s3
from support.logs import counted, outcomes, request

pytestmark = pytest.mark.usefixtures("command")
SECRET = "s3cr3t-t0ken"


def item(url, guid="one", title="Tides", day="01 Jun 2026", length=4_800_000, duration="10:00"):
    return (
        f"<item><guid>{guid}</guid><title>{title}</title><pubDate>{day} 08:00:00 GMT</pubDate>"
        f'<itunes:duration>{duration}</itunes:duration><enclosure url="{url}" length="{length}"/></item>'
    )


def feed(*items):
    Path("feed.xml").write_text(
        '<rss version="2.0" xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd">'
        f"<channel><title>Salt &amp; Sea</title>{''.join(items)}</channel></rss>"
    )
    return "feed.xml"


def episodes(book):
    return [(row.episode_id, row.title, str(row.date)[:10]) for row in book.mart("podcast_episodes").itertuples()]


def page(book, day="2026-06-01"):
    folder = footfall.open(book.workspace.root, date=day).write_podcast_report().parent
    return next(folder.glob("podcast/*.html")).read_text(encoding="utf-8")


@pytest.fixture
def server():
    """Serves feed.xml at any path, or else the status that the test sets. It notes its answers."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            content = Path("feed.xml").read_bytes()
            etag = f'W/"{zlib.crc32(content)}"'
            is_known = served.status == 200 and self.headers["If-None-Match"] == etag
            served.answers.append(304 if is_known else served.status)
            self.send_response(served.answers[-1])
            self.send_header("ETag", etag)
            self.end_headers()
            self.wfile.write(b"" if is_known else content)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.status, served.url = 200, f"http://me:{SECRET}@127.0.0.1:{served.server_port}/{SECRET}?key={SECRET}"
        served.answers = []
        threading.Thread(target=served.serve_forever, args=[0.01]).start()
        yield served
        served.shutdown()


@pytest.mark.parametrize(
    ("url", "settings"),
    [
        ("https://pod.example/show/ep1.mp3", {"media_path": r"^/(?P<tenant>[^/]+)/(?P<episode>.+)\.mp3$"}),
        ("https://count.example/redirect.mp3/e/pod.example/show/ep1.mp3?from=rss", {}),
        ("https://play.example/7/https%3A%2F%2Fcdn.example%2Fbucket%2Fshow%2Fep1.mp3", {}),
    ],
)
def test_an_enclosure_gives_its_bitrate_and_title_to_the_path_that_is_served(url, settings):
    book = counted([request(path="/show/ep1.mp3", size=600_000)], feeds=feed(item(url)), **settings)  # 75 s
    assert outcomes(book) == {"download": 1}
    assert list(book.mart("podcast_episodes")["title"]) == ["Tides"]
    assert list(book.mart("podcast_shows")["title"]) == ["Salt & Sea"]


@pytest.mark.parametrize(
    "start", ["audio.s3.amazonaws.com", "count.example/audio.s3.eu-west-1.amazonaws.com", "s3.amazonaws.com/audio"]
)
def test_an_enclosure_names_its_bucket(start):
    line = s3(Served(path="/ep1.mp3"))
    other = s3(Served(number=2, path="/ep1.mp3")).replace(" audio ", " other ")
    book = counted([line, other], feeds=feed(item(f"https://{start}/ep1.mp3")))
    assert book.mart("podcast_shows")[["tenant_id", "title"]].to_numpy().tolist() == [["audio", "Salt & Sea"]]


def test_files_of_one_guid_are_one_episode_with_its_earliest_date():
    lines = [request(path="/media/s/a.mp3")]
    counted(lines, feeds=feed(item("https://pod.example/media/s/a.mp3")))
    lines += [request("2026-06-01 11:00", f"198.51.100.{n}", path="/media/s/a-mended.mp3") for n in (7, 8)]
    book = counted(lines, feeds=feed(item("https://pod.example/media/s/a-mended.mp3", day="03 Jun 2026")))
    assert outcomes(book) == {"download": 2, "repeat": 1}
    assert episodes(book) == [("a", "Tides", "2026-06-01")]
    assert set(book.mart("episode_stats")["episode_id"]) == {"a"}


def test_a_guid_that_items_share_joins_nothing():
    items = [item(f"https://pod.example/media/s/{name}.mp3", title=name) for name in "ab"]
    book = counted([request(path=f"/media/s/{name}.mp3") for name in "ab"], feeds=feed(*items))
    assert [title for _, title, _ in episodes(book)] == ["a", "b"]


def test_video_counts_only_where_a_feed_names_it():
    lines = [request(path="/v/talk.mp4"), request(path="/v/advert.mp4")]
    book = counted(lines, feeds=feed(item("https://count.example/pod.example/v/talk.mp4")))
    assert outcomes(book) == {"download": 1, "not media": 1}


def test_a_feed_or_folder_that_matches_nothing_is_reported(capfd):
    Path("wrong").mkdir()
    counted([request()], feeds=feed(item("https://pod.example/media/other/one.mp3")), media="wrong")
    said = capfd.readouterr().err
    assert "No enclosure in the feed" in said and "`podcast.media` holds none of the files" in said


def test_cover_art_is_no_audio_in_a_sole_shows_own_folder():
    Path("episodes").mkdir()
    tag = b"ID3\x03\0\0\0\x40\0\0".ljust(10 + (1 << 20), b"\0")
    Path("episodes/a.mp3").write_bytes(tag + b"\xff\xfb\x50\x00".ljust(208, b"\0") * 5000)  # 64 kbit/s
    lines = [request(address=f"198.51.100.{n}", path="/episodes/a.mp3", size=n * 100_000) for n in (11, 16)]
    assert outcomes(counted(lines, media="episodes")) == {"below threshold": 1, "download": 1}


def test_cover_art_is_no_audio_in_flac():
    Path("episodes").mkdir()
    ten_minutes = (44_100 << 44 | 1 << 41 | 15 << 36 | 44_100 * 600).to_bytes(8)
    picture = struct.pack(">II9s6I", 3, 9, b"image/png", 0, 1, 1, 24, 0, 2_000_000) + bytes(2_000_000)
    header = b"fLaC\0\0\0\x22" + bytes(10) + ten_minutes + bytes(16) + b"\x86" + len(picture).to_bytes(3) + picture
    Path("episodes/a.flac").write_bytes(header + bytes(6_000_000))
    lines = [request(address=f"198.51.100.{n}", path="/episodes/a.flac", size=n * 100_000) for n in (25, 27)]
    assert outcomes(counted(lines, media="episodes")) == {"below threshold": 1, "download": 1}


def test_without_a_feed_no_release_is_guessed():
    lines = [request(f"2026-06-0{day} 10:00", path=f"/media/s/old{day // 6}.mp3") for day in range(1, 8)]
    html = page(counted(lines), "2026-06-07")
    assert "Since release" not in html and "Pacing" not in html and "needs release dates" in html
    assert "Guidelines 2.2" in html and "No list of data centres" in html


def test_a_failed_fetch_uses_the_last_copy_and_shows_no_secret(server, capfd):
    feed(item("https://pod.example/media/show/one.mp3"))
    server.status = 503
    with pytest.raises(footfall.FootfallError, match=r"no earlier copy.*503") as refusal:
        counted([request()], feeds=server.url)
    for server.status in (200, 503):
        book = counted([request()], feeds=server.url)
        assert episodes(book) == [("one", "Tides", "2026-06-01")]
    said = capfd.readouterr().err
    assert "its last copy is used" in said and "Salt &amp; Sea" in page(book)
    assert SECRET not in f"{said} {refusal.value} {book.workspace.settings.parameters()}"
    assert not [path for path in Path().rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


def test_a_feed_is_downloaded_only_when_it_has_changed(server, capfd):
    for title in ("Tides", "Tides", "Currents", "Currents"):
        feed(item("https://pod.example/media/show/one.mp3", title=title))
        assert episodes(counted([request()], feeds=server.url)) == [("one", title, "2026-06-01")]
    assert server.answers == [200, 304, 200, 304]
    assert "Could not fetch" not in capfd.readouterr().err


@pytest.mark.parametrize(
    ("module", "limit", "cause"), [(feeds, "FEED_LIMIT_BYTES", "MB"), (fetch, "TOTAL_SECONDS", "took")]
)
def test_a_fetch_has_limits(server, monkeypatch, module, limit, cause):
    feed()
    monkeypatch.setattr(module, limit, 0)
    with pytest.raises(footfall.FootfallError, match=cause):
        counted([request()], feeds=server.url)


def nginx_line(path, size, status=200):
    return (
        f'198.51.100.7 - - [01/Jun/2026:10:00:00 +0000] "GET {path} HTTP/1.1" {status} {size} "-" "AntennaPod/3.8.0"\n'
    )


@pytest.mark.parametrize(("size", "outcome"), [(300_000, "download"), (299_999, "below threshold")])
def test_a_feeds_length_is_the_whole_file_where_the_log_has_none(size, outcome):
    trailer = item("https://pod.example/trailer.mp3", length=300_000, duration="20")
    assert outcomes(counted([nginx_line("/trailer.mp3", size, 206)], feeds=feed(trailer))) == {outcome: 1}


@pytest.mark.slow
def test_a_private_feed_titles_the_report_and_its_url_stays_in_the_params(server, command):
    feed(item("https://pod.example.com/episodes/ep12.mp3"))
    Path("access.log").write_text(nginx_line("/episodes/ep12.mp3", 600_000))
    command("init", "show", "--timezone", "Europe/Oslo", "--rules", "starter")
    with Path("show/params/footfall.yml").open("a") as file:
        file.write(f"logs: ../access.log\npodcast:\n  feeds: {server.url}\n")
    printed = command("run", "--workspace", "show", "--date", "2026-06-01").out
    html = (Path(printed.strip()).parent / "podcast/default.html").read_text(encoding="utf-8")
    assert re.search("<h1[^>]*>Salt &amp; Sea", html) and "Tides" in html and "Since release" in html
    holders = [path for path in Path("show").rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]
    assert holders == [Path("show/params/footfall.yml")]


def test_the_command_counts_without_importing_pandas():
    Path("access.log").write_text(request())
    Path("old.csv").write_text("tenant,day,episode,downloads\nshow,30.05.2026,one,5\n")
    Path("own.yml").write_text(f"podcast: {{history: old.csv, feeds: {feed(item('/media/show/one.mp3'))}}}")
    arguments = ["podcast", "access.log", "--rules", "starter", "--params", "own.yml"]
    done = subprocess.run([sys.executable, "-v", "-m", "footfall", *arguments], capture_output=True, text=True)
    assert done.returncode == 0 and "import 'pyarrow'" in done.stderr and "import 'pandas'" not in done.stderr
    assert episodes(book := footfall.open()) == [("one", "Tides", "2026-06-01")]
    assert book.mart("episode_stats")["unique_downloads"].sum() == 6


def test_history_fills_only_the_days_without_logs_and_is_labelled():
    Path("old.csv").write_text(
        "Old host\n\nTenant;Day;Episode;Downloads\n"
        "Show;30.05.2026;one.mp3;1 200\nshow;31.05.2026;one;5\nshow;01.06.2026;one;9\n"
    )
    book = counted([request()], history="old.csv")
    for by in (["app"], ["hour"], ["country", "episode"]):
        assert book.metrics("downloads", by=by, period="2026")["downloads"].sum() == 1206
    assert book.mart("episode_stats").groupby("client_name")["unique_downloads"].sum()["(history)"] == 1205
    assert book.metrics("mean_daily_listeners", period="2026")["mean_daily_listeners"].item() == 1
    assert "History from another host" in str(book.metrics("downloads", period="2026-05").attrs)
    assert all("History from another host" in page(book, day) for day in ("2026-05-31", "2026-06-01"))
    book = counted([request(), request("2026-05-31 09:00")], history="old.csv")
    assert list(book.mart("podcast_history")["unique_downloads"]) == [1200]
    assert counted([request()]).mart("episode_stats")["unique_downloads"].sum() == 2


def test_days_that_only_history_fills_have_data(command):
    Path("old.csv").write_text("tenant,day,episode,downloads\nshow,2025-11-30,one,2\nshow,2026-05-31,one,5\n")
    book = counted([request()], history="old.csv")
    assert set(map(str, marts.days_with_data(book.workspace))) == {"2025-11-30", "2026-05-31", "2026-06-01"}
    assert "8 unique downloads, 2025-11-30 to 2026-06-01" in command("status").out


@pytest.mark.slow
def test_a_run_reports_a_day_that_only_history_fills(command):
    Path("old.csv").write_text("tenant,day,episode,downloads\nshow,2026-05-20,one,4321\n")
    Path("access.log").write_text(request())
    Path("own.yml").write_text("logs: access.log\nrules: starter\npodcast: {history: old.csv}\n")
    printed = command("run", "--params", "own.yml", "--date", "2026-05-20").out
    assert "4,321" in (Path(printed.strip()).parent / "podcast/show.html").read_text(encoding="utf-8")


def test_an_export_says_which_days_are_estimates(command):
    counted([nginx_line("/media/rough/one.mp3", 2_000_000, 206)])
    Path("caddy.log").write_text(request() + request("2026-06-02 11:00", path="/media/rough/one.mp3"))
    command("podcast", "caddy.log", "--rules", "starter")
    for table in ("episode_stats", "podcast_downloads", "podcast_listeners", "podcast_funnel"):
        exported = command("export", table)
        assert "for 2026-06-01 are estimates" in exported.err and "estimate" not in exported.out
    assert command("export", "episode_stats", "--tenant", "show").err == ""
    assert command("export", "podcast_episodes").err == ""


@pytest.mark.parametrize("row", ["show,2026-05-01,one,1.5", "show,someday,one,1", "show,2026-05-01,,1"])
def test_a_bad_row_of_history_is_named(row):
    Path("old.csv").write_text(f"tenant,day,episode,downloads\n{row}\n")
    with pytest.raises(footfall.InputError, match=r"old\.csv, data row 1"):
        counted([request()], history="old.csv")


def test_a_feed_that_is_named_by_its_url_gives_its_show_subscribers(server):
    feed(item("https://pod.example/one.mp3"))
    fetches = [(f"/{SECRET}?key={SECRET}", 12), ("/blog/feed", 900)]
    lines = [request(path=path, agent=f"Podfetch/2.0 ({number} subscribers)") for path, number in fetches]
    lines.append(request(path="/one.mp3"))
    assert set(counted(lines).mart("podcast_subscribers")["tenant_id"].isna()) == {True}
    book = counted(lines, feeds=server.url)
    assert book.metrics("subscribers", where="tenant=pod.example")["subscribers"][0] == 12


def test_history_may_name_an_episode_by_its_title_or_its_file():
    rows = {"TIDES": 1, "one.mp3": 10, "two": 100, "Another": 1000}
    lines = (f"pod.example,2026-05-01,{name},{number}\n" for name, number in rows.items())
    Path("old.csv").write_text("tenant,day,episode,downloads\n" + "".join(lines))
    requests = [request(path=f"/{path}.mp3") for path in ("a/one", "a/two", "b/two")]
    book = counted(requests, history="old.csv", feeds=feed(item("https://pod.example/a/one.mp3")))
    totals = book.mart("episode_stats").groupby("episode_id")["unique_downloads"].sum().to_dict()
    assert totals == {"a/one": 12, "a/two": 1, "b/two": 1, "two": 100, "Another": 1000}


def titled(book):
    return {(row.tenant_id, row.episode_id): row.title for row in book.mart("podcast_episodes").itertuples()}


def test_enclosures_on_a_cdn_match_whatever_else_does():
    lines = [request(path=f"/{name}.mp3", size=600_000) for name in "ab"]
    lines.append(request(path="/a.mp3").replace('"host":"pod.example"', '"host":"192.0.2.1"'))
    for first_host in ("pod.example", "cdn.example"):
        items = item(f"https://{first_host}/a.mp3", "a", "A"), item("https://cdn.example/b.mp3", "b", "B")
        book = counted(lines, first_host, feeds=Path(feed(*items)).absolute())
        assert titled(book) == {("default", "a"): "A", ("pod.example", "a"): "A", ("pod.example", "b"): "B"}
        assert outcomes(book) == {"download": 3}


def test_a_file_keeps_its_own_hosts_item_and_its_first_release():
    encore = item("https://pod.example/a.mp3", "encore", "Encore", "09 Jun 2026")
    guest = item("https://other.example/a.mp3", "guest", "Guest", "01 May 2026")
    book = counted([request(path="/a.mp3")], feeds=feed(encore, guest, item("https://pod.example/a.mp3")))
    assert episodes(book) == [("a", "Tides", "2026-06-01")]


def test_each_format_of_an_episode_has_its_own_threshold(capfd):
    lengths = {"mp4": 200_000_000, "mp3": 4_800_000}  # of ten minutes
    feeds = [Path(feed(item(f"/a.{kind}", length=size))).rename(f"{kind}.xml") for kind, size in lengths.items()]
    lines = [
        request(address=f"198.51.100.{number}", path=f"/a.{kind}", size=600_000, length=size)
        for number, (kind, size) in enumerate(lengths.items())
    ]
    assert outcomes(counted(lines, feeds=feeds)) == {"download": 1, "below threshold": 1}
    assert "No enclosure" not in capfd.readouterr().err


def test_a_file_that_is_encoded_again_under_a_new_prefix_has_its_new_bitrate():
    counted([], feeds=feed(item("https://pod.example/a.mp3", length=14_400_000)))
    line = request(path="/a.mp3", size=600_000, length=4_800_000)
    assert outcomes(counted([line], feeds=feed(item("https://count.example/pod.example/a.mp3")))) == {"download": 1}


def test_a_plus_in_an_enclosure_may_be_a_space():
    book = counted([s3(Served(path="/Part 2.mp3"))], feeds=feed(item("https://audio.s3.amazonaws.com/Part+2.mp3")))
    assert episodes(book) == [("Part 2", "Tides", "2026-06-01")]


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Sydney"])
def test_a_date_with_no_sure_zone_is_the_day_as_written(zone, capfd):
    dates = ["2026-06-01", "Mon, 01 Jun 2026", "Mon, 01 Jun 2026 02:00:00", "Mon, 1 June 2026 23:00:00 CEST", "soon"]
    items = (item(f"/{n}.mp3", n, day=day).replace(" 08:00:00 GMT", "") for n, day in enumerate(dates))
    Path("access.log").write_text("".join(request(path=f"/{n}.mp3") for n in range(len(dates))))
    book = footfall.open(logs="access.log", rules="starter", timezone=zone, podcast={"feeds": feed(*items)})
    book.count_downloads()
    assert [day for _, _, day in sorted(episodes(book))] == ["2026-06-01"] * 4 + ["NaT"]
    assert "no day of release for 1 episode, as in 'soon'" in capfd.readouterr().err


def test_a_trial_before_the_move_does_not_end_the_history(capfd):
    rows = (f"show,2026-06-0{day},one,100\n" for day in (1, 2, 3))
    Path("old.csv").write_text("tenant,day,episode,downloads\n" + "".join(rows))
    lines = [request(agent="curl/8.5.0"), request("2026-06-02 10:00", path="/"), request("2026-06-03 10:00")]
    assert list(counted(lines, history="old.csv").mart("episode_stats")["unique_downloads"]) == [100, 100, 1]
    assert "100 downloads on days that the logs cover" in capfd.readouterr().err


@pytest.mark.parametrize("kinds", [["mp3", "opus"], ["opus", "mp3", "mp4"], ["mp4"]])
def test_a_log_without_lengths_takes_each_threshold_from_the_paths_ending(kinds):
    lengths = {"mp4": 200_000_000, "mp3": 9_600_000, "opus": 1_200_000}  # of ten minutes
    feeds = [Path(feed(item(f"/a.{kind}", length=lengths[kind]))).rename(f"{kind}.xml") for kind in kinds]
    sizes = enumerate([300_000, 5_000_000])
    lines = [combined(Served(address=f"198.51.100.{n}", path="/a.mp3", size=size)) for n, size in sizes]
    assert outcomes(counted(lines, feeds=feeds)) == {"download": 1, "below threshold": 1}


def test_a_stray_host_does_not_take_the_feed_away():
    lines, cdn = [request(path="/a.mp3", size=600_000)], feed(item("https://cdn.example/a.mp3"))
    assert outcomes(counted(lines, feeds=cdn)) == {"download": 1}
    lines.append(request("2026-06-01 11:00", path="/a.mp3", size=4096).replace("pod.example", "mail.example"))
    book = counted(lines, feeds=cdn)
    assert outcomes(book)["download"] == 1 and titled(book)["pod.example", "a"] == "Tides"


def test_a_host_with_other_paths_is_no_rival_for_a_feed():
    lines = [request(path="/a.mp3"), request(path="/b.mp3").replace("pod.example", "other.example")]
    assert titled(counted(lines, feeds=feed(item("https://cdn.example/a.mp3"))))["pod.example", "a"] == "Tides"


def test_a_blogs_feed_is_not_that_of_the_show_whose_feed_is_named(server):
    feed(item("https://pod.example/one.mp3"))
    fetches = [(f"/{SECRET}", 20), ("/feed/", 500)]
    lines = [combined(Served(path=path, agent=f"Feedly/1.0 ({number} subscribers)")) for path, number in fetches]
    book = counted([*lines, combined(Served(path="/one.mp3"))], feeds=server.url)
    assert book.metrics("subscribers", where="tenant=default")["subscribers"][0] == 20


def test_history_is_not_given_to_a_namesake_of_an_episode_that_was_never_served():
    Path("old.csv").write_text("tenant,day,episode,downloads\npod.example,2026-05-01,Tides,450\n")
    items = (item(f"https://pod.example/{season}/one.mp3", season) for season in ("s1", "s2"))
    book = counted([request(path="/s2/one.mp3")], history="old.csv", feeds=feed(*items))
    assert book.mart("episode_stats").groupby("episode_id")["unique_downloads"].sum()["s2/one"] == 1
