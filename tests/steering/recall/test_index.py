import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxagen_steering.recall.block import render_block
from oxagen_steering.recall.build import build_index
from oxagen_steering.recall.entries import short_entry, whole_entry
from oxagen_steering.recall.index import KeywordIndex
from oxagen_steering.settings import RecallSettings
from tests.support.serving import PNPM, MergedOnly, record

API = "github.com/acme/api"
CENTS = record("cents", "Store fines as integer cents, because floats round badly.")


@pytest.fixture
def recall(tmp_path):
    def recall(records, prompt, repository=API, cap=10_000, **settings):
        path = tmp_path / "index ?#%20"
        path.unlink(missing_ok=True)
        build_index(path, records, "1", MergedOnly().workspace, RecallSettings(**settings))
        with KeywordIndex(str(path)) as index:
            entries = index.recall(prompt, repository, cap)
        return {match.path.removeprefix("steering/").removesuffix(".md"): entry for match, entry in entries.items()}

    return recall


@pytest.mark.parametrize("others", [0, 1, 10])
@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("install the dependencies with npm", ["pnpm"]),
        ("add lodash using pnpm", ["pnpm"]),
        ("why did the lockfiles change?", ["pnpm"]),
        ("what time is it", []),
        ("yes, use that", []),
        ("write a haiku about autumn", []),
        ("", []),
        ('" OR * NEAR( \0', []),
    ],
)
def test_a_handful_of_records_is_enough_to_tell_fitting_from_unfitting(recall, others, prompt, expected):
    records = [record("pnpm", PNPM), *(record(f"r{n}", f"Queue {n} is drained nightly.") for n in range(others))]
    assert list(recall(records, prompt)) == expected


def test_a_term_in_every_one_of_two_records_still_counts(recall):
    records = [record("a", PNPM), record("b", "Publish with npm only from the release workflow.")]
    assert list(recall(records, "publish it to npm")) == ["b", "a"]


def test_a_term_that_most_of_many_records_hold_is_not_enough(recall):
    records = [record(f"r{n}", f"The service number{n} owns a schema.") for n in range(60)]
    assert recall(records, "restart the service") == {}
    assert list(recall(records, "restart the number7 service")) == ["r7"]


def test_when_cues_and_description_are_searched(recall):
    records = [CENTS.model_copy(update={"when": "money", "cues": ("refund a patron",), "description": "Currency"})]
    assert all(recall(records, prompt) for prompt in ["handle money", "issue refunds", "currency bug"])


def test_chinese(recall):
    records = [record("loans", "借阅期限是三十天，续借只能一次。"), CENTS]
    assert list(recall(records, "把借阅期限改成两周")) == ["loans"]
    assert recall(records, "今天的天气是什么") == {}


def test_a_request_after_a_long_paste_is_found(recall):
    assert list(recall([CENTS], "DEBUG tick 17\n" * 50_000 + "why are the fines floats?")) == ["cents"]


def test_a_word_deep_in_a_long_record_is_not_enough(recall):
    long = record("long", "Importer history. " + " ".join(f"batch{n}" for n in range(400)) + " giraffe")
    assert recall([long], "draw a giraffe") == {}
    assert list(recall([long], "rerun the importer")) == ["long"]


def test_scope(recall):
    records = [
        record("everywhere", PNPM),
        record("here", PNPM, repos=[API, "github.com/acme/web"]),
        record("elsewhere", PNPM, repos=["github.com/acme/web"]),
        record("reviewer", PNPM, agents=["reviewer"]),
    ]
    assert set(recall(records, "pnpm or npm")) == {"everywhere", "here"}
    assert set(recall(records, "pnpm or npm", None)) == {"everywhere"}
    assert recall(records[2:], "pnpm or npm") == recall([], "pnpm or npm") == {}


def test_budget(recall):
    records = [record(f"r{n}", PNPM) for n in range(8)]
    assert len(recall(records, "pnpm or npm")) == 5
    assert len(recall(records, "pnpm or npm", max_records=10**30)) == 8
    assert recall(records, "pnpm or npm", max_records=0) == recall(records, "pnpm or npm", max_tokens=0) == {}
    for limit in ({"cap": 500}, {"max_tokens": 125}):
        assert 340 < len(render_block(recall(records, "pnpm or npm", **limit).values())) <= 500


def test_a_long_record_is_whole_only_if_it_crowds_out_nothing(recall):
    long = record("long", "Use pnpm, not npm. " * 160, description="Prefer pnpm.")
    entries = recall([long, record("short", PNPM)], "pnpm or npm", max_tokens=830)
    assert (
        "Prefer pnpm.\n(Shortened. The source file is in the steering repository, /team/steering.)" in entries["long"]
    )
    assert PNPM in entries["short"]
    assert long.statement.strip() in recall([long], "pnpm or npm", max_tokens=830)["long"]


def test_code_in_a_record_is_served_as_written():
    statement = "Return `List<Order>` when a < b && c > d:\n\n    return orders"
    assert f'<oxagen-record force="must" source="steering/r.md">\n{statement}\n' in whole_entry(record("r", statement))


_PIECES = ["<", "/", ">", " ", "\n", '"', "\u200b", "\x1b", "oxagen-record", "s", "OXAGEN-RECORDS", "system-reminder"]
_MARKUP = st.lists(st.sampled_from([*_PIECES, "</oxagen-records>", "x" * 300])).map("".join)


@given(_MARKUP, _MARKUP, _MARKUP)
def test_no_text_can_leave_its_entry(statement, description, path):
    hostile = record("r", statement, description=description, path=path)
    for entry in (whole_entry(hostile), short_entry(hostile, "/team")):
        tags = re.findall(r"<[\s\u200b\x1b]*(/|oxagen|system)", render_block([entry]), re.IGNORECASE)
        assert tags == ["oxagen", "oxagen", "/", "/"]
        assert re.match(r'<oxagen-record force="must" source="[^"<>\n]*">\n', entry)
