import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxagen_steering.embedding import open_embedder
from oxagen_steering.judge.local import LocalJudge
from tests.support.model import model  # noqa: F401


def judge(a, b):
    forward, backward = LocalJudge().compare([(a, b), (b, a)])
    assert forward == backward
    return forward


def pairs(table):
    return pytest.mark.parametrize("row", [line.strip().split(" | ") for line in table.strip().split("\n")], ids=str)


@pairs("""
    Always use pnpm. | Never use pnpm. | never
    Use tabs | Don't use tabs. | not
    You must squash commits. | You must NOT squash commits. | not
    Use pnpm, not npm. | Use npm, not pnpm. | pnpm
    Prefer tabs over spaces. | Prefer spaces over tabs. | tabs
    Run lint before tests. | Run tests before lint. | lint
    Используй табы. | Не используй табы. | не
    发布前必须更新版本号。 | 发布前不要更新版本号。 | 不要
""")
def test_certain_conflicts_name_their_words(row):
    verdict = judge(*row[:2])
    assert (verdict.relation, verdict.certain) == ("conflict", True)
    assert f'"{row[2]}"' in verdict.reason


@pairs("""
    If the tests pass, deploy. | If the tests don't pass, deploy.
    Delete branches that are merged. | Delete branches that are not merged.
    Some tests are slow. | Some tests are not slow.
    The cache is always warm. | The cache is not always warm.
    Never run lint before tests. | Never run tests before lint.
    Run lint and tests. | Run tests and lint.
    Use tabs, not spaces, not both. | Use tabs, not both, not spaces.
    Do not use Redux, not MobX. | Do not use MobX, not Redux.
    No, use pnpm. | Use pnpm.
    Pass `--no-cache` to the build. | Pass `--cache` to the build.
    Use Node 18. | Use Node 20.
""")
def test_no_certain_conflict_without_proof(row):
    verdict = judge(*row)
    assert (verdict.relation, verdict.certain) != ("conflict", True)


@pairs("""
    Use Python 3.10. | Use Python 3.1. | 3.10
    Jobs time out after 30 seconds. | Jobs time out after 30 minutes. | 30 minutes
    Enable the watchdog in the bootloader. | Disable the watchdog in the bootloader. | Disable
    Keep the branch after merging. | Delete the branch after merging. | Keep
    Store datasets as Parquet. | Store datasets as CSV. | CSV
    Use `git branch -d`. | Use `git branch -D`. | -D
    Copy from staging to production. | Copy to staging from production. | staging
    The API calls the worker. | The API is called by the worker. | worker
    Clear the cache before the build. | Clear the cache after the build. | build
    Use tabs, not spaces. | Use spaces. | spaces
""")
def test_likely_conflicts_name_their_words(row):
    verdict = judge(*row[:2])
    assert verdict.relation == "conflict"
    assert row[2] in verdict.reason


@pairs("""
    Use mocks in tests. | Never use mocks in production.
    The free plan allows 3 projects. | The team plan allows 50 projects.
    Never commit `.env`. | Never commit `dist/`.
    Never store raw card numbers. | Never log raw card numbers.
    Never push to main. | Never push to main on Fridays.
    Always run the slow tests. | Always write slow tests.
    All tests must pass before merging. | Some tests must pass before merging.
    Use tabs or spaces. | Use tabs and spaces.
    You may squash commits. | You must squash commits.
    前端项目使用 TypeScript。 | 后端项目使用 Java。
""")
def test_other_subjects_and_scopes_are_different(row):
    assert judge(*row).relation == "different"


@pairs("""
    Include patient names in exports. | Patient names must be redacted from exports.
    Write tests first and the code afterwards. | Write the code first and tests afterwards.
    Use `ktlint` to format Kotlin. | Kotlin is formatted with ktfmt; ktlint was removed.
    End every reply with a summary. | Stop ending replies with a summary.
    Pin the dependency to `^1.2`. | Pin the dependency to `1.2`.
    Charts have a white background. | Charts use a transparent background.
    Pass the context as the first argument. | Pass the context as the last argument.
    猫追狗 | 狗追猫
""")
def test_a_correction_is_never_the_same(row):
    assert judge(*row).relation != "same"


@pairs("""
    Do not mock the database. | Never mock the database.
    Run lint before tests. | Run tests after lint.
    Sessions expire after 24 hours. | Sessions expire after one day.
    The API calls the worker. | The worker is called by the API.
    Ask before restarting the brokers. | Don't restart the brokers without asking.
""")
def test_rewordings_are_the_same_but_not_certain(row):
    verdict = judge(*row)
    assert (verdict.relation, verdict.certain) == ("same", False)


def test_case_and_punctuation_do_not_matter():
    verdict = judge("Use  PNPM!", "use pnpm")
    assert (verdict.relation, verdict.certain) == ("same", True)


def note(lead, *rest, title="Migrations"):
    why = "**Why:** " + "The last release broke on a rollback. " * 12
    return "\n\n".join([f"# {title}", lead, why, *rest])


LEAD = "Always review database migrations before merging them."


@pytest.mark.parametrize(
    ("other", "relation"),
    [
        (note("Database migrations must be reviewed before merging.", "Squash commits."), "same"),
        (note(LEAD, "Squash commits.", "This was found in March."), "same"),
        (note(LEAD, "Squash commits.", "Tag the release."), "different"),
        (note(LEAD, "Squash commits.", "发布前更新版本号。"), "different"),
        (note(LEAD, "Never squash commits."), "conflict"),
        (note(LEAD.replace("Always", "Never"), "This holds for prototypes."), "conflict"),
    ],
)
def test_long_notes_are_judged_by_their_lead_and_their_rest(other, relation):
    verdict = judge(note(LEAD, "Squash commits."), other)
    assert (verdict.relation, verdict.certain) == (relation, False)


def test_a_heading_can_be_a_scope():
    assert judge(note("Enable tracing.", title="Staging"), note("Never enable tracing.", title="Live")).relation == (
        "different"
    )


def test_an_embedder_is_loaded_only_for_a_near_match(model, tmp_path):  # noqa: F811
    loads = []
    local = LocalJudge(lambda: loads.append(1) or open_embedder(tmp_path, model, download=False))
    local.compare([("Use pnpm.", "Never use pnpm."), ("Use pnpm.", "Tag releases."), ("猫追狗吗", "猫追鸟吗")])
    assert not loads
    pair = ("Lock the mutex before touching the shared map.", "Access to the shared map requires holding the mutex.")
    assert (judge(*pair).relation, local.compare([pair])[0].relation) == ("different", "same")


PIECES = """use never not no before after , . ; ` `a` `` 3 1.2.3 days the if without instead over prefer and only first
afterwards Tabs spaces keep delete by from to is owns 不要 猫 # ** Why: - \0 ٣ ²"""
statements = st.lists(st.sampled_from([*PIECES.split(), "\n"]), max_size=9).map(" ".join) | st.text(max_size=20)


@settings(max_examples=400, deadline=None, derandomize=True)
@given(statements, statements, statements)
def test_any_texts_get_one_verdict_in_either_order(common, a, b):
    assert judge(f"{common} {a}", f"{common} {b}").reason
    assert judge(a, a).relation == "same"
