from typing import Annotated

import typer

from oxagen_cli import options, terminal, views, wording
from oxagen_cli.options import Json, MemoryIds
from oxagen_cli.wiring import open_session
from oxagen_steering.errors import Refused
from oxagen_steering.vocabulary import DismissalReason


def dismiss(
    ids: MemoryIds,
    reason: Annotated[DismissalReason | None, typer.Option(case_sensitive=False, help="Why. Default: other.")] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="A note to keep with the reason.")] = None,
    same_text: Annotated[
        bool, typer.Option("--same-text", help="Also dismiss the waiting memories that say the same.")
    ] = False,
    restore: Annotated[bool, typer.Option("--restore", help="Bring dismissed memories back.")] = False,
    as_json: Json = False,
) -> None:
    """Take memories off the list, or restore them.

    Nothing is erased, and the agent's own file is not touched. Exits 1 if no memory changed.
    """
    from oxagen_steering.messages.memories import DismissRequest, RestoreRequest

    if restore and (reason or note or same_text):
        raise typer.BadParameter("it takes no --reason, --note or --same-text.", param_hint="--restore")
    with open_session() as session:
        if restore:
            change = session.curator.restore_memories(RestoreRequest(ids=options.items(ids)))
        else:
            request = DismissRequest(ids=options.items(ids), reason=reason or "other", note=note, same_text=same_text)
            change = session.curator.dismiss_memories(request)

    views.warn_of_skipped(change.skipped)
    if as_json:
        terminal.print_json(change)
    verb = "restored" if restore else "dismissed"
    if not change.changed:
        raise Refused(f"Nothing was {verb}.", "`oxagen memory list --state all` shows each memory's state.")
    if as_json:
        return
    terminal.say(f"{verb.capitalize()} {wording.memories(len(change.changed))}.", "green")
    for memory_id in change.changed:
        terminal.say(f"  {memory_id}")
    if change.still_waiting:
        terminal.say("Still waiting, and saying the same (--same-text takes these too):")
    for memory_id in change.still_waiting:
        terminal.say(f"  {memory_id}")
    if not restore:
        terminal.suggest("To undo: `oxagen memory dismiss --restore ID`")
