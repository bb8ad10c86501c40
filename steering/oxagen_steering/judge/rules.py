"""The signs of a conflict, of two separate matters, and of one statement reworded. Each returns its reason."""

from oxagen_steering.judge import lexicon
from oxagen_steering.judge.contrast import Contrast, Swap
from oxagen_steering.judge.reading import Keys, Reading, Term
from oxagen_steering.recall.stemming import stem

_SETTINGS = lexicon.CONDITIONS | {"for"}
_LIMITS = (frozenset({"only"}), frozenset({"except", "unless"}))
_LOOSE = lexicon.INSISTENCE | lexicon.SCOPES | {",", "and", "or", "with", "all", "every"}


def separate(pair: Contrast) -> str | None:
    """The two have different subjects, conditions or scopes, so whatever else they say is no conflict."""
    swaps = [swap for swap in pair.swaps() if not _is_contrast(swap)]
    for swap in swaps:
        if _is_setting(swap, pair):
            return f"They apply to different things: {swap}."
    if len(swaps) > 1:
        return f"They differ twice: {swaps[0]}, and {swaps[1]}."
    if ("¬" in pair.a.keys) != ("¬" in pair.b.keys) and pair.overlap > 0.7:
        return "They apply under opposite conditions."
    return None


def _is_contrast(swap: Swap) -> bool:
    """One side is a clause of its own, such as an explanation, rather than another filler of the same place."""
    return max(len(swap.a), len(swap.b)) > 3 or any(side[0].clause != side[-1].clause for side in (swap.a, swap.b))


def _is_setting(swap: Swap, pair: Contrast) -> bool:
    x, y = swap.a[0], swap.b[0]
    if x.kind == y.kind == "number":
        return x.lead in lexicon.CONDITIONS and y.lead in lexicon.CONDITIONS
    if x.lead in _SETTINGS and y.lead in _SETTINGS:
        return True
    if x.lead in lexicon.SCOPES and y.lead in lexicon.SCOPES:
        return x.denied != y.denied or not (_places(pair.a) and _places(pair.b))
    opens = x == pair.a.terms[0] and y == pair.b.terms[0] and not (x.lead or y.lead)
    return opens and not _opens_with_verb(pair.a) and not _opens_with_verb(pair.b) and not _owns(pair)


def _opens_with_verb(reading: Reading) -> bool:
    """A statement with no finite verb after its first words is an imperative."""
    for token in reading.tokens[1:]:
        if token.word in (";", *lexicon.CONDITIONS, *lexicon.RELATIVES, *lexicon.ORDERS):
            break
        if token.word in lexicon.AUXILIARIES or (token.key in lexicon.LIGHT and not token.word.endswith("ing")):
            return False
    return reading.tokens[0].kind == "word" and reading.tokens[0].word not in ("the", "a", "an", "our", "every")


def _owns(pair: Contrast) -> bool:
    return bool(pair.shared & {"own", "lead", "maintain"})


def _places(reading: Reading) -> bool:
    return any(stem(token.word) in lexicon.PLACING for token in reading.tokens)


def conflict(pair: Contrast) -> str | None:
    return _reversed_order(pair) or _ruled_out(pair) or _rival_terms(pair) or _rival_values(pair)


def _reversed_order(pair: Contrast) -> str | None:
    a, b = pair.a, pair.b
    if not (a.order and b.order) or pair.overlap < 0.75 or bool(a.affirmed) != bool(b.affirmed) or not a.affirmed:
        return None
    first, second = a.order[0] & b.order[1], a.order[1] & b.order[0]
    if first and second and not (pair.only_a and pair.only_b):
        return f"They put {a.quote(first)} and {a.quote(second)} in opposite orders."
    return None


def _ruled_out(pair: Contrast) -> str | None:
    for banning, asking in pair.sides:
        for ban in banning.bans:
            core = ban & banning.denied
            hit = core & asking.affirmed
            if hit and _ban_covers(ban, core, banning, asking):
                return f"One rules out {banning.quote(hit)}, which the other asks for."
    return None


def _ban_covers(ban: Keys, core: Keys, banning: Reading, asking: Reading) -> bool:
    missed, extra = core - asking.affirmed, asking.affirmed - banning.keys
    shared = len(banning.keys & asking.keys)
    if core & asking.denied or (banning.order and asking.order and banning.order != asking.order):
        return False
    if not missed:
        # The more that the other adds, the likelier it is to be about something else.
        return len(extra) <= 2 * shared - 2 and (len(ban) > 1 or len(extra) < shared)
    plain = all(term.kind == "word" for term in banning.terms_in(missed))
    return plain and not extra and len(missed) < len(core - missed)


