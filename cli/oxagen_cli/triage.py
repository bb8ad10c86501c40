"""Reviewing memories in a terminal."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import typer

from oxagen_cli import terminal, views, wording
from oxagen_cli.commands.memory.listing import describe_origin
from oxagen_cli.wiring import Session
from oxagen_steering.errors import OxagenError
from oxagen_steering.messages.memories import DismissRequest, MemoryQuery, MemoryRow, RestoreRequest
from oxagen_steering.messages.proposals import PromoteRequest, PullRequestSummary
from oxagen_steering.vocabulary import DismissalReason

_KEYS = "p promote, e edit, d dismiss (c/w/o: why), s skip, u undo, m more, q quit"
_REASONS: dict[str, DismissalReason] = {"d": "other", "c": "covered", "w": "wrong", "o": "one_off"}
_OPENING_CHARACTERS = 700


class Triage:
    def __init__(self, session: Session, query: MemoryQuery, *, use_llm: bool) -> None:
        self._session = session
        self._query = query
        self._use_llm = use_llm
        self._skipped: set[str] = set()
        self._dismissals: list[tuple[str, ...]] = []
        self._done: Counter[str] = Counter()
        self._pull_request: PullRequestSummary | None = None
        self._edits: dict[str, PromoteRequest] = {}
        """Kept until they are proposed, so that a failure loses none."""

    def run(self) -> None:
        terminal.say("To dismiss with a reason: c covered, w wrong, o one-off.", "dim")
        while (row := self._show_next()) and self._decide(row):
            pass
        counts = ", ".join(f"{number:,} {what}" for what, number in self._done.items() if number)
        terminal.say(f"{counts.capitalize()}." if counts else "Nothing was changed.")
        if self._pull_request:
            terminal.suggest(views.how_to_merge(self._pull_request))

    def _show_next(self) -> MemoryRow | None:
        """The list is read afresh each time, since others may be reviewing too."""
        page = self._session.curator.list_memories(self._query.model_copy(update={"limit": len(self._skipped) + 1}))
        row = next((row for row in page.rows if row.id not in self._skipped), None)
        terminal.say()
        if row is None:
            terminal.say("No more memories are waiting.")
            return None
        uses = "no use signal" if row.uses is None else wording.count(row.uses, "use")
        terminal.say(f"{row.short_id}, {uses} ({max(page.total - len(self._skipped), 1):,} to go)", "bold")
        terminal.quote(row.statement[:_OPENING_CHARACTERS] + (" […]" if row.statement[_OPENING_CHARACTERS:] else ""))
        terminal.say(f"  {describe_origin(row)}", "dim")
        for conflict in row.conflicts:
            terminal.say(f"  {conflict.record or conflict.short_id} says otherwise. {conflict.reason}", "yellow")
            terminal.quote(conflict.statement[:_OPENING_CHARACTERS])
        return row

    def _decide(self, row: MemoryRow) -> bool:
        """False to stop."""
        actions: dict[str, Callable[[], object]] = {
            "p": lambda: self._promote(row, self._edits.get(row.id) or PromoteRequest(ids=(row.id,))),
            "e": lambda: self._promote(row, self._edit(row)),
            "s": partial(self._skipped.add, row.id),
            "u": self._undo,
            **{key: partial(self._dismiss, row, reason) for key, reason in _REASONS.items()},
        }
        terminal.say(_KEYS, "dim")
        while (key := _read_key()) not in actions:
            if key == "q":
                return False
            if key == "m":
                terminal.quote(row.statement)
        try:
            actions[key]()
        except OxagenError as error:
            terminal.complain(error.cause, error.next_step)
        return True

    def _edit(self, row: MemoryRow) -> PromoteRequest:
        earlier = self._edits.get(row.id) or PromoteRequest(ids=(row.id,))
        terminal.say("Press Enter to leave one as it is.", "dim")
        changes = {
            "statement": terminal.ask("Statement:"),
            "when": terminal.ask("When it applies:"),
            "cues": tuple(filter(None, map(str.strip, terminal.ask("Cues, with ; between:").split(";")))),
        }
        given = {name: value for name, value in changes.items() if value}
        self._edits[row.id] = PromoteRequest.model_validate(dict(earlier) | given)
        return self._edits[row.id]

    def _promote(self, row: MemoryRow, request: PromoteRequest) -> None:
        request = request.model_copy(update={"use_llm": self._use_llm})
        promotion = self._session.propose(self._session.curator.promote_memories, request, flag="--yes")
        views.report_advice(promotion.warnings, promotion.usage)
        views.warn_of_skipped(promotion.skipped)
        if promotion.pull_request is None:
            if row.id in self._edits:
                terminal.warn("Your edit was not proposed. It was:")
                terminal.fields({"Statement": request.statement, "When": request.when, "Cues": "; ".join(request.cues)})
            return
        self._pull_request = promotion.pull_request
        self._done["promoted"] += 1
        record = promotion.records[0]
        terminal.say(f"Proposed as {record.kind}, {record.force}, in #{promotion.pull_request.number}.", "green")

    def _dismiss(self, row: MemoryRow, reason: DismissalReason) -> None:
        change = self._session.curator.dismiss_memories(DismissRequest(ids=(row.id,), reason=reason, same_text=True))
        views.warn_of_skipped(change.skipped)
        if change.changed:
            self._dismissals.append(change.changed)
            self._done["dismissed"] += 1

    def _undo(self) -> None:
        if not self._dismissals:
            terminal.warn("There is no dismissal to undo. `oxagen memory drop` takes a record out of a pull request.")
            return
        self._session.curator.restore_memories(RestoreRequest(ids=self._dismissals[-1]))
        self._dismissals.pop()
        self._done["dismissed"] -= 1


def _read_key() -> str:
    try:
        return typer.getchar().lower() or "q"
    except EOFError:
        return "q"
