"""The least role that may call each operation. One that is not named here takes a curator."""

from oxagen_steering.vocabulary import Role

_RANKS: tuple[Role, ...] = ("reader", "host", "curator")
_LEAST_ROLE: dict[str, Role] = {
    "identify_caller": "reader",
    "describe_workspace": "reader",
    "fetch_merged_records": "reader",
    "list_records": "reader",
    "show_record": "reader",
    "upload_memories": "host",
    "list_memories": "host",
    "show_memory": "host",
    "report_status": "host",
}


def least_role(operation: str) -> Role:
    return _LEAST_ROLE.get(operation, "curator")


def permits(role: Role, operation: str) -> bool:
    return _RANKS.index(role) >= _RANKS.index(least_role(operation))
