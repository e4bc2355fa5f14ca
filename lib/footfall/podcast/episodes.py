"""What the media files and feeds say about an episode: its title, release date, and how many bytes make a minute."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from footfall.core.errors import InputError
from footfall.core.state import read_state, write_state
from footfall.inputs import files
from footfall.podcast import media_files
from footfall.podcast.enclosures import Match, match_files
from footfall.podcast.feeds import Item, read_feeds
from footfall.podcast.layout import DEFAULT_TENANT, Layout, ending_of, resolved
from footfall.podcast.rows import SEPARATOR, join
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

ASSUMED_MINUTE_BYTES = 960_000  # 128 kbit/s


@dataclass(frozen=True)
class Episode:
    """In one of its formats."""

    title: str = ""
    released_us: int = 0
    minute_bytes: int = 0  # the header and one minute of audio
    basis: str = ""
    length: int = 0  # of the whole file


class Threshold(NamedTuple):
    needed: int  # the bytes that a window needs, unless the whole file is less
    basis: str
    length: int  # of the whole file, or 0


class Catalogue:
    """It knows the files that it has been told are served. A media file is read again only when it has changed."""

    def __init__(self, workspace: Workspace, tenants: Collection[str]) -> None:
        self._settings, self._cache_file = workspace.settings.podcast, workspace.podcast / "catalogue.json"
        if self._settings.media and not self._settings.media.is_dir():
            raise InputError(f"`podcast.media` is not a folder: {self._settings.media}")
        self._saved = read_state(self._cache_file)
        self._media: dict[str, Any] = dict(self._saved.get("media", {}))
        self._feeds = read_feeds(workspace)
        urls = (enclosure.url for feed in self._feeds for item in feed.items for enclosure in item.enclosures)
        self.layout = Layout(self._settings, urls, tenants)
        # Under another layout the same paths have other names.
        self._layout_name = f"{self._settings.tenant_from} {self._settings.media_path}"
        by_layout = self._saved.get("served", {})
        self.served = set(by_layout.get(self._layout_name, ()))
        if self._settings.tenant_from == "path_only":  # as it becomes after a first run on logs with no host
            with_hosts = by_layout.get(f"path {self._settings.media_path}", ())
            self.served.update(file for file in with_hosts if file.partition(SEPARATOR)[0] == DEFAULT_TENANT)
        if "served" not in self._saved and marts.has(workspace, "podcast_episodes"):
            rows = marts.read(workspace, "podcast_episodes").to_pylist()
            self.served = {join(row["tenant_id"], row["episode_id"]) for row in rows}
        self._elsewhere: set[str] = set()
        self._matches: dict[str, list[Match]] = {}
        self._formats: dict[str, dict[str, Episode]] = {}
        self._tenants: set[str] = set()
        self.same_as: dict[str, str] = {}  # for a file, the earlier one of the same GUID that names their episode

    def note_served(self, served: Iterable[str], elsewhere: Iterable[str] = ()) -> None:
        """Match the feeds to these files, to all that were served before, and to those that another host served."""
        self.served.update(served)
        self._elsewhere.update(elsewhere)
        self._tenants = {file.partition(SEPARATOR)[0] for file in self.served}
        known, before = self.served | self._elsewhere, set(self._saved.get("matched", ()))
        self._matches = match_files(self._feeds, self.layout, known, self._tenants, before)
        self._formats, self.same_as = {}, {}
        firsts: dict[tuple[str, str, str], str] = {}
        for file, (match, *_) in self._matches.items():
            first = firsts.setdefault((match.tenant, match.feed.digest, match.item.guid), file)
            if first != file:
                self.same_as[file] = first

    def save(self) -> None:
        served = self._saved.get("served", {}) | {self._layout_name: sorted(self.served)}
        matched = sorted({matches[0].tenant for matches in self._matches.values()})
        if (state := {"media": self._media, "served": served, "matched": matched}) != self._saved:
            write_state(self._cache_file, state)
            self._saved = state | {"media": dict(self._media)}

    def show_titles(self) -> dict[str, str]:
        """By tenant. One that has several shows is named for them all."""
        titles: dict[str, set[str]] = {}
        for match, *_ in self._matches.values():
            if match.feed.title:
                titles.setdefault(match.tenant, set()).add(match.feed.title)
        return {tenant: ", ".join(sorted(some)) for tenant, some in sorted(titles.items())}

    def other_names(self) -> dict[str, str]:
        """Each file that was served, by what another host may call it: its title or its last part, in lower case."""
        named: dict[str, set[str]] = {}
        for file in self.served:
            tenant, episode = file.split(SEPARATOR)
            title = matches[0].item.title if (matches := self._matches.get(file)) else ""
            for name in (title, episode.rpartition("/")[2]):
                named.setdefault(join(tenant, name.casefold()), set()).add(self.same_as.get(file, file))
        for tenant, item in self._unserved_items():  # they have a claim on a name too
            for name in (item.title, *(Path(resolved(one.url)).stem for one in item.enclosures)):
                named.pop(join(tenant, name.casefold()), None)
        return {name: files.pop() for name, files in named.items() if len(files) == 1}

    def _unserved_items(self) -> list[tuple[str, Item]]:
        """Of the feeds that match anything, with their tenants."""
        matches = [match for file in self.served for match in self._matches.get(file, ())]
        feeds = {(match.tenant, match.feed.digest): match.feed for match in matches}
        guids = {match.item.guid for match in matches}
        return [(tenant, item) for (tenant, _), feed in feeds.items() for item in feed.items if item.guid not in guids]

    def mismatches(self) -> list[str]:
        """A sentence for each feed or media folder that describes nothing served."""
        if not self.served:
            return []
        tenant, _, episode = min(self.served).partition(SEPARATOR)
        example = f"the episode {episode!r} of {tenant}"
        used = {match.feed.digest for matches in self._matches.values() for match in matches}
        notes = [
            f"No enclosure in the feed {feed.name} matches a file that was served, such as {example}, so it gives no "
            "title, release date or bitrate. Check `podcast.feeds` and `podcast.media_path`."
            for feed in self._feeds
            if feed.digest not in used
        ]
        if (folder := self._settings.media) and not any(map(self._media_files, self.served)):
            notes.append(
                f"`podcast.media` holds none of the files that were served: {example} would be "
                f"{folder / tenant / episode}.mp3. So cover art may count as audio. Mend it, and add --recount."
            )
        return notes

    def episode(self, file: str) -> Episode:
        return next(iter(self._formats_of(file).values()), Episode())

    def _formats_of(self, file: str) -> dict[str, Episode]:
        """By ending: it may be there as mp3, opus and video. Media files know its bytes best, and feeds its title."""
        if file not in self._formats:
            matches = self._matches.get(file, [])
            told = Episode(matches[0].item.title, matches[0].item.released_us) if matches else Episode()
            formats: dict[str, Episode] = {}
            for path in self._media_files(file):
                if found := self._read_media(path):
                    own = Episode(**found)
                    title, released_us = told.title or own.title, told.released_us or own.released_us
                    formats[ending_of(path.name)] = replace(own, title=title, released_us=released_us)
            newest = {ending_of(match.enclosure.url): match.enclosure for match in matches}
            for ending, one in newest.items():
                stated = Episode(told.title, told.released_us, one.minute_bytes, "one minute, by the feed", one.length)
                formats.setdefault(ending, stated)
            self._formats[file] = formats
        return self._formats[file]

    def threshold(self, file: str, ending: str) -> Threshold:
        """One format's bitrate says nothing of another's. A path with no ending may be any."""
        formats = self._formats_of(file)
        episode = formats.get(ending) or (formats.get("", Episode()) if ending else self.episode(file))
        return Threshold(*self._needed(episode), episode.length)

    def _needed(self, episode: Episode) -> tuple[int, str]:
        if self._settings.threshold == "none":
            return 0, "no threshold"
        if episode.minute_bytes:
            return episode.minute_bytes, episode.basis
        if self._settings.threshold == "whole_file":
            return 1 << 62, "the whole file"
        return ASSUMED_MINUTE_BYTES, "one minute at an assumed 128 kbit/s"

    def _media_files(self, file: str) -> list[Path]:
        """A sole tenant needs no folder of its own: the setting may name the site's root, or the episodes' folder."""
        if not (folder := self._settings.media):
            return []
        tenant, episode = file.split(SEPARATOR)
        stems = [folder / tenant / episode]
        if len(self._tenants - {DEFAULT_TENANT}) <= 1:  # its log may once have had no host
            stems += [folder / episode, folder / f"/{episode}".rpartition(f"/{folder.name}/")[2]]
        inside = (stem for stem in stems if stem.is_relative_to(folder) and ".." not in stem.relative_to(folder).parts)
        return [path for stem in inside for path in media_files.files_at(stem)]

    def _read_media(self, path: Path) -> dict[str, Any]:
        stamp = files.stamp(path)
        if self._media.get(str(path), [None])[0] != stamp:
            self._media[str(path)] = [stamp, media_files.read_media(path)]
        return dict(self._media[str(path)][1])
