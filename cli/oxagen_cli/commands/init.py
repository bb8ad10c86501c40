from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxagen_cli import options, terminal, views
from oxagen_cli.options import Json
from oxagen_cli.wiring import open_session
from oxagen_steering.errors import Refused
from oxagen_steering.vocabulary import ForgeKind

if TYPE_CHECKING:
    from oxagen_collector.install import Change


def init(
    steering: Annotated[
        str | None,
        typer.Option(metavar="PATH|URL", help="The git repository for records. Default: a local one in $OXAGEN_HOME."),
    ] = None,
    repo: Annotated[
        list[str] | None,
        typer.Option("--repo", metavar="REPO", help="A repository of the workspace (repeats). Replaces the list."),
    ] = None,
    forge: Annotated[
        ForgeKind | None, typer.Option(case_sensitive=False, help="Where the pull requests live. Default: auto.")
    ] = None,
    api_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The forge's API, as for GitHub Enterprise.")
    ] = None,
    no_hooks: Annotated[bool, typer.Option("--no-hooks", help="Leave the agents' settings alone.")] = False,
    no_service: Annotated[
        bool, typer.Option("--no-service", help="Install no background service. This version has none.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Edit the agents' settings without asking.")] = False,
    as_json: Json = False,
) -> None:
    """Set up the workspace and connect your agents.

    Shows each edit to an agent's settings and asks; without a terminal the edits need --yes. Running it again changes
    only what you name. `oxagen uninstall` undoes the edits.
    """
    from oxagen_collector.install import harness_states, installed_hooks
    from oxagen_steering.messages.workspace import WorkspaceChange

    repos = options.repositories("--repo", repo) or None
    with open_session() as session:
        workspace = session.configure(WorkspaceChange(steering=steering, forge=forge, api_url=api_url, repos=repos))
    if not as_json:
        terminal.say("The workspace is ready.", "green")
        terminal.fields(views.workspace_facts(workspace), indent=2)

    changes = [] if no_hooks else _install_hooks(session.home, yes, as_json)
    hooks, states = installed_hooks(session.home), harness_states(session.home)
    if as_json:
        terminal.print_json({"workspace": workspace, "changes": changes, "hooks": hooks, "harnesses": states})
    refused = tuple(change.path for change in changes if change.problem)
    for problem in views.harness_problems(states):
        if not problem.startswith(refused):
            terminal.warn(problem)
    if refused:
        raise Refused("Not every edit could be made.", "Put that right and run `oxagen init` again.")
    if not as_json:
        terminal.say()
        terminal.say(f"Hooks: {views.describe_hooks(hooks)}.")
        if servers := [state.harness for state in states if state.mcp]:
            terminal.say(f"MCP server: registered in {', '.join(servers)}.")
        terminal.suggest("See what your agents have learned: `oxagen memory list`")


def _install_hooks(home: Path, yes: bool, as_json: bool) -> list["Change"]:
    from oxagen_collector.install import install, plan_install

    plan = plan_install(home)
    if edits := [change for change in plan if not change.problem]:
        with terminal.aside(as_json):
            terminal.say()
            terminal.say("To pass merged records to your agents, Oxagen makes these edits:")
            views.print_changes(edits)
        if not terminal.confirm("Make them?", yes=yes, otherwise="Add --yes to make the edits, or --no-hooks."):
            return []
    changes = install(home)
    views.warn_of_refused(changes)
    return changes
