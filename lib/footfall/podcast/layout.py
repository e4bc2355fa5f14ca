"""Which tenant and episode a request is for. Its host and its path are both written by the client."""

import posixpath
import re
from collections.abc import Collection, Iterable
from urllib.parse import unquote

import re2

from footfall.workspace.settings import AUTO, Podcast

AUDIO = ("mp3", "m4a", "m4b", "aac", "ogg", "oga", "opus", "flac", "wav")
VIDEO = ("mp4", "m4v", "mov", "webm")
# What lies beside episodes: cover art, feeds, chapters, transcripts and pages.
NEVER_EPISODES = ("jpg", "jpeg", "png", "gif", "webp", "avif", "svg", "xml", "rss", "json", "vtt", "srt", "txt", "html")
DEFAULT_TENANT = "default"
PATH_LIMIT = 2000

_HOST_NAME = r"(?:[a-z0-9_-]{1,63}\.){0,8}[a-z][a-z0-9_-]{0,62}"
# Also as hosting firms spell one in a name: ec2-192-0-2-7.example, or 2001-db8--7.example.
_HOLDS_AN_ADDRESS = (
    r"\d{1,3}(?:[._-]\d{1,3}){3}|[0-9a-f]{0,4}:[0-9a-f]{0,4}:|\b[23][0-9a-f]{3}-[0-9a-f]{1,4}-[0-9a-f]*-"
)
# Signed links may carry the listener's address as a folder or a value. `version-1.2.3.4` is a name.
_ADDRESS_IN_PATH = r"(?i)(?<![^/=])(?:\d{1,3}(?:\.\d{1,3}){3}|\[?(?=[^/]*::|(?:\w+:){7})[0-9a-f:.]+\]?)(?![^/,;&~])"
_ADDRESS_IN_FOLDER = r"(?i)(?<![a-z\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\d)(?=.*/)"


class Layout:
    def __init__(self, settings: Podcast, videos: Iterable[str] = (), tenants: Collection[str] = ()) -> None:
        """`videos` are the URLs or paths that feeds name. Outside /media/, any other video is no episode.

        `tenants` are those that have been counted already.
        """
        self._tenants = set(tenants)
        self._pattern = None if settings.media_path == AUTO else re2.compile(settings.media_path)
        self._is_by_host = settings.tenant_from == "host"
        self._ignores_host = settings.tenant_from == "path_only"
        # A measuring service may put its own address in front, so any ending of the URL may be the path that is served.
        paths = (resolved(url.strip().partition("?")[0]) for url in videos)
        self._videos = {path[slash.start() :] for path in paths for slash in re.finditer("/", path)}

    def file_of(self, host: str, path: str) -> tuple[str, str] | None:
        """The tenant and episode of a path without its query. The host is empty if the log has none."""
        if not (named := self._named_by(resolved(path))):
            return None
        folder, episode = named
        if folder and not self._is_by_host:
            return folder, episode
        return self._tenant_of("" if self._ignores_host else host), posixpath.join(folder, episode.lstrip("/"))

    def _tenant_of(self, host: str) -> str:
        """A tenant that has been counted with `www.` keeps that name, so that its figures stay together."""
        site = site_name(host)
        spellings = host_name(host), site, f"www.{site}"
        return next((name for name in spellings if name in self._tenants), site) if site else DEFAULT_TENANT

    def _named_by(self, path: str) -> tuple[str, str] | None:
        """The tenant that the path names, which may be empty, and the episode."""
        stem, ending = posixpath.splitext(path)
        is_under_media, ending = path.startswith("/media/"), ending[1:].lower()
        if ending in NEVER_EPISODES:
            return None
        if self._pattern:
            groups = found.groupdict() if path and (found := self._pattern.search(path)) else {}
            return (_masked(groups.get("tenant") or ""), _masked(groups["episode"])) if groups.get("episode") else None
        if ending not in AUDIO and not (ending in VIDEO and (is_under_media or path in self._videos)):
            return None
        stem = _masked(stem)
        tenant, _, episode = stem.removeprefix("/media/").partition("/")
        return (tenant, episode) if is_under_media and episode else ("", stem[1:])


def _masked(path: str) -> str:
    return re.sub(_ADDRESS_IN_FOLDER, "(address)", re.sub(_ADDRESS_IN_PATH, "(address)", path))


def resolved(path: str) -> str:
    """Decoded, and empty if it can name no file. Unresolved, /media/a/../b/x.mp3 would count for the tenant a."""
    path = unquote(re.sub(r"^[A-Za-z][\w+.-]*://[^/]*", "", path), errors="replace")
    if len(path) >= PATH_LIMIT or re.search(r"[\x00-\x1f]", path):
        return ""
    return posixpath.normpath("/" + path.lstrip("/"))


def ending_of(path: str) -> str:
    """The format that a path or URL names, such as `mp3`, or else nothing."""
    ending = posixpath.splitext(resolved(path))[1][1:].lower()
    return ending if ending in AUDIO + VIDEO else ""


def host_name(host: str) -> str:
    """In lower case and without its port. It is empty for an address, and for anything else that is no name."""
    name = re.sub(r"\.?(?::\d*)?$", "", host.strip().lower(), count=1)
    return name if re.fullmatch(_HOST_NAME, name) and not may_hold_an_address(name) else ""


def site_name(host: str) -> str:
    """The same for www.example.com as for example.com."""
    return re.sub(r"^www\.(?=.+\.)", "", host_name(host))


def may_hold_an_address(text: str) -> bool:
    return bool(re.search(_HOLDS_AN_ADDRESS, text, re.IGNORECASE))
