from concurrent.futures import ThreadPoolExecutor

import pytest

from oxagen_steering.errors import NotFound, Refused
from tests.support.git import commit_files, git

BRANCH = "memory/a"
A, B = "steering/a.md", "steering/b.md"


def record(name):
    return f"---\nkind: rule\nid: {name * 26}\n---\nAlways do {name * 30}.\n"


def propose(clone, forge, branch=BRANCH, files=None):
    for path, text in (files or {A: record("a"), B: record("b")}).items():
        parent = clone.tip(branch) or clone.tip("main")
        clone.push(clone.commit(parent, {path: text.encode()}, f"Add {path}", "Ada"), branch)
    return forge.open(branch, "Títle", "Body\n\n---\n\0")


def review(steering, files):
    git(steering, "checkout", BRANCH)
    commit = commit_files(steering, files, "Review")
    git(steering, "checkout", "main")
    return commit


def merge_by_hand(steering, method):
    if method != "fast-forward":
        commit_files(steering, {"meanwhile": "x"}, "Meanwhile")
    if method == "squash":
        git(steering, "merge", "--squash", BRANCH)
        git(steering, "commit", "-m", "In my own words")
    elif method == "cherry-pick":
        git(steering, "cherry-pick", f"main..{BRANCH}")
    else:
        if method == "rebase":
            git(steering, "rebase", "main", BRANCH)
            git(steering, "checkout", "main")
        git(steering, "merge", "--no-edit", BRANCH)
    return git(steering, "rev-parse", "HEAD")


@pytest.mark.parametrize("bare", [False, True])
def test_every_clone_sees_the_same_pull_request(steering, connected, tmp_path, bare):
    if bare:
        git(tmp_path, "clone", "--bare", str(steering), "bare.git")
        steering = tmp_path / "bare.git"
    clone, forge = connected(steering)
    pull = propose(clone, forge)
    assert forge.open(BRANCH, "Again", "") == pull
    other_clone, other = connected(steering)
    assert other.find(BRANCH) == pull
    other.edit(1, "New", "Text")
    forge.merge(1, pull.head, "Ada")
    forge.merge(1, pull.head, "Ada")
    other_clone.fetch()
    merged = other.get(1)
    assert (merged.state, merged.title, merged.merge_commit) == ("merged", "New", git(steering, "rev-parse", "main"))
    assert bare or ((steering / A).read_text(), git(steering, "status", "--porcelain")) == (record("a"), "")
    with pytest.raises(Refused, match="already merged"):
        other.close(1)
    with pytest.raises(NotFound):
        other.get(2)


def test_hosts_that_open_at_once_get_different_numbers(steering, connected):
    hosts = [connected(steering) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        pulls = pool.map(lambda n: propose(*hosts[n], f"memory/{n}", {A: "a"}), range(3))
    assert sorted(pull.number for pull in pulls) == [1, 2, 3]


@pytest.mark.parametrize("method", ["merge", "fast-forward", "squash", "rebase", "cherry-pick"])
@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize("edits", [{}, {A: None, "steering/moved/a.md": record("a") + "More.\n", B: None}])
def test_a_merge_by_hand_is_noticed(steering, connected, method, deleted, edits):
    clone, forge = connected(steering)
    propose(clone, forge)
    if edits:
        review(steering, edits)
    landed = merge_by_hand(steering, method)
    commit_files(steering, {"steering/c.md": record("c")}, "Afterwards")
    if deleted:
        git(steering, "branch", "-D", BRANCH)
    clone.fetch()
    pull = forge.get(1)
    assert (pull.state, pull.merge_commit) == ("merged", landed)
    assert clone.has(pull.head)


def test_a_squash_edited_before_committing_is_noticed(steering, connected):
    clone, forge = connected(steering)
    propose(clone, forge)
    git(steering, "merge", "--squash", BRANCH)
    (steering / A).write_text("Rewritten.\n")
    git(steering, "commit", "--all", "--no-edit")
    clone.fetch()
    assert forge.get(1).merge_commit == clone.tip("main")


def test_picking_one_commit_of_two_leaves_it_open(steering, connected):
    clone, forge = connected(steering)
    propose(clone, forge)
    commit_files(steering, {"meanwhile": "x"})
    git(steering, "cherry-pick", BRANCH)
    clone.fetch()
    assert forge.get(1).state == "open"


@pytest.mark.parametrize("discard", [["-D", BRANCH], ["-f", BRANCH, "main~1"]])
def test_a_discarded_branch_is_closed_for_good(steering, connected, discard):
    clone, forge = connected(steering)
    head = propose(clone, forge).head
    commit_files(steering, {"steering/c.md": record("c")})
    git(steering, "branch", *discard)
    git(steering, "gc", "--quiet", "--prune=now")
    clone.fetch()
    assert forge.get(1).state == "closed"
    git(steering, "merge", "--no-edit", head)
    clone, forge = connected(steering)
    assert (forge.get(1).state, forge.get(1).head) == ("closed", head)


def test_a_closed_pull_request_cannot_be_merged_but_its_branch_can_be_proposed_again(steering, connected):
    clone, forge = connected(steering)
    head = propose(clone, forge).head
    forge.close(1)
    with pytest.raises(Refused, match="closed"):
        forge.merge(1, head, "Ada")
    assert forge.open(BRANCH, "Again", "").number == forge.find(BRANCH).number == 2


def test_a_commit_that_the_person_has_not_seen_is_not_merged(steering, connected):
    clone, forge = connected(steering)
    head = propose(clone, forge).head
    review(steering, {A: "Something else.\n"})
    with pytest.raises(Refused, match="changed since"):
        forge.merge(1, head, "Ada")
    assert not (steering / A).exists()


@pytest.mark.parametrize("path", ["steering/README.md", A])
def test_uncommitted_work_stops_a_merge(steering, connected, path):
    clone, forge = connected(steering)
    head = propose(clone, forge).head
    (steering / path).write_text("Mine.\n")
    before = git(steering, "for-each-ref"), git(steering, "status", "--porcelain")
    with pytest.raises(Refused, match="uncommitted"):
        forge.merge(1, head, "Ada")
    assert (git(steering, "for-each-ref"), git(steering, "status", "--porcelain")) == before
    assert (steering / path).read_text() == "Mine.\n"


def test_edits_to_one_file_merge_unless_they_collide(steering, connected):
    commit_files(steering, {A: "1\n2\n3\n4\n5\n"})
    clone, forge = connected(steering)
    apart = propose(clone, forge, "memory/apart", {A: "one\n2\n3\n4\n5\n"})
    colliding = propose(clone, forge, "memory/colliding", {A: "1\n2\n3\n4\ncinq\n"})
    commit_files(steering, {A: "1\n2\n3\n4\nfive\n"})
    forge.merge(apart.number, apart.head, "Ada")
    with pytest.raises(Refused, match=f"conflicts with main in {A}"):
        forge.merge(colliding.number, colliding.head, "Ada")
    assert (steering / A).read_text() == "one\n2\n3\n4\nfive\n"
    assert forge.get(colliding.number).state == "open"


@pytest.mark.parametrize("path", [A, f"{A}/inside.md"])
def test_another_file_at_the_same_path_is_a_conflict(steering, connected, path):
    clone, forge = connected(steering)
    head = propose(clone, forge).head
    commit_files(steering, {path: "Theirs.\n"})
    with pytest.raises(Refused, match="conflicts"):
        forge.merge(1, head, "Ada")
