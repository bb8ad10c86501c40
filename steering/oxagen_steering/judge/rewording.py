"""Whether two statements are one, in other words."""

from oxagen_steering.judge import lexicon
from oxagen_steering.judge.conflicts import opens_with_verb, traded, traded_agents
from oxagen_steering.judge.contrast import Contrast
from oxagen_steering.judge.reading import Reading

_LOOSE = lexicon.INSISTENCE | lexicon.SCOPES | {",", "and", "or", "with", "all", "every"}


def obstacle(pair: Contrast) -> str | None:
    """Why the two may not be called the same, however alike they look to a model."""
    a, b = pair.a, pair.b
    if rivals := [each for each in pair.rivals() if each.a[0].denied == each.b[0].denied]:
        return f"They differ: {rivals[0]}."
    if a.order and b.order and a.order[0] & b.order[1] and a.order[1] & b.order[0]:
        return "They give different orders."
    if traded(pair, {"from", "to"}) or traded_agents(pair):
        return "They give different roles."
    names = [[t for t in side.terms_in(only & side.affirmed) if t.kind != "word"] for side, only in pair.unshared]
    if all(names) or _is_one_edit(pair):
        return pair.describe()
    return None


def _is_one_edit(pair: Contrast) -> bool:
    """Where the sentences are otherwise word for word alike, the changed or added word is the point."""
    unshared = (pair.only_a | pair.only_b) - (pair.a.denied if pair.a.affirmed else set())
    unshared -= pair.b.denied if pair.b.affirmed else set()
    frames = [
        [t.key for t in side.tokens if t.key not in unshared and t.word not in _LOOSE] for side in (pair.a, pair.b)
    ]
    return bool(unshared) and frames[0] == frames[1]


def reworded(pair: Contrast, least_overlap: float) -> str | None:
    """The same terms, asked for and ruled out alike, but for a few plain words."""
    a, b = pair.a, pair.b
    if obstacle(pair) or not _same_stance(pair) or not _same_roles(pair) or not _same_action(pair):
        return None
    # "X, not Y" says no more than "X".
    extra = [t for side, only in pair.unshared for t in side.terms_in(only) if not (t.denied and side.affirmed)]
    if not (a.english and b.english):
        return None if pair.only_a or pair.only_b or not _same_sequence(pair) else "They have the same words."
    if any(term.kind != "word" for term in extra) or (extra and len(pair.shared) < 2) or _narrows(pair):
        return None
    if any(term.text == side.tokens[0].text and opens_with_verb(side) for term in extra for side in (a, b)):
        return None
    if 2 * len(pair.shared) / (2 * len(pair.shared) + len({term.key for term in extra})) < least_overlap:
        return None
    return f"Both say {a.quote(pair.shared, 6)}, in other words."


def _narrows(pair: Contrast) -> bool:
    """One has a condition or a scope of its own."""
    for side, only in pair.unshared:
        common = {(term.lead, term.clause) for term in side.terms_in(pair.shared)}
        for term in side.terms_in(only & (side.affirmed or only)):
            own_phrase = term.lead in lexicon.SCOPES and (term.lead, term.clause) not in common
            if own_phrase or term.lead in lexicon.CONDITIONS or term.key in lexicon.STAGES or term.key == "some":
                return True
    return False


def _same_action(pair: Contrast) -> bool:
    ours, theirs = (
        {verbs for verbs in lexicon.ACTIONS for token in side.tokens if token.key in verbs} for side in (pair.a, pair.b)
    )
    return not (ours and theirs and ours.isdisjoint(theirs)) and bool(pair.a.order) == bool(pair.b.order)


def _same_sequence(pair: Contrast) -> bool:
    """In a language whose grammar is unknown, word order may be all that tells roles apart."""
    return [term.key for term in pair.a.terms] == [term.key for term in pair.b.terms]


def _same_stance(pair: Contrast) -> bool:
    a, b = pair.a, pair.b
    if bool(a.affirmed) != bool(b.affirmed):
        return False
    if any(side.denied & other.affirmed and not side.denied & other.denied for side, other in pair.sides):
        return False
    return _limits(a) == _limits(b)


def _limits(reading: Reading) -> tuple[bool, ...]:
    """Whether it merely permits, says "only", makes an exception, or offers a choice."""
    words = reading.words
    permits = not reading.bans and not words.isdisjoint(lexicon.PERMISSIONS)
    only = "only" in words and not (reading.order or reading.bans)
    return permits, only, "except" in words or "unless" in words, "or" in words and not reading.bans


def of_one_breadth(pair: Contrast) -> bool:
    """Neither is the other with something added, be it a rule, a condition or a scope."""
    a, b = pair.a, pair.b
    fewer, more = sorted((len(a.affirmed or a.keys), len(b.affirmed or b.keys)))
    if not (pair.only_a and pair.only_b) or more > 2 * fewer or _limits(a) != _limits(b):
        return False
    own = [side.terms_in(only) for side, only in pair.unshared]
    scoped = [any(term.lead in lexicon.CONDITIONS or term.key in lexicon.STAGES for term in terms) for terms in own]
    return not any(scoped)


def _same_roles(pair: Contrast) -> bool:
    """No two terms have traded prepositions, as in "from A to B" and "to A from B"."""
    before, after = ({t.key: t.lead for t in side.terms_in(pair.shared)} for side in (pair.a, pair.b))
    moves = {(before[key], after[key]) for key in pair.shared if before[key] != after[key]}
    return not any(old and new and (new, old) in moves for old, new in moves)
