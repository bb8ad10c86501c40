"""Writes the records that a promotion proposes."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from oxagen_curator.context import Context
from oxagen_curator.memories.states import choose, waiting_twins
from oxagen_curator.proposals.draft import Draft, classified
from oxagen_curator.proposals.naming import record_path, slug
from oxagen_curator.store.database import AnyRow
from oxagen_curator.store.schema import memories
from oxagen_steering.classify import Classification, Subject, suggest
from oxagen_steering.errors import BadInput
from oxagen_steering.messages.proposals import PromoteRequest, Promotion
from oxagen_steering.record import Provenance, Record
from oxagen_steering.record_file import tidy_statement
from oxagen_steering.vocabulary import Force, Kind, default_force, mismatch

_MOST_CONSULTED = 100
_MOST_CUES = 10
_KIND_OF_FORCE: dict[Force | None, Kind] = {"must": "code-rule", "should": "code-rule", "may": "preference"}


def chosen_classification(request: PromoteRequest) -> Classification | None:
    """What the flags settle, or None when kind and force are to be suggested."""
    given = request.kind or request.force or request.effect
    if request.suggest and not given:
        return None
    kind = request.kind or ("constraint" if request.effect else _KIND_OF_FORCE.get(request.force, "memory"))
    force = request.force or default_force(kind)
    if problem := mismatch(kind, force, request.effect):
        raise BadInput(problem, "Change --kind, --force or --effect.")
    reason = "Chosen by the proposer." if given else "The defaults; nothing was suggested."
    return Classification(kind=kind, force=force, effect=request.effect, reason=reason)


def draft_records(context: Context, request: PromoteRequest) -> tuple[list[Draft], Promotion]:
    """The drafts, and a promotion that so far holds what was skipped and what suggesting cost."""
    with context.database.read() as connection:
        chosen, skipped = choose(context, connection, request.ids, ("waiting",))
        bundles = _bundle(connection, chosen, request)
    if request.statement is not None and len(bundles) > 1:
        cause = f"--statement would give {len(bundles)} records the same text."
        raise BadInput(cause, "Add --one-record, or promote the memories one at a time.")
    drafts, so_far = draft_bundles(context, bundles, request)
    return drafts, so_far.model_copy(update={"skipped": tuple(skipped)})


def draft_bundles(
    context: Context, bundles: Sequence[tuple[AnyRow, list[str]]], request: PromoteRequest
) -> tuple[list[Draft], Promotion]:
    records = [_unclassified(context, first, cited, request) for first, cited in bundles]
    subjects = [Subject(statement=r.statement, type=first.type) for r, (first, _) in zip(records, bundles, strict=True)]
    given = chosen_classification(request)
    suggested = suggest(subjects, context.home, context.settings, use_llm=request.use_llm and given is None)
    drafts = []
    for record, suggestion in zip(records, suggested.classifications, strict=True):
        when = suggestion.when if request.suggest else None
        drafts.append(classified(record, given.model_copy(update={"when": when}) if given else suggestion))
    return drafts, Promotion(warnings=tuple(suggested.warnings), usage=suggested.usage)


def _bundle(
    connection: Connection, chosen: Sequence[AnyRow], request: PromoteRequest
) -> list[tuple[AnyRow, list[str]]]:
    """For each record, the memory that it is written from and all that it cites. None is cited twice."""
    bundles: list[tuple[AnyRow, list[str]]] = []
    cited: set[str] = set()
    for memory in chosen:
        if memory.id not in cited:
            ids = [memory.id, *(waiting_twins(connection, memory) if request.same_text else ())]
            bundles.append((memory, ids))
            cited.update(ids)
    if request.one_record and bundles:
        return [(bundles[0][0], [memory for _, ids in bundles for memory in ids])]
    return bundles


def _unclassified(context: Context, first: AnyRow, cited: list[str], request: PromoteRequest) -> Record:
    rewritten = request.statement is not None
    statement = tidy_statement(first.statement if request.statement is None else request.statement)
    repos = tuple(dict.fromkeys(first.scope.split() if request.repos is None else request.repos))
    # The memory's own name and summary may be just what the new statement is meant to leave out.
    lineage = slug(None if rewritten else first.name, statement)
    description, when, cues = (None, None, ()) if rewritten else _written_hints(context, first, cited)
    return Record(
        path=record_path(repos, "general", lineage),
        lineage=lineage,
        statement=statement,
        kind="memory",
        force="info",
        repos=repos,
        applies_to=request.applies_to,
        agents=request.agents,
        description=_one_line(description),
        when=_one_line(request.when) or when,
        cues=tuple(filter(None, map(_one_line, request.cues))) or cues,
        supersedes=request.supersedes,
        compatible_with=request.compatible_with,
        provenance=Provenance(source="memory", memories=tuple(cited), proposed_by=context.person),
    )


def _written_hints(context: Context, first: AnyRow, cited: list[str]) -> tuple[str | None, str | None, tuple[str, ...]]:
    """The description, `when` and cues that writers gave. A memory without any borrows those of one that it cites."""
    query = select(*memories.c["description", "when", "cues"]).where(memories.c.id.in_(cited[:_MOST_CONSULTED]))
    with context.database.read() as connection:
        rows = connection.execute(query.order_by(memories.c.id != first.id, memories.c.id)).all()
    hinted = [row for row in rows if row.when or row.cues]
    description = first.description or next((row.description for row in hinted if row.description), None)
    cues = tuple(dict.fromkeys(cue for row in hinted for cue in row.cues))[:_MOST_CUES]
    return description, next((row.when for row in hinted if row.when), None), cues


def _one_line(text: str | None) -> str | None:
    return " ".join((text or "").split()) or None