def _rival_terms(pair: Contrast) -> str | None:
    for rivals in pair.rivals():
        x, y = rivals.a[0], rivals.b[0]
        rest_a, rest_b = (_asserted(side, only) - rivals.keys for side, only in _unshared(pair))
        fewer, more = sorted((len(rest_a), len(rest_b)))
        # Two amounts of one unit are better evidence than two opposite words.
        room = len(pair.shared) + (x.kind == "number" and " " in x.key)
        aligned = (fewer == 0 and more <= len(pair.shared)) or fewer + more < room
        if x.kind == "number" and {"maximum", "minimum"} <= rest_a | rest_b:
            continue
        if aligned and not (x.denied or y.denied) and not _has_name(pair, rest_a, rest_b):
            return f"They disagree: {rivals}."
    return None


def _unshared(pair: Contrast) -> tuple[tuple[Reading, Keys], ...]:
    return (pair.a, pair.only_a), (pair.b, pair.only_b)


def _asserted(reading: Reading, keys: Keys) -> Keys:
    """Those of the keys that are in the first clause."""
    return frozenset(term.key for term in reading.terms_in(keys) if term.clause == reading.terms[0].clause)


def _has_name(pair: Contrast, rest_a: Keys, rest_b: Keys) -> bool:
    named = [any(t.kind == "name" for t in side.terms_in(rest)) for side, rest in ((pair.a, rest_a), (pair.b, rest_b))]
    return all(named)


def _rival_values(pair: Contrast) -> str | None:
    """One question, two answers: "datasets are stored as Parquet", and "as CSV"."""
    left, right = (tuple(side.terms_in(_asserted(side, only))) for side, only in _unshared(pair))
    if not (left and right) or len(pair.shared) < 2 or max(len(left), len(right)) > 4:
        return None
    if not any(term.kind == "name" for term in left + right) or any(term.denied for term in left + right):
        return None
    if (_is_answer(left, pair.a) and _is_answer(right, pair.b)) or (_owns(pair) and _are_owners(left, right, pair)):
        return f"They give different answers: {Swap(left, right)}."
    return None


def _is_answer(terms: tuple[Term, ...], reading: Reading) -> bool:
    if any(term.lead in ("is", "are", "be") and term.text.endswith(("ed", "ing")) for term in terms):
        return False
    leads = {term.lead for term in terms}
    return leads <= lexicon.MEANS or (leads <= (lexicon.MEANS | lexicon.SCOPES) - {"for"} and _places(reading))


def _are_owners(left: tuple[Term, ...], right: tuple[Term, ...], pair: Contrast) -> bool:
    return left[0] == pair.a.terms[0] and right[0] == pair.b.terms[0]


def obstacle(pair: Contrast) -> str | None:
    """Why the two may not be called the same, however alike they look to a model."""
    a, b = pair.a, pair.b
    if rivals := [each for each in pair.rivals() if each.a[0].denied == each.b[0].denied]:
        return f"They differ: {rivals[0]}."
    if a.order and b.order and a.order[0] & b.order[1] and a.order[1] & b.order[0]:
        return "They give different orders."
    names = [[t for t in side.terms_in(only & side.affirmed) if t.kind != "word"] for side, only in _unshared(pair)]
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
    if obstacle(pair) or not _same_stance(pair) or not _same_roles(pair) or len(pair.shared) < 2:
        return None
    # "X, not Y" says no more than "X".
    extra = [t for side, only in _unshared(pair) for t in side.terms_in(only) if not (t.denied and side.affirmed)]
    if not (a.english and b.english):
        return None if pair.only_a or pair.only_b or not _same_sequence(pair) else "They have the same words."
    if any(term.kind != "word" or term.lead in lexicon.CONDITIONS for term in extra):
        return None
    if any(term.text == side.tokens[0].text and _opens_with_verb(side) for term in extra for side in (a, b)):
        return None
    if 2 * len(pair.shared) / (2 * len(pair.shared) + len({term.key for term in extra})) < least_overlap:
        return None
    return f"Both say {a.quote(pair.shared, 6)}, in other words."


def _same_sequence(pair: Contrast) -> bool:
    """In a language whose grammar is unknown, word order may be all that tells roles apart."""
    return [term.key for term in pair.a.terms] == [term.key for term in pair.b.terms]


def _same_stance(pair: Contrast) -> bool:
    a, b = pair.a, pair.b
    if bool(a.affirmed) != bool(b.affirmed):
        return False
    if any(side.denied & other.affirmed and not side.denied & other.denied for side, other in pair.sides):
        return False
    if a.affirmed and a.words.isdisjoint(lexicon.PERMISSIONS) != b.words.isdisjoint(lexicon.PERMISSIONS):
        return False
    return all(a.words.isdisjoint(limit) == b.words.isdisjoint(limit) for limit in _LIMITS)


def _same_roles(pair: Contrast) -> bool:
    """No two terms have traded prepositions, as in "from A to B" and "to A from B"."""
    before, after = ({t.key: t.lead for t in side.terms_in(pair.shared)} for side in (pair.a, pair.b))
    moves = {(before[key], after[key]) for key in pair.shared if before[key] != after[key]}
    return not any(old and new and (new, old) in moves for old, new in moves)
