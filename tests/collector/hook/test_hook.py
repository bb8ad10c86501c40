import json
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxagen_collector.hook import layout
from oxagen_collector.hook.wire import quote, read_strings
from oxagen_collector.install import install
from oxagen_collector.mirror import mirror_status, refresh_mirror
from tests.support.git import git, make_checkout
from tests.support.serving import PNPM, MergedOnly, record, run_hook, served

API = "github.com/acme/api"
PROMPT = "add lodash using pnpm"
CURATOR = MergedOnly(record("pnpm", PNPM))


@pytest.fixture
def home(user_home):
    home = user_home / "Ann's $HOME `é` 100%"
    install(home)
    refresh_mirror(home, CURATOR)
    return home


def test_a_fitting_prompt_gets_the_record_and_another_gets_nothing(home, user_home):
    block = served(home, user_home, PROMPT + " \ud83d 😀")
    assert block.startswith("<oxagen-records>\n")
    assert block.endswith(f'force="must" source="steering/pnpm.md">\n{PNPM}\n</oxagen-record>\n</oxagen-records>')
    assert served(home, user_home, "what time is it") == ""
    assert mirror_status(home).last_failure is None


@pytest.mark.parametrize(
    ("workspace", "expected"),
    [
        ({}, {"api", "topic", "other", "plain", "."}),
        ({"repos": (API,)}, {"api", "topic", "."}),
        ({"repos": (API,), "personal": False}, {"api", "topic"}),
    ],
)
def test_records_are_served_only_in_the_workspace(home, user_home, workspace, expected):
    git(make_checkout(user_home / "api", "git@github.com:acme/api.git"), "worktree", "add", "../topic")
    make_checkout(user_home / "other", "git@github.com:else/other.git")
    (user_home / "plain").mkdir()
    refresh_mirror(home, MergedOnly(record("pnpm", PNPM), **workspace))

    folders = ["api", "topic", "other", "plain", "."]
    assert {name for name in folders if served(home, user_home / name, PROMPT)} == expected


@pytest.mark.parametrize("payload", [b"", b"\xff\xfe\0", b"[1]", b'"pnpm"', b'{"prompt": "pnpm', b"[" * 100_000])
def test_garbage_is_let_through_and_noted(home, payload):
    assert run_hook(home, payload) == ""
    assert "was not the JSON object" in mirror_status(home).last_failure.message


@pytest.mark.parametrize("fields", [{"hook_event_name": "Stop", "prompt": PROMPT}, {"prompt": [PROMPT], "cwd": "."}])
def test_other_events_get_nothing(home, fields):
    assert run_hook(home, json.dumps(fields).encode()) == ""


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 100])
def test_a_broken_index_is_noted_until_a_refresh_mends_it(home, user_home, content):
    (home / layout.INDEX).unlink()
    if content is not None:
        (home / layout.INDEX).write_bytes(content)
    assert served(home, user_home, PROMPT) == ""
    assert "oxagen sync" in mirror_status(home).last_failure.message

    refresh_mirror(home, CURATOR)
    assert PNPM in served(home, user_home, PROMPT)


def test_a_python_that_is_gone_is_noted_until_a_refresh_points_at_this_one(home, user_home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(user_home / "old/python"))
        assert install(home) == []
    assert served(home, user_home, PROMPT) == ""
    assert "Python" in mirror_status(home).last_failure.message

    refresh_mirror(home, CURATOR)
    assert PNPM in served(home, user_home, PROMPT)


def test_the_command_succeeds_with_the_package_or_the_home_gone(home, user_home, monkeypatch):
    monkeypatch.setattr("oxagen_collector.__path__", [str(user_home / "removed/oxagen_collector")])
    monkeypatch.setattr("oxagen_steering.__path__", [str(user_home / "removed/oxagen_steering")])
    install(home)
    assert served(home, user_home, PROMPT) == ""
    shutil.rmtree(home)
    assert served(home, user_home, PROMPT) == ""


def test_a_projects_own_modules_are_not_imported(home, user_home):
    (user_home / "sqlite3.py").write_text("raise SystemExit(2)")
    assert PNPM in served(home, user_home, PROMPT, cwd=user_home, env=os.environ | {"PYTHONPATH": str(user_home)})


def test_the_hook_imports_nothing_slow(home, user_home):
    launcher = home / layout.LAUNCHER
    launcher.write_text(launcher.read_text().replace(" -S ", " -S -X importtime "))
    payload = json.dumps({"prompt": PROMPT, "cwd": str(user_home)})
    done = subprocess.run(["sh", launcher, "claude-code"], input=payload, capture_output=True, text=True, timeout=60)

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert PNPM in done.stdout
    assert "sqlite3" in imported
    assert not imported & {"re", "json", "typing", "pathlib", "enum", "dataclasses", "site", "subprocess"}


_TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))


@given(_TEXT, st.booleans())
def test_json_agrees_with_the_standard_library(text, escaped):
    payload = json.dumps({"prompt": text, "tool": {"prompt": "inner"}}, ensure_ascii=escaped)
    assert read_strings(payload.encode()) == {"prompt": text}
    assert json.loads(quote(text)) == text
