"""Compares one batch of statements with those before it, and forms groups. Only `save` writes."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, Integer, bindparam, select, update

from oxagen_curator.grouping.index import Entry, Index
from oxagen_curator.memories.ranking import rerank
from oxagen_curator.store.database import AnyRow, batches, upsert
from oxagen_curator.store.schema import memories, relations, statements
from oxagen_steering.judge.protocol import Judge, Verdict

CANDIDATES = 6
"""From each shelf."""
MOST_WORDINGS = 50
"""Every two texts in a group were judged the same, so its size is what bounds the cost of joining it."""
_MOST_GROUPS_TRIED = 3
_REPEAT = Verdict(relation="same", reason="The words are the same.", certain=True)
_DESCRIBED = select(*statements.c["id", "origin", "scope", "fingerprint", "group_id", "text"])


class Comparison:
    """Each statement meets exactly what it would in a batch of its own, so batches do not show in the result."""

    def __init__(self, connection: Connection, index: Index, judge: Judge, entries: Sequence[Entry]) -> None:
        self._connection = connection
        self._index = index
        self._judge = judge
        self._entries = entries
        self._rows: dict[int, AnyRow] = {}
        self._verdicts: dict[tuple[int, int], Verdict] = {}
        self._members: dict[str, list[int]] = {}
        self._moved: dict[int, str] = {}

    def run(self) -> None:
        candidates = {}
        for entry in self._entries:
            shelves = self._index.shelves_around(entry.origin, entry.scope)
            candidates[entry.id] = [each for shelf in shelves for each in self._index.nearest(entry, shelf, CANDIDATES)]
            self._index.add(entry)
        self._load(each for newcomer, near in candidates.items() for each in (newcomer, *near))
        self._ask((newcomer, other) for newcomer, near in candidates.items() for other in near)
        for newcomer, near in candidates.items():
            self._place(newcomer, [other for other in near if self._same(newcomer, other)])

    def save(self, connection: Connection, workspace_id: str) -> set[int]:
        """Returns the statements that are now known to say the same as another."""
        self._index.save(connection)
        sketches = [
            {"filed": e.id, "terms": " ".join(sorted(e.sketch.terms)), "vector": e.sketch.vector, "model": e.model}
            for e in self._entries
        ]
        one = bindparam("filed", type_=Integer)
        connection.execute(update(statements).where(statements.c.id == one).values(compared=True), sketches)
        if moves := [{"filed": each, "group_id": group} for each, group in self._moved.items()]:
            connection.execute(update(statements).where(statements.c.id == one), moves)
            connection.execute(update(memories).where(memories.c.statement_id == one), moves)
            left = [self._rows[each].group_id for each in self._moved]
            rerank(connection, workspace_id, [*left, *self._moved.values()])
        related = [
            {"statement_id": first, "other_id": second, **verdict.model_dump(include={"relation", "reason", "certain"})}
            for pair, verdict in self._verdicts.items()
            if verdict.relation != "different"
            for first, second in (pair, pair[::-1])
        ]
        if related:
            connection.execute(upsert(relations).on_conflict_do_nothing(), related)
        return {each for pair in self._verdicts if self._same(*pair) for each in pair}

    def _place(self, newcomer: int, alike: Sequence[int]) -> None:
        row = self._rows[newcomer]
        if row.origin == "record":
            # Its candidates may be only some of a group's wordings, and each needs a verdict of its own.
            self._ask((newcomer, member) for group in self._groups_of(alike) for member in self._members_of(group))
            return
        peers = [each for each in alike if (self._rows[each].origin, self._rows[each].scope) == (row.origin, row.scope)]
        if not peers or row.group_id is None or self._members_of(row.group_id) != [newcomer]:
            return
        with_room = [group for group in self._groups_of(peers) if len(self._members_of(group)) < MOST_WORDINGS]
        for group in with_room[:_MOST_GROUPS_TRIED]:
            members = self._members_of(group)
            self._ask((newcomer, member) for member in members)
            if all(self._same(newcomer, member) for member in members):
                members.append(newcomer)
                self._members[row.group_id] = []
                self._moved[newcomer] = group
                return

    def _groups_of(self, ids: Iterable[int]) -> list[str]:
        return list(dict.fromkeys(filter(None, (self._moved.get(each, self._rows[each].group_id) for each in ids))))

    def _members_of(self, group: str) -> list[int]:
        if group not in self._members:
            rows = self._connection.execute(_DESCRIBED.where(statements.c.group_id == group).order_by("id")).all()
            self._rows |= {row.id: row for row in rows}
            self._members[group] = [row.id for row in rows]
        return self._members[group]

    def _load(self, ids: Iterable[int]) -> None:
        for batch in batches(set(ids)):
            rows = self._connection.execute(_DESCRIBED.where(statements.c.id.in_(batch)))
            self._rows |= {row.id: row for row in rows}

    def _ask(self, pairs: Iterable[tuple[int, int]]) -> None:
        asked = sorted({_ordered(*pair) for pair in pairs if _ordered(*pair) not in self._verdicts})
        self._verdicts |= {(a, b): _REPEAT for a, b in asked if self._rows[a].fingerprint == self._rows[b].fingerprint}
        if open_pairs := [pair for pair in asked if pair not in self._verdicts]:
            verdicts = self._judge.compare([(self._rows[a].text, self._rows[b].text) for a, b in open_pairs])
            self._verdicts.update(zip(open_pairs, verdicts, strict=True))

    def _same(self, one: int, other: int) -> bool:
        return self._verdicts[_ordered(one, other)].relation == "same"


def _ordered(one: int, other: int) -> tuple[int, int]:
    return min(one, other), max(one, other)
