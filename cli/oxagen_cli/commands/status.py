import os

from oxagen_cli import terminal, views, wording
from oxagen_cli.options import Json
from oxagen_cli.wiring import open_session


def status(as_json: Json = False) -> None:
    """Show the workspace, its counts and the hooks."""
    from oxagen_collector.collect import last_report
    from oxagen_collector.enrolment import as_collected_here, load_enrolment
    from oxagen_collector.hook.amnesia import is_paused
    from oxagen_collector.install import harness_states, installed_hooks
    from oxagen_collector.mirror import mirror_status
    from oxagen_collector.pauses import Pauses
    from oxagen_collector.service.state import service_state

    with open_session() as session:
        workspace, counts = session.curator.describe_workspace(), session.curator.report_status()
        enrolment, caller = load_enrolment(session.home), session.curator.identify_caller()
    home = session.home
    collection, mirror, hooks = last_report(home), mirror_status(home), installed_hooks(home)
    service, paused, paused_runs = service_state(home), is_paused(str(home)), Pauses(home).paused_runs()
    states = harness_states(home)

    if as_json:
        host: dict[str, object] = {"collection": collection, "mirror": mirror, "hooks": hooks, "collector": service}
        host |= {"amnesia": paused, "paused_runs": paused_runs, "harnesses": states}
        host |= {"server": enrolment and enrolment.url, "caller": caller}
        terminal.print_json({"home": str(home), "workspace": workspace, **dict(counts), **host})
        return
    index = f"{wording.count(mirror.records, 'record')}, built {wording.moment(mirror.built_at)}"
    if mirror.records != counts.records:
        index = "out of date; `oxagen sync` builds it"
    elif mirror.built_at is None:
        index = "empty"
    some_runs = f"on for {wording.count(len(paused_runs), 'run')}" if paused_runs else None
    terminal.fields(
        {
            "Home": home,
            "Server": enrolment and f"{enrolment.url}, as {caller.person} ({caller.role})",
            **views.workspace_facts(as_collected_here(home, workspace), enrolled=enrolment is not None),
            "Memories": wording.by_state(counts.memories) or "none",
            "Collected": wording.moment(collection.at if collection else None),
            "Pull requests": f"{counts.open_pull_requests:,} open",
            "Records": f"{counts.records:,} merged",
            "Synced": wording.moment(counts.synced_at),
            "Index": index,
            "Model": mirror.model or f"none, so keywords only. {mirror.why_no_model or ''}".strip(),
            "Collector": views.describe_service(service),
            "Amnesia": "on" if paused else some_runs,
            "Hooks": views.describe_hooks(hooks),
        }
    )
    terminal.warn_of("Skipped", collection.problems if collection else ())
    terminal.warn_of("Withheld", counts.withheld)
    for problem in views.harness_problems(states):
        terminal.warn(problem)
    if not os.access(home, os.W_OK):
        terminal.warn(f"{home} is not writable, so the hook repeats records and cannot note its failures.")
    if failure := mirror.last_failure:
        terminal.warn(f"The hook failed at {wording.moment(failure.at)}: {failure.message}")
