"""One run of podcast counting: read what is new, count the days that it touches, close old days, and publish."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from footfall.core import clock
from footfall.core.errors import InputError
from footfall.core.messages import counted, say
from footfall.inputs import files
from footfall.inputs.marks import among
from footfall.inputs.tally import Tally
from footfall.podcast import days, fingerprints, imported, retention, tables, unmarked
from footfall.podcast.advice import advice, header_advice, host_advice
from footfall.podcast.agents import rules_of
from footfall.podcast.caveats import Totals, caveats
from footfall.podcast.days import Calendar
from footfall.podcast.episodes import Catalogue
from footfall.podcast.harvest import Harvest, line_days
from footfall.podcast.layout import DEFAULT_TENANT
from footfall.podcast.logs import Logs
from footfall.podcast.outcomes import NO_DAY, Outcome, Sorter
from footfall.podcast.recount import Recounter
from footfall.podcast.requests import HOW_TO_LOG_RANGES
from footfall.podcast.rows import Labels
from footfall.podcast.store import State, Store
from footfall.podcast.update import update_facts
from footfall.workspace.folder import Workspace

# A day's figures would mean something else if one of these changed.
METHOD = ("window", "threshold", "media_path", "tenant_from", "forwarded_header", "log_timezone")


@dataclass(frozen=True)
class Counted:
    lines: int
    downloads: int  # in all, on the days that this run touched
    days: int

    def __str__(self) -> str:
        if not self.lines and not self.days:
            return "no new log lines"
        days = counted(self.days, "day")
        return f"{counted(self.lines, 'new line')}; {counted(self.downloads, 'download')} on the {days} touched"


def count_downloads(workspace: Workspace, recount: bool = False) -> Counted:
    if not workspace.settings.logs:
        raise InputError("Name the logs to read, or set `logs` in the params file.")
    with workspace.lock("podcast figures"), workspace.scratch("podcast") as work:
        # Only reading shows which logs are of no use, or were counted in another shape. A second pass leaves them out.
        run = _Run(workspace, recount, work / "first")
        unusable, again = run.logs.unusable, run.delivered_again
        if unusable or again:
            run = _Run(workspace, recount, work / "second", unusable, again)
        store, problems = run.store, "\n".join([*unusable.values(), *run.logs.problems.values()][:5])
        if problems and not store.state.facts and not run.lines:
            raise InputError(problems)
        touched = run.count(recount)
        store.commit()
        workspace.keep_zone()
        workspace.remember(podcast_read_on=str(workspace.today()))
        tables.publish(run.workspace, store, run.catalogue, run.history)
        run.catalogue.save()
        for note in run.catalogue.mismatches():
            say(note)
        for line in run.logs.waiting[:5]:
            say(f"{line}: it is unfinished, and waits for the next run.")
        totals = tables.totals(touched)
        for note in [*run.notes(totals), *retention.reminders(workspace, run.logs.intake)] if run.lines else ():
            say(note)
        if run.lines and totals["estimated", ""]:
            say(HOW_TO_LOG_RANGES)
        if url := workspace.secret("POSTGRES_URL"):
            from footfall.podcast.postgres import mirror

            mirror(url, workspace)
    if problems:
        raise InputError(f"{problems}\nThe other logs were counted.")
    touched_days = set(touched["day"].unique().to_pylist()) - {NO_DAY}
    return Counted(run.lines, totals["funnel", Outcome.DOWNLOAD.label], len(touched_days))


def _with_method(workspace: Workspace, state: State, recount: bool) -> Workspace:
    """What is not set stays as it was. What is set differently needs a recount."""
    settings = workspace.settings
    if state.method:
        state.method.setdefault("tenant_from", "path")  # 0.1.0 had no other way
        # A show that was counted with no host must not become a second one when its log begins to name the host.
        if state.tenants == [DEFAULT_TENANT] and "tenant_from" not in settings.podcast.model_fields_set:
            state.method["tenant_from"] = "path_only"
    kept = {
        name: state.method[name] for name in METHOD if state.method and name not in settings.podcast.model_fields_set
    }
    podcast = settings.podcast.model_copy(update=kept)
    method = {"timezone": workspace.zone} | {name: getattr(podcast, name) for name in METHOD}
    for name, value in method.items():
        if state.facts and not recount and value != state.method[name]:
            raise InputError(
                f"This workspace's downloads were counted with {name} {state.method[name]}, not {value}. Keep to that, "
                "or run `footfall podcast --recount` with the new setting, which recounts the days whose logs remain."
            )
    state.method = method
    return Workspace(settings.model_copy(update={"podcast": podcast}))


class _Run:
    def __init__(
        self, workspace: Workspace, recount: bool, work: Path, but: Collection[Path] = (), again: Collection[int] = ()
    ) -> None:
        """Read what is new, but for some files, and for the lines of some unmarked sources that have come `again`.

        Nothing is stored until the store commits.
        """
        found = [file for file in files.find_with_archives(workspace.settings.logs) if file.path not in but]
        self.store = store = Store(workspace)
        self._state, self._old_method, self._work = store.state, store.state.method, work
        self._chosen = workspace.settings.podcast
        self.workspace = workspace = _with_method(workspace, store.state, recount)
        self._rules, self._labels = rules_of(workspace), Labels()
        self.catalogue, self.history = Catalogue(workspace, store.state.tenants), imported.read_history(workspace)
        self._sorter = Sorter(workspace, self._rules, self._labels, store.salt_of, self.catalogue.layout)
        store.begin()
        self.logs = Logs(workspace, store.memory)
        self.logs.intake.survey(found)
        unmarked.mark_found(store, self.logs, self._sorter)
        earlier_sources = set(store.memory.sources)
        counted_until_us = max((store.memory.sources[number].last_us for number in again), default=-1)
        self._new = Harvest(work / "new", workspace.zone)
        self.logs.read_new(self._sorter, self._new, counted_until_us)
        self.lines = self._new.lines
        if again:
            unmarked.require_all_counted(store, sum(lines for lines, _ in self._new.tallies.values()) - self.lines)
            store.state.unmarked = [number for number in store.state.unmarked if number not in again]
        fingerprints.add_tallies(store.state.tallies, self._new.tallies)
        for number, later in self._new.unparsed.items():
            tally = Tally(**store.state.unparsed.get(number, {}))
            tally.extend(later)
            store.state.unparsed[number] = vars(tally)
        self.delivered_again = unmarked.delivered_again(store, earlier_sources)

    def count(self, is_recount_asked: bool) -> pa.Table:
        """Write the facts of every day that changed, and return them."""
        harvest, recounted = self._new, set[int]()
        late = days.late_days(self._state, Calendar(self.workspace.zone), harvest.request_days)
        if is_recount_asked and self._state.method != self._old_method:
            tables.publish_afresh_next(self.workspace)
        if late or is_recount_asked:
            harvest, recounted = self._recount(late, is_recount_asked)
        method = f"{self._state.method['window']} window, days in {self.workspace.zone}, {self._rules.name}"
        state, tenants = self._state, {self._labels.texts[label] for label in harvest.tenants | self._new.tenants}
        if not recounted.issuperset(state.facts.keys() - {NO_DAY}):  # or else another layout may have left some empty
            tenants.update(state.tenants)
        if tenants != set(state.tenants):
            state.tenants, state.tenants_version = sorted(tenants), state.version
        return update_facts(self.workspace, self.store, harvest, recounted, self.catalogue, self._labels, method)

    def notes(self, totals: Totals) -> list[str]:
        media_path = self.workspace.settings.podcast.media_path
        advised = advice(totals, self._sorter.clues, self._labels, self._chosen, media_path)
        advised += host_advice(self._state.tenants, self.catalogue.served, self._chosen)
        if header := self._chosen.forwarded_header:
            advised += header_advice(header, self.logs.formats_read())
        return [*caveats(totals, is_for_operator=True), *advised]

    def _recount(self, late: set[int], is_asked: bool) -> tuple[Harvest, set[int]]:
        """The lines of the days that can be recounted, together with the new lines of the others; and those days."""
        state, new, zone = self._state, self._new, self.workspace.zone
        old_zone = self._old_method.get("timezone", zone)
        is_in_utc = self._old_method.get("log_timezone", "UTC") == state.method["log_timezone"] == "UTC"
        recounter = Recounter(self.store, self.logs, self._sorter, Calendar(old_zone), is_in_utc)
        # In another zone of the log's, a line may move to the day before or after.
        known = {
            day + shift for day in {*state.facts, *new.days} - {NO_DAY} for shift in (0, -1, 1)[: 1 if is_in_utc else 3]
        }
        plan, harvest, lost = recounter.read(known | {NO_DAY}, late, is_asked, zone, self._work)
        recounted = plan.days
        for _, rows in new.spool.days():
            harvest.spool.add(
                rows.compress(~among(line_days(rows["at_us"], old_zone), np.array(list(recounted), np.int64)))
            )
        harvest.request_days |= new.request_days
        harvest.filtered.update({key: lines for key, lines in new.filtered.items() if key[0] not in recounted})
        for (day, feed), subscribers in new.stated.items():
            if day not in recounted:
                harvest.note_subscribers(day, feed, subscribers)

        if newly_rough := plan.rough.difference(state.approximate):
            named = clock.name_days([clock.day_numbered(day) for day in newly_rough])
            say(
                f"Late lines were added to {named}, now marked approximate: other logs of that time are gone or edited."
            )
        approximate = {*state.approximate} - recounted | plan.rough
        if is_asked and (staying := state.facts.keys() - recounted - {NO_DAY}):
            if state.method != self._old_method:  # their rows could only be counted by the new method
                self.store.close(staying)
            if old_zone != zone:  # the hours between the two midnights fall on one side or the other
                approximate |= {day for run in plan.runs if run[0] - 1 in lost for day in (run[0] - 1, run[0])}
            named = clock.name_days([clock.day_numbered(day) for day in staying])
            say(f"These days keep their figures and method, since some logs are gone or edited: {named}.")
        state.approximate = sorted(approximate)
        return harvest, recounted
