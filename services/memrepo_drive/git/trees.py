"""Parses, compares and edits git tree objects."""

import re
from collections.abc import Callable, Mapping

from memrepo_notes.text import common_ends

FOLDER = b"40000"
FILE = b"100644"
EXECUTABLE = b"100755"
FILES = (FILE, EXECUTABLE)

_ITEM = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)
_WHOLE_ITEMS = re.compile(rb"(?:\d++ [^\0]++\0.{20})*", re.DOTALL)

Item = tuple[bytes, bytes]  # the mode and the id


def items_of(tree: bytes) -> dict[bytes, Item]:
    return {name: (mode, oid) for mode, name, oid in _ITEM.findall(tree)}


def item_named(tree: bytes, name: bytes) -> Item | None:
    """Return one item of a tree, without parsing the others."""
    at = -1
    while (at := tree.find(b" %s\0" % name, at + 1)) >= 0:
        # Those bytes may also be the end of a longer name, or a part of an id.
        found = _ITEM.match(tree, _item_start(tree, at))
        if found and found[2] == name:
            return found[1], found[3]
    return None


def _item_start(tree: bytes, at: int) -> int:
    """Return where the item begins that has the byte at this position."""
    found = _WHOLE_ITEMS.match(tree, 0, at)
    return found.end() if found else 0


def _differing_items(old: bytes, new: bytes) -> tuple[dict[bytes, Item], dict[bytes, Item]]:
    """Return the items of two trees, less those with which both begin or end. Most commits change one of many."""
    head, tail = common_ends(old, new)
    start = _item_start(old, head)
    items: tuple[dict[bytes, Item], dict[bytes, Item]] = {}, {}
    left = [len(old) - start, len(new) - start]
    while left[0] != left[1] or left[0] > tail:
        side = left[1] > left[0]
        tree = new if side else old
        found = _ITEM.match(tree, len(tree) - left[side])
        if found is None:
            break
        items[side][found[2]] = found[1], found[3]
        left[side] -= len(found[0])
    return items


def differences(
    read: Callable[[bytes], bytes], old: bytes | None, new: bytes | None, prefix: str = ""
) -> dict[str, tuple[Item | None, Item | None]]:
    """Return, by path, the old and the new item of each file that differs between two trees."""
    before, after = _differing_items(*(read(tree) if tree else b"" for tree in (old, new)))
    found = {}
    for name in sorted({name for name, _ in before.items() ^ after.items()}):
        items = before.get(name), after.get(name)
        was, now = (item if item and item[0] != FOLDER else None for item in items)
        if was != now:
            found[prefix + name.decode()] = was, now
        inner = [item[1] if item and item[0] == FOLDER else None for item in items]
        if any(inner):
            found |= differences(read, inner[0], inner[1], f"{prefix}{name.decode()}/")
    return found


def with_items(tree: bytes, changes: Mapping[bytes, tuple[bytes | None, Item | None]]) -> bytes:
    """Return a tree with some items changed. `changes` maps a name to its old id and its new item, or None."""
    if len(changes) == 1:
        # Most saves change one file, whose id can be replaced without reading the folder's other items.
        ((name, (old, new)),) = changes.items()
        if old and new and tree.count(before := b"%s %s\0%s" % (new[0], name, old)) == 1:
            return tree.replace(before, before[:-20] + new[1])
    items = items_of(tree)
    for name, (_, new) in changes.items():
        if new:
            items[name] = new
        else:
            items.pop(name, None)
    ordered = sorted(items.items(), key=lambda item: item[0] + b"/" if item[1][0] == FOLDER else item[0])
    return b"".join([b"%s %s\0%s" % (mode, name, oid) for name, (mode, oid) in ordered])
