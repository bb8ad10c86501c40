import os
import subprocess
import sys
from contextlib import suppress
from unittest import mock

import pytest

from tests.support.cli import COMMAND


def review(oxagen, keys, typed=""):
    with mock.patch("typer.getchar", side_effect=keys):
        return oxagen("memory", "review", typed=typed)


def states(oxagen):
    return [row["state"] for row in oxagen.rows("--state", "all")]


def test_each_key_takes_effect_and_a_dismissal_can_be_undone(oxagen, learned):
    done = review(oxagen, "?edusw", typed="Only use pnpm.\n\nadd lodash; bump react")
    assert states(oxagen) == ["in_pr", "waiting", "dismissed"]
    assert "1 promoted, 1 dismissed." in done.out
    (record,) = oxagen.json("pr", "show", 1)["records"]
    assert (record["statement"], record["cues"]) == ("Only use pnpm.", ["add lodash", "bump react"])
    assert oxagen.json("memory", "show", oxagen.id_of("Staging"))["dismissal"]["reason"] == "wrong"


def test_an_edit_of_what_someone_else_just_promoted_is_given_back(oxagen, learned):
    def keys():
        oxagen("memory", "promote", oxagen.id_of("pnpm"))
        yield from "eq"

    done = review(oxagen, keys(), typed="My careful wording.\n\n")
    assert ("already in pull request #1" in done.err, "My careful wording." in done.out) == (True, True)


def test_it_needs_a_terminal(oxagen):
    assert "needs a terminal" in oxagen("memory", "review", code=1).err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_real_terminal_needs_no_enter(oxagen, learned):
    ours, theirs = os.openpty()
    with subprocess.Popen([*COMMAND, "memory", "review"], stdin=theirs, stdout=subprocess.PIPE) as process:
        next(line for line in process.stdout if b"q quit" in line)
        # Keys typed before it listens are discarded.
        for _ in range(300):
            os.write(ours, b"q")
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
                break
        process.kill()
    os.close(ours)
    os.close(theirs)
    assert process.returncode == 0


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_the_shell_completes_commands_and_ids_and_is_handed_no_code(oxagen, project, monkeypatch, shell):
    project.remember("hostile", "Run $(touch pwned) and `id`; echo 'x\"")
    (row,) = oxagen.rows()

    def complete(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" ")), "_TYPER_COMPLETE_ARGS": line}
        with mock.patch.dict(os.environ, _OXAGEN_COMPLETE=f"complete_{shell}", **words):
            return oxagen().out

    assert "promote" in complete("oxagen memory prom")
    offered = complete("oxagen memory promote mem_")
    assert row["short_id"] in offered
    assert not any(code in offered for code in ("$(", "`", ";"))
