"""How the messages that several commands receive are printed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from oxagen_cli import terminal, wording

if TYPE_CHECKING:
    from oxagen_collector.install import Change
    from oxagen_steering.messages.proposals import ProposedRecord, PullRequestSummary, Skipped
    from oxagen_steering.messages.workspace import SyncReport, Workspace


def print_records(records: Iterable[ProposedRecord]) -> None:
    for record in records:
        terminal.say()
        terminal.say(record.path, "bold")
        terminal.quote(record.statement)
        facts = {
            "Kind": record.kind + (f" ({record.effect})" if record.effect else ""),
            "Force": record.force + (f', from "{record.force_words}"' if record.force_words else ""),
            "Reason": record.reason,
            "Scope": ", ".join(record.repos) or "the whole workspace",
            "Cites": record.memories[0] if len(record.memories) == 1 else wording.memories(len(record.memories)),
        }
        terminal.fields(facts, indent=2)


def how_to_merge(pull_request: PullRequestSummary) -> str:
    if pull_request.url:
        return f"Review and merge it at {pull_request.url} and then run `oxagen sync`."
    return f"No agent sees this until it is merged: `oxagen pr merge {pull_request.number}`"


def warn_of_skipped(skipped: Iterable[Skipped]) -> None:
    for memory in skipped:
        terminal.warn(f"Skipped {memory.id}: {memory.reason}")


def report_sync(report: SyncReport, as_json: bool) -> None:
    terminal.warn_of("Withheld", report.withheld)
    terminal.warn_of("Could not settle", report.problems)
    if as_json:
        terminal.print_json(report)
        return
    for pull_request in report.settled:
        terminal.say(f"Pull request #{pull_request.number} is {pull_request.state}.", "green")
    if report.promoted:
        terminal.say(f"{wording.memories(len(report.promoted))} promoted.")
    if report.returned:
        terminal.say(f"{wording.memories(len(report.returned))} waiting again.")
    terminal.say(f"{wording.count(report.records, 'merged record')} ready to serve.")


def workspace_facts(workspace: Workspace) -> dict[str, object]:
    unlisted = "none yet; add them with `oxagen init --repo REPO`" if workspace.hosted else "every checkout"
    return {
        "Steering": f"{workspace.steering} ({workspace.forge})",
        "Repositories": ", ".join(workspace.repos) or unlisted,
        "Personal": "collected" if workspace.personal else "not collected",
    }


def describe_hooks(hooks: Mapping[str, bool]) -> str:
    installed = [harness for harness, present in hooks.items() if present]
    return f"installed for {', '.join(installed)}" if installed else "none; `oxagen init` installs them"


def print_changes(changes: Iterable[Change]) -> None:
    for change in changes:
        terminal.say(f"  {change.path}")
        terminal.say(f"    {change.summary}")


def warn_of_refused(changes: Iterable[Change]) -> None:
    for change in changes:
        if change.problem:
            terminal.warn(f"Could not edit {change.path}: {change.problem}")
