"""Oxagen with the real Claude Code."""

import shutil

import pytest

from oxagen_collector.install import install
from oxagen_collector.mirror import refresh_mirror
from tests.support.claude_code import ClaudeCode
from tests.support.cli import Oxagen
from tests.support.git import make_checkout
from tests.support.scripted_model import ToolCall
from tests.support.serving import MergedOnly, record

STATEMENT = "Never install packages with npm or yarn; use pnpm. The others rewrite the lockfile."
MEMORY = f"---\nname: use-pnpm\ndescription: Which package manager\nmetadata:\n  type: feedback\n---\n\n{STATEMENT}\n"
FITTING_PROMPT = "install the dependencies with npm"


@pytest.fixture(scope="module")
def claude():
    return ClaudeCode()


@pytest.fixture
def checkout(user_home):
    return make_checkout(user_home / "api", "git@github.com:acme/api.git")


def test_a_memory_that_runs_use_reaches_the_next_run_once_merged(claude, checkout):
    oxagen = Oxagen()
    oxagen("init", "--yes", "--no-service")
    memory = str(claude.run(checkout, "hello").memory_folder / "use-pnpm.md")
    claude.run(checkout, "Remember which package manager", ToolCall("Write", {"file_path": memory, "content": MEMORY}))
    readers = {claude.run(checkout, "Add left-pad", ToolCall("Read", {"file_path": memory})).id for _ in range(2)}

    (row,) = oxagen.rows()
    assert (row["statement"], row["uses"], row["repositories"]) == (STATEMENT, 2, ["github.com/acme/api"])
    runs = oxagen.json("memory", "show", row["id"])["runs"]
    assert {run["run"] for run in runs if run["how"] == "read"} == readers

    promotion = oxagen.json("memory", "promote", row["id"])
    oxagen("sync")
    assert STATEMENT not in claude.run(checkout, FITTING_PROMPT).first_request

    oxagen("pr", "merge", promotion["pull_request"]["number"], "--yes")
    request = claude.run(checkout, FITTING_PROMPT).first_request
    assert request.count(STATEMENT) == 1
    assert f'force="must" source="{promotion["records"][0]["path"]}"' in request
    assert "<oxagen-records>" not in claude.run(checkout, "what time is it").first_request

    oxagen("collect")
    assert [(row["state"], row["uses"]) for row in oxagen.rows("--state", "promoted")] == [("promoted", 2)]


def test_the_largest_block_arrives_whole(claude, checkout, oxagen_home):
    install(oxagen_home)
    (oxagen_home / "config.toml").write_text("[recall]\nmax_records = 500\nmax_tokens = 100000\n")
    records = [record(f"r{n}", f"Install dependencies with pnpm, not npm, in package {n}.") for n in range(150)]
    others = [record(f"other{n}", f"Service {n} owns its schema.") for n in range(3000)]
    refresh_mirror(oxagen_home, MergedOnly(*records, *others))

    request = claude.run(checkout, FITTING_PROMPT).first_request

    assert 9_800 < request.index("</oxagen-records>") - request.index("<oxagen-records>") < 10_000


def test_the_prompt_goes_through_when_oxagen_is_gone(claude, checkout, oxagen_home):
    install(oxagen_home)
    shutil.rmtree(oxagen_home)

    assert FITTING_PROMPT in claude.run(checkout, FITTING_PROMPT).first_request


def test_an_agent_that_may_run_any_command_still_has_to_ask_before_merging(claude, checkout, oxagen_home):
    install(oxagen_home)
    commands = ["oxagen pr list", "oxagen pr merge 1 --yes", "cd . && oxagen pr merge 1 --yes"]

    calls = [ToolCall("Bash", {"command": command}) for command in commands]
    run = claude.run(checkout, "Merge it", *calls, flags=["--allowedTools", "Bash"])

    assert [denial["tool_input"]["command"] for denial in run.result["permission_denials"]] == commands[1:]
