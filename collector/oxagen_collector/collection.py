"""The steps of a pass: read runs, then send changed notes, their signals and, last, what is gone."""

import os
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from oxagen_collector.checkouts import Place, Places, why_private
from oxagen_collector.delivery import Delivery
from oxagen_collector.harnesses.protocol import Draft, Harness, HarnessFactory, Progress, Source, digest
from oxagen_collector.ledger import KnownNote, Ledger, UnsentTouch
from oxagen_collector.note_keys import assign_keys
from oxagen_collector.pauses import Pauses
from oxagen_collector.report import CollectReport
from oxagen_collector.watches import Watch
from oxagen_steering.errors import BadInput
from oxagen_steering.interface import Curator
from oxagen_steering.messages.base import Problem
from oxagen_steering.messages.uploads import Host, Note


class Collection:
    def __init__(self, ledger: Ledger, curator: Curator, host: Host, pauses: Pauses, progress: Progress) -> None:
        self._pauses = pauses
        self._ledger = ledger
        self._progress = progress
        self._workspace = curator.describe_workspace()
        self._places = Places(ledger)
        self._problems: list[Problem] = []
        self._left_out: list[Problem] = []
        self._delivery = Delivery(ledger, curator, host, self._problems)
        self._scanned: dict[str, bool] = {}
        """Each collected source, and whether its scan was complete and free of errors."""
        self._withheld: set[str] = set()
        self.watches: list[Watch] = []

    def run(self, harnesses: Iterable[HarnessFactory]) -> CollectReport:
        self._ledger.deliver_to(self._workspace.id)
        for make_harness in harnesses:
            self._collect_from(make_harness(self._ledger, self._places, self._problems))
        self._delivery.send_notes()
        self._delivery.send_signals(self._may_send)
        keys = {source: self._ledger.keys(source) for source in self._scanned}
        self._delivery.send_inventories({source: keys[source] for source, whole in self._scanned.items() if whole})
        self._delivery.send_gone(s for s in self._ledger.inventories() if s not in self._scanned and _is_gone(s))
        self._delivery.finish()
        return CollectReport(
            at=datetime.now(UTC),
            paused=False,
            seen=sum(map(len, keys.values())),
            problems=tuple(dict.fromkeys(self._problems)),
            left_out=tuple(self._left_out),
            **self._delivery.totals,
        )

    def _may_send(self, touch: UnsentTouch) -> bool:
        paused = self._pauses and self._pauses.covers(touch.run, datetime.fromisoformat(touch.at))
        return not paused and touch.source in self._scanned and touch.path not in self._withheld

    def _collect_from(self, harness: Harness) -> None:
        harness.read_runs(self._progress)
        sources = harness.find_sources()
        self.watches += harness.watch()
        self._ledger.commit()
        changed: list[tuple[Source, str, str]] = []
        for source in sources:
            if not source.pooled and (reason := why_private(source.owners, self._workspace)):
                if harness.list_items(source).stamps:
                    self._left_out.append(Problem(subject=source.path, message=reason))
            else:
                changed += [(source, path, stamp) for path, stamp in self._changed_items(harness, source)]
        for done, (source, path, stamp) in enumerate(changed, 1):
            try:
                self._collect_item(harness, source, path, stamp)
            except BadInput as error:
                self._problems.append(Problem(subject=path, message=str(error)))
                self._scanned[source.path] = False
            self._progress("Reading memories", done, len(changed))

    def _changed_items(self, harness: Harness, source: Source) -> list[tuple[str, str]]:
        listing = harness.list_items(source)
        self._problems += listing.problems
        self._scanned[source.path] = listing.complete
        delivered = self._ledger.stamps(source.path)
        if listing.complete:
            for path in delivered.keys() - listing.stamps.keys():
                self._ledger.drop_item(source.path, path)
        # An untouched file is sent again when what it belongs to has changed.
        scope = digest(_scope(source.owners), source.pooled and self._workspace)
        stamps = ((path, stamp and scope + stamp) for path, stamp in listing.stamps.items())
        return sorted((path, stamp) for path, stamp in stamps if not stamp or delivered.get(path) != stamp)

    def _collect_item(self, harness: Harness, source: Source, path: str, stamp: str) -> None:
        drafts = harness.read_item(path)
        if placed := any(draft.place for draft in drafts):
            drafts = [draft for draft in drafts if self._admits(source, draft)]
            if not drafts:
                self._withheld.add(path)
                return
        owners = self._authors(source, path, drafts) if source.pooled and not placed else source.owners
        if drafts and not placed and (reason := why_private(owners, self._workspace)):
            self._withheld.add(path)
            self._left_out.append(Problem(subject=path, message=f"Every project shares its folder. {reason}"))
            return
        known = self._ledger.notes(source.path, path)
        sent = {note.key: note.fingerprint for note in known}
        concealed = self._concealed(path, drafts, known)
        notes: list[Note] = []
        kept: list[KnownNote] = []
        for key, draft in zip(assign_keys(path, drafts, known), drafts, strict=True):
            if draft.statement in concealed:
                # The workspace keeps the text that it had before the pause.
                kept += [earlier for earlier in known if earlier.key == key]
                continue
            note = _note(key, draft, harness, source._replace(owners=owners), path)
            fingerprint = digest(note.model_dump_json(exclude={"written_at"}))
            inline_text = draft.statement if draft.inline else ""
            kept.append(KnownNote(key, draft.entry, fingerprint, inline_text))
            if sent.get(key) != fingerprint:
                notes.append(note)
        self._delivery.add_item(source.path, path, stamp, notes, kept)

    def _admits(self, source: Source, draft: Draft) -> bool:
        if reason := why_private([draft.place] if draft.place else source.owners, self._workspace):
            problem = Problem(subject=source.path, message=f"Some of its memories stay private. {reason}")
            if problem not in self._left_out:
                self._left_out.append(problem)
        return not reason

    def _concealed(self, path: str, drafts: Sequence[Draft], known: Sequence[KnownNote]) -> set[str]:
        if not self._pauses:
            return set()
        earlier = {note.inline_text for note in known}
        new = [draft for draft in drafts if draft.statement not in earlier]
        return self._pauses.conceal(path, new, self._ledger.writes(path))

    def _authors(self, source: Source, path: str, drafts: Sequence[Draft]) -> tuple[Place, ...]:
        """Where a pooled item was written. If that is unknown, only a local workspace that takes everything has it."""
        origin = drafts[0].origin_run if drafts else None
        if origin and (first := self._places.of_run(origin)):
            writers = dict.fromkeys(write.run for write in self._ledger.writes(path))
            return (first, *filter(None, map(self._places.of_run, writers)))
        takes_everything = not self._workspace.hosted and not self._workspace.repos
        return (source.owners or (self._places.home,)) if takes_everything else ()


def _scope(owners: Sequence[Place]) -> tuple[tuple[str, ...], bool]:
    repositories = sorted({owner.repository for owner in owners if owner.repository})
    return tuple(repositories), any(owner.personal for owner in owners)


def _note(key: str, draft: Draft, harness: Harness, source: Source, path: str) -> Note:
    repositories, personal = _scope([draft.place] if draft.place else source.owners)
    return Note(
        key=key,
        source=source.path,
        path=draft.path or path,
        harness=harness.name,
        statement=draft.statement,
        written_at=draft.written_at,
        name=draft.name,
        description=draft.description,
        type=draft.type,
        subagent=source.subagent,
        repositories=repositories,
        personal=personal,
        origin_run=draft.origin_run,
        has_signal=harness.has_signal,
        harness_count=draft.harness_count,
        harness_used_at=draft.harness_used_at,
    )


def _is_gone(source: str) -> bool:
    """Being unable to look is not the same as finding nothing."""
    try:
        os.stat(source)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
