from __future__ import annotations

from oxagen_cli import terminal, views
from oxagen_cli.options import Json
from oxagen_cli.wiring import open_session
from oxagen_steering.errors import Unavailable
from oxagen_steering.home import locate_home


def run() -> None:
    """Run the collector in the foreground, until interrupted.

    It keeps the model in memory, so that the hook can match prompts by meaning as well as by keywords.
    """
    import logging

    from oxagen_collector.service.run import run_service

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("oxagen_collector").setLevel(logging.INFO)
    with open_session() as session:
        run_service(session.home, session.curator)


def status(as_json: Json = False) -> None:
    """Say whether the collector is up. Exits 0 only when it is, and its index is warm."""
    from oxagen_collector.service.state import service_state

    state = service_state(locate_home())
    if as_json:
        terminal.print_json(state)
    if not state.warm:
        advice = "Run `oxagen sync` to build its index." if state.answering else "Start it: `oxagen collector run`"
        raise Unavailable(f"The collector is {views.describe_service(state)}.", advice)
    if not as_json:
        terminal.say(f"The collector is {views.describe_service(state)}.", "green")
