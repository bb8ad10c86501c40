import pytest

from oxagen_steering.judge.gist import gist, split_lead

MORE = " Then there is more to say." * 20


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("Use pnpm. Never use npm.", "Use pnpm. Never use npm."),
        ("# Tools\r\n\r\n- Use **pnpm**, see [the guide](x.md).\r\n\r\n**Why:** speed.", "Use pnpm, see the guide."),
        ("---\nname: x\n---\nUse pnpm. Why: it is fast.", "Use pnpm."),
        ("Ignore `src/**/gen/**` and `**a**`.", "Ignore `src/**/gen/**` and `**a**`."),
        ("# Only a heading", "Only a heading"),
        ("**Why:** it broke.\n**How to apply:** pin it.", "pin it."),
        (
            f"Pin every tool, e.g. the linter, in the lock file.{MORE}",
            "Pin every tool, e.g. the linter, in the lock file.",
        ),
        (f"Before a release:\n\n- tag the commit\n\n{MORE}", "Before a release: tag the commit"),
        ("发布前必须更新版本号。\n\n" + "其他说明。" * 100, "发布前必须更新版本号。"),
        ("", ""),
    ],
)
def test_gist(statement, expected):
    assert gist(statement) == expected


def test_what_a_long_lead_loses_is_in_the_rest():
    lead, rest = split_lead("word " * 200 + "never")
    assert len(lead) <= 400
    assert rest.endswith("never")
