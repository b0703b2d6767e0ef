"""Builds the sidebar's file tree. For a large drive, only the folders on the way to the open file are expanded."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from memrepo_notes.files import MEMORY
from memrepo_notes.text import folded

_WHOLE_UP_TO = 200
_OPEN_UP_TO = 24
_MAX_SIBLINGS = 40
_NUMBER = re.compile(r"(\d+)")


class Node(NamedTuple):
    name: str
    path: str  # a folder's ends in a slash
    inside: Sequence[str]  # a folder's files, at any depth


class Branch(NamedTuple):
    """A folder in the tree: its visible children, each with its own branch if expanded, and how many are hidden."""

    folder: str
    rows: list[tuple[Node, "Branch | None"]]
    left_out: int
    is_open: bool


def children(folder: str, paths: Iterable[str]) -> list[Node]:
    """Return a folder's direct children: MEMORY.md, then folders, then files. `paths` must all be in the folder."""
    nodes: dict[str, list[str]] = {}
    for path in paths:
        name, slash, _ = path[len(folder) :].partition("/")
        nodes.setdefault(name + slash, []).append(path)
    order = sorted(nodes, key=lambda name: (folder + name != MEMORY, not name.endswith("/"), natural_order(name)))
    return [Node(name.rstrip("/"), folder + name, nodes[name] if name.endswith("/") else ()) for name in order]


def tree(paths: Collection[str], current: str) -> Branch:
    def branch(folder: str, inside: Iterable[str]) -> Branch:
        nodes = children(folder, inside)
        shown = [node for at, node in enumerate(nodes) if at < _MAX_SIBLINGS or _leads_to(node, current)]
        rows = [(node, branch(node.path, node.inside) if has_branch(node) else None) for node in shown]
        return Branch(folder, rows, len(nodes) - len(shown), current.startswith(folder) or len(paths) <= _OPEN_UP_TO)

    def has_branch(node: Node) -> bool:
        return bool(node.inside) and (len(paths) <= _WHOLE_UP_TO or _leads_to(node, current))

    return branch("", paths)


def natural_order(name: str) -> tuple[list[str | int], str]:
    """Return a sort key that puts 2 before 10, É beside E, and `plan.md` before `plan-b.md`."""
    parts = _NUMBER.split(folded(name.removesuffix("/").removesuffix(".md")))
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], name


def _leads_to(node: Node, current: str) -> bool:
    return current.startswith(node.path) if node.inside else current == node.path
