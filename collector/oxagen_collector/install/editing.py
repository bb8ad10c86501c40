"""Adding entries to the text of a JSON settings file, and taking them out again."""

from typing import Any

from oxagen_collector.install import jsonc
from oxagen_collector.install.jsonc import Node
from oxagen_collector.install.protocol import Entry
from oxagen_collector.install.receipts import Receipt
from oxagen_steering.errors import BadInput

EMPTY = "{}\n"


def read(text: str, key: str) -> Any:
    """The value of a top-level key, or None."""
    node = jsonc.parse(text, only=()).find(key)
    return node.value if node else None


def has_entry(text: str, entry: Entry) -> bool:
    root = jsonc.parse(text, entry.keys)
    return (root.find(*entry.keys, entry.member) if entry.member else _locate(root, entry)) is not None


def add_entry(text: str, entry: Entry, receipt: Receipt) -> str:
    """Notes in `receipt` what `remove_entry` will need."""
    node, depth = _deepest_container(jsonc.parse(text, entry.keys), entry)
    if _is_blank(text, node):
        receipt.containers[".".join(entry.keys[:depth])] = text[node.start : node.end]
    if depth == len(entry.keys):
        return jsonc.append(text, node, entry.value, entry.member)
    for end in range(depth, len(entry.keys)):
        receipt.containers[".".join(entry.keys[: end + 1])] = None
    value: object = {entry.member: entry.value} if entry.member else [entry.value]
    for key in reversed(entry.keys[depth + 1 :]):
        value = {key: value}
    return jsonc.append(text, node, value, entry.keys[depth])


def remove_entry(text: str, entry: Entry, receipt: Receipt | None) -> str:
    if entry.needed_by and read(text, entry.needed_by) and (receipt is None or entry.needed_by in receipt.containers):
        return text
    original = text
    while found := _locate(jsonc.parse(text, entry.keys), entry):
        text = jsonc.remove(text, *found)
    if text != original:
        for depth in range(len(entry.keys), -1, -1):
            text = _restore_container(text, entry.keys[:depth], receipt)
    return text


def _deepest_container(root: Node, entry: Entry) -> tuple[Node, int]:
    node, depth, keys = root, 0, entry.keys
    while True:
        expected, description = (list, "a list") if depth == len(keys) and not entry.member else (dict, "an object")
        if not isinstance(node.value, expected):
            subject = f"Its `{'.'.join(keys[:depth])}`" if depth else "It"
            raise BadInput(f"{subject} is not {description}.", "Correct it and run this again.")
        if depth == len(keys) or (child := node.find(keys[depth])) is None:
            return node, depth
        node, depth = child, depth + 1


def _locate(root: Node, entry: Entry) -> tuple[Node, Node] | None:
    """The largest item that is wholly ours, after the list that holds it."""
    items = root.find(*entry.keys)
    if items and entry.member:
        member = items.find(entry.member)
        return (items, member) if member and entry.is_ours(member.value) else None
    if items is None or not isinstance(items.value, list):
        return None
    for item in reversed(items.children):
        if entry.nested_under is None:
            if entry.is_ours(item.value):
                return items, item
        elif group := item.find(entry.nested_under):
            holds_a_place = entry.keeps_positions and item is not items.children[-1]
            for handler in group.children:
                if entry.is_ours(handler.value):
                    return (group, handler) if len(group.children) > 1 or holds_a_place else (items, item)
    return None


def _restore_container(text: str, keys: tuple[str, ...], receipt: Receipt | None) -> str:
    root = jsonc.parse(text, keys)
    node, parent = root.find(*keys), root.find(*keys[:-1])
    name = ".".join(keys)
    if node is None or parent is None or not _is_blank(text, node) or (receipt and name not in receipt.containers):
        return text
    if receipt and (original := receipt.containers[name]):
        return text[: node.start] + original + text[node.end :]
    return jsonc.remove(text, parent, node) if keys else text


def _is_blank(text: str, node: Node) -> bool:
    return isinstance(node.value, dict | list) and not text[node.start + 1 : node.end - 1].strip()
