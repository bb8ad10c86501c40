"""What becomes of one record, which is in scope, when the hook ranks."""

from collections.abc import Iterator
from pathlib import Path

from oxagen_collector.doctor.findings import Finding, finding
from oxagen_collector.hook import layout
from oxagen_collector.service.state import service_state
from oxagen_steering.recall import choosing
from oxagen_steering.recall.globs import matches
from oxagen_steering.recall.index import KeywordIndex
from oxagen_steering.recall.prompts import meaningful_parts
from oxagen_steering.recall.query import START, Query
from oxagen_steering.recall.ranking import asked_terms, keyword_scores
from oxagen_steering.recall.recaller import Recaller
from oxagen_steering.recall.stored import scopes_of
from oxagen_steering.record import Record

# Each lineage that came close, with its score and verdict.
Outcomes = dict[str, tuple[float, str]]

_FIXES = {
    choosing.OUTRANKED: "Raise `oxagen config recall.max_records`, or add `cues` to it.",
    choosing.NO_ROOM: "Shorten it, or raise `oxagen config recall.max_tokens`.",
    choosing.REPEATS: "`oxagen recall PROMPT --explain` shows the record that is served instead.",
}


def check_ranking(home: Path, recaller: Recaller, record: Record, query: Query) -> Iterator[Finding]:
    at_start = _outcomes(recaller, Query(START, "", query.repository, agent=query.agent)).get(record.lineage)
    if at_start and at_start[1] == choosing.SERVED:
        yield finding("ranking", "ok", "It is served when a run starts, so no prompt gets it again.")
        return
    if at_start:
        fix = "Shorten the `load: always` records, or raise `oxagen config recall.always_tokens`."
        yield finding("ranking", "note" if query.text else "warning", "A run's start has no room for it.", fix)
    if record.applies_to and query.paths and not any(matches(list(record.applies_to), path) for path in query.paths):
        yield _for_other_paths(record)
    elif query.text:
        yield _at_prompt(home, recaller, record, query)
    else:
        yield finding("ranking", "note", "It is served at the prompts that it fits.", "Try one with --prompt TEXT.")


def _at_prompt(home: Path, recaller: Recaller, record: Record, query: Query) -> Finding:
    by_meaning = _judge(record, _outcomes(recaller, query)) if recaller.model else None
    # Only the collector has the model, so without one the hook goes by keywords.
    if by_meaning and service_state(home).answering:
        return by_meaning
    by_keywords = _judge(record, _keyword_outcomes(home, record, query))
    if by_meaning and by_meaning.status == "ok" and by_keywords.status != "ok":
        cause = "It fits this prompt by meaning, but with no collector running the hook goes by keywords alone."
        return finding("ranking", "warning", cause, "Run `oxagen collector install`.")
    return by_keywords


def _keyword_outcomes(home: Path, record: Record, query: Query) -> Outcomes:
    """With the record's own score, which ranking forgets if it is below the floor."""
    scopes = scopes_of(query.repository, query.agent)
    with KeywordIndex(str(home / layout.INDEX)) as index:
        outcomes = {each.record.lineage: (each.score, each.verdict) for each in index.consider(query)}
        postings = [index.postings(term, scopes) for term in asked_terms(meaningful_parts(query.text))]
        scores, documents = keyword_scores(postings, index.count(scopes)), index.documents(record.lineage)
        score = next((score for number, score in scores.items() if index.document(number) in documents), 0.0)
    return {record.lineage: (score, choosing.TOO_WEAK if score < 1 else choosing.OUTRANKED)} | outcomes


def _outcomes(recaller: Recaller, query: Query) -> Outcomes:
    return {each.record.lineage: (each.score, each.verdict) for each in recaller.explain(query)}


def _judge(record: Record, outcomes: Outcomes) -> Finding:
    add_cues = f"Add requests like this one under `cues` in {record.path}; `oxagen steering cues` drafts some."
    if record.lineage not in outcomes:
        weakest = min((score for score, _ in outcomes.values()), default=None)
        cause = "is below the floor" if weakest is None else f"scores {weakest:.2f} at most, behind closer records"
        return finding("ranking", "warning", f"At this prompt it {cause}.", add_cues)
    score, verdict = outcomes[record.lineage]
    if verdict == choosing.SERVED:
        return finding("ranking", "ok", f"It fits this prompt, with a score of {score:.2f}.")
    if verdict == choosing.OTHER_PATHS:
        return _for_other_paths(record)
    if verdict == choosing.TOO_WEAK:
        best = max(other for other, _ in outcomes.values())
        bar = "below the floor of 1" if score < 1 else f"too far behind the best, {best:.2f}"
        return finding("ranking", "warning", f"At this prompt it scores {score:.2f}, {bar}.", add_cues)
    return finding("ranking", "warning", f"It scores {score:.2f} but is left out: {verdict}.", _FIXES.get(verdict))


def _for_other_paths(record: Record) -> Finding:
    cause = f"It applies to {', '.join(record.applies_to)}, and this is about other paths."
    return finding("ranking", "warning", cause, f"Change `applies_to` in {record.path}.")
