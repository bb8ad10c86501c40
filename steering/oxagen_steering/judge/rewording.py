"""Whether two statements are one, in other words."""

import re

from oxagen_steering.judge import lexicon
from oxagen_steering.judge.conflicts import opens_with_verb, traded, traded_agents
from oxagen_steering.judge.contrast import Contrast
from oxagen_steering.judge.reading import Reading, Term

_NAME_BREAK = re.compile(r"(?<=[a-z])[./](?=[a-z])")
_NEARLY_ALL = 0.8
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
    if all(_own_names(side, other) for side, other in pair.sides) or is_one_edit(pair):
        return pair.describe()
    return None


def _own_names(side: Reading, other: Reading) -> list[Term]:
    """The names and numbers that the other does not have, whole or in part, as "Node.js" has "Node"."""
    theirs = other.keys | {part for key in other.keys for part in _NAME_BREAK.split(key) if part in side.keys}
    names = (term for term in side.terms_in(side.affirmed - theirs) if term.kind != "word")
    return [name for name in names if name.kind == "number" or other.keys.isdisjoint(_NAME_BREAK.split(name.key))]


def is_one_edit(pair: Contrast) -> bool:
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
    if any(_own_names(*sides) for sides in pair.sides) or any(t.denied and t.kind != "word" for t in extra):
        return None
    if (extra and len(pair.shared) < 2) or _narrows(pair):
        return None
    if _may_turn(pair, extra):
        return None
    if 2 * len(pair.shared) / (2 * len(pair.shared) + len({term.key for term in extra})) < least_overlap:
        return None
    return f"Both say {a.quote(pair.shared, 6)}, in other words."


def _may_turn(pair: Contrast, extra: list[Term]) -> bool:
    """The words left over could be the point: an undoing, one word in place of another, a verb or a further clause."""
    if any(term.key in lexicon.UNDOING for term in extra):
        return True
    if any(swap.a[0] in extra and swap.b[0] in extra for swap in pair.swaps()):
        return True
    for side, other in pair.sides:
        verbs = (term for term in other.terms if opens_with_verb(other) or term.text.endswith(("ed", "en")))
        if opens_with_verb(side) and side.terms[0] in extra and any(verb in extra for verb in verbs):
            return True
    counts = {len({term.clause for term in side.terms if not term.denied}) for side in (pair.a, pair.b)}
    return bool(extra) and len(counts) > 1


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
    retimed = any(side.order and not other.order and other.words & lexicon.CONDITIONS for side, other in pair.sides)
    return not (ours and theirs and ours.isdisjoint(theirs)) and not retimed


def _same_sequence(pair: Contrast) -> bool:
    """In a language whose grammar is unknown, word order may be all that tells roles apart."""
    return [term.key for term in pair.a.terms] == [term.key for term in pair.b.terms]


def _same_stance(pair: Contrast) -> bool:
    a, b = pair.a, pair.b
    if bool(a.affirmed) != bool(b.affirmed):
        return False
    for side, other in pair.sides:
        asked = side.denied & other.affirmed
        if asked and 2 * len(asked) >= len(side.denied) and not side.denied & other.denied:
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
    if more > 2 * fewer or _limits(a) != _limits(b):
        return False
    if not (pair.only_a and pair.only_b):
        return pair.overlap >= _NEARLY_ALL and not _narrows(pair)
    own = [side.terms_in(only) for side, only in pair.unshared]
    scoped = [any(term.lead in lexicon.CONDITIONS or term.key in lexicon.STAGES for term in terms) for terms in own]
    return not any(scoped)


def _same_roles(pair: Contrast) -> bool:
    """No two terms have traded prepositions, as in "from A to B" and "to A from B"."""
    before, after = ({t.key: t.lead for t in side.terms_in(pair.shared)} for side in (pair.a, pair.b))
    moves = {(before[key], after[key]) for key in pair.shared if before[key] != after[key]}
    return not any(old and new and (new, old) in moves for old, new in moves)
