"""What to propose when the code has moved on."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from oxagen_curator.proposals.draft import Draft
from oxagen_curator.proposals.editing import Revision
from oxagen_curator.staleness.findings import Findings, Standing
from oxagen_curator.store.database import AnyRow
from oxagen_curator.store.ids import digest
from oxagen_steering.citations import find_citations, glob_citation, stance_of, with_new_paths
from oxagen_steering.messages.staleness import StaleName
from oxagen_steering.messages.workspace import PublishedRecord
from oxagen_steering.record import Record

# What is first named further down is a detail, not what the text is about.
_OPENING_CHARACTERS = 600


def stale_revisions(findings: Findings, records: Iterable[PublishedRecord]) -> Iterator[Revision]:
    for record in (published.as_record() for published in records if published.stale):
        standing = findings.of_record(record)
        if _is_obsolete(record, standing):
            yield _revision(record.model_copy(update={"status": "archived"}), "gone", _gone(standing))
        if (corrected := _corrected(record, standing)) != record:
            yield _revision(corrected, "moved", _moved(standing))


def correct_draft(findings: Findings, draft: Draft, memory: AnyRow) -> Draft:
    standing = findings.of_memory(memory)
    corrected = _corrected(draft.record, standing)
    if corrected == draft.record:
        return draft
    return replace(draft, record=corrected, reason=f"{draft.reason} Corrected: {_told(_moved(standing))}")


def stale_objection(findings: Findings, memory: AnyRow) -> str | None:
    """Why not to propose it. One that tells of the removal, or warns off a removed symbol, is still a lesson."""
    standing, text = findings.of_memory(memory), memory.statement
    if not _is_mostly_gone(standing):
        return None
    gone = {(each.kind, each.name) for each in _gone(standing)}
    stances = {(c.kind, stance_of(text, c)) for c in find_citations(text[:_OPENING_CHARACTERS]) if c.key in gone}
    if stances and stances <= {("path", "relies"), ("path", "forbids"), ("symbol", "relies")}:
        return f"What it is about is gone. {_told(_gone(standing))}"
    return None


def _is_obsolete(record: Record, standing: Standing) -> bool:
    if record.effect == "forbid" or not _is_mostly_gone(standing):
        return False
    gone, text = {(each.kind, each.name) for each in _gone(standing)}, record.statement
    mentions = [citation for citation in find_citations(text) if citation.key in gone]
    if any(stance_of(text, citation) != "relies" for citation in mentions):
        return False
    places = [glob_citation(glob) for glob in record.applies_to if not glob.startswith("!")]
    applies_nowhere = bool(places) and all(place and place.key in gone for place in places)
    return applies_nowhere or any(citation.start < _OPENING_CHARACTERS for citation in mentions)


def _is_mostly_gone(standing: Standing) -> bool:
    return 2 * len(_gone(standing)) > len(standing.stale) + len(standing.present)


def _corrected(record: Record, standing: Standing) -> Record:
    renames = {each.name: str(each.new_name) for each in _moved(standing)}
    texts = {name: getattr(record, name) for name in ("statement", "description", "when")}
    changes = {name: with_new_paths(text, renames) for name, text in texts.items() if text}
    lists = {
        "cues": tuple(with_new_paths(cue, renames) for cue in record.cues),
        "applies_to": tuple(_corrected_glob(glob, renames) for glob in record.applies_to),
    }
    return record.model_copy(update=changes | lists)


def _corrected_glob(glob: str, renames: Mapping[str, str]) -> str:
    cited = glob_citation(glob)
    return glob[: cited.start] + renames.get(cited.name, cited.name) + glob[cited.end :] if cited else glob


def _gone(standing: Standing) -> list[StaleName]:
    return [each for each in standing.certain if each.state == "gone"]


def _moved(standing: Standing) -> list[StaleName]:
    return [each for each in standing.certain if each.new_name]


def _revision(record: Record, change: str, causes: list[StaleName]) -> Revision:
    stamp = digest(*(f"{each.name} {each.new_name}" for each in causes))[:12]
    return Revision(record, f"{change}-{stamp}", _told(causes))


def _told(names: Iterable[StaleName]) -> str:
    return " ".join(each.sentence for each in names)
