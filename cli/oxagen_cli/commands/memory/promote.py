from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from oxagen_cli import options, terminal, views
from oxagen_cli.options import Json, MemoryIds
from oxagen_cli.wiring import open_session
from oxagen_steering.errors import Refused
from oxagen_steering.vocabulary import Effect, Force, Kind

if TYPE_CHECKING:
    from oxagen_steering.messages.proposals import Promotion


def promote(
    ids: MemoryIds,
    one_record: Annotated[bool, typer.Option("--one-record", help="Make one record that cites them all.")] = False,
    no_same_text: Annotated[
        bool, typer.Option("--no-same-text", help="Do not also cite waiting memories that say the same.")
    ] = False,
    statement: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The record's body. Default: the first memory's statement.")
    ] = None,
    kind: Annotated[Kind | None, typer.Option(case_sensitive=False, help="What sort of record it is.")] = None,
    force: Annotated[
        Force | None, typer.Option(case_sensitive=False, help="Alone, must or should means a code rule.")
    ] = None,
    effect: Annotated[Effect | None, typer.Option(case_sensitive=False, help="Alone, it means a constraint.")] = None,
    no_suggest: Annotated[
        bool, typer.Option("--no-suggest", help="Take the defaults: kind memory, and the kind's default force.")
    ] = False,
    repo: Annotated[
        list[str] | None,
        typer.Option("--repo", metavar="REPO", help="Where it applies (repeats). Default: where the memory is from."),
    ] = None,
    workspace: Annotated[bool, typer.Option("--workspace", help="It applies in the whole workspace.")] = False,
    applies_to: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="The paths that it is about (repeats).")
    ] = None,
    agent: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only for this subagent (repeats).")] = None,
    when: Annotated[str | None, typer.Option(metavar="TEXT", help="When the record applies.")] = None,
    cue: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="A request it should answer (repeats).")] = None,
    supersedes: Annotated[
        list[str] | None, typer.Option(metavar="LINEAGE", help="A record that this one replaces (repeats).")
    ] = None,
    compatible_with: Annotated[
        list[str] | None, typer.Option(metavar="LINEAGE", help="A record that it does not conflict with (repeats).")
    ] = None,
    no_llm: options.NoLlm = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Agree to propose to a public repository.")] = False,
    as_json: Json = False,
) -> None:
    """Propose memories as records in a pull request.

    Drafts one record for each waiting memory, in the open memory pull request or a new one. Unless --kind, --force
    or --effect is given, kind and force are suggested. Exits 1 if no memory was promoted.
    """
    from oxagen_steering.messages.proposals import PromoteRequest

    if repo and workspace:
        raise typer.BadParameter("give either --repo or --workspace, not both.")
    if statement is not None and not statement.strip():
        raise typer.BadParameter("it is empty.", param_hint="--statement")
    request = PromoteRequest(
        ids=options.items(ids),
        one_record=one_record,
        same_text=not no_same_text,
        statement=statement,
        kind=kind,
        force=force,
        effect=effect,
        suggest=not no_suggest,
        repos=() if workspace else options.repositories("--repo", repo) or None,
        applies_to=tuple(applies_to or ()),
        agents=options.items(agent),
        when=when,
        cues=tuple(cue or ()),
        supersedes=options.items(supersedes),
        compatible_with=options.items(compatible_with),
        use_llm=not no_llm,
        public_ok=yes,
    )
    with open_session() as session:
        _report(session.propose(session.curator.promote_memories, request, flag="--yes"), as_json)


def _report(promotion: Promotion, as_json: bool) -> None:
    views.report_advice(promotion.warnings, promotion.usage)
    views.warn_of_skipped(promotion.skipped)
    if as_json:
        terminal.print_json(promotion)
    pull_request = promotion.pull_request
    if pull_request is None or not promotion.records:
        raise Refused("Nothing was promoted.", "`oxagen memory list --state waiting` shows what can be.")
    if as_json:
        return
    views.report_proposal(pull_request, len(promotion.records))
    views.print_records(promotion.records)
    terminal.suggest(views.how_to_merge(pull_request))
