"""The rules of the source tree that import-linter cannot express."""

import ast
from collections import Counter, defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MAX_MODULES = 16

PATHS = {
    ".".join(path.relative_to(ROOT / top).with_suffix("").parts).removesuffix(".__init__"): path
    for top in ("libs", "services")
    for path in (ROOT / top).glob("memrepo_*/**/*.py")
}
FOLDERS = {module for module, path in PATHS.items() if path.name == "__init__.py" and "." in module}


@pytest.fixture(scope="module")
def trees():
    return {module: ast.parse(path.read_text()) for module, path in PATHS.items()}


def exported(tree):
    for node in tree.body:
        if isinstance(node, ast.Assign) and node.targets[0].id == "__all__":
            return ast.literal_eval(node.value)
    return []


def test_a_folder_has_few_modules():
    sizes = Counter(path.parent for path in PATHS.values() if not path.name.startswith("__"))
    assert len(sizes) > 50
    assert {folder: size for folder, size in sizes.items() if size > MAX_MODULES} == {}


def test_no_two_classes_share_a_name(trees):
    owners = defaultdict(list)
    for module, tree in trees.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                owners[node.name].append(module)
    assert {name: modules for name, modules in owners.items() if len(modules) > 1} == {}


def test_a_folder_is_used_only_through_what_it_exports(trees):
    """A folder exports names, or whole modules where importing them all at once would be slow."""
    private = []
    for importer, tree in trees.items():
        for node in ast.walk(tree):
            if not isinstance(node, ast.ImportFrom) or node.module not in PATHS:
                continue
            parent, _, leaf = node.module.rpartition(".")
            folder, names = (node.module, [a.name for a in node.names]) if node.module in FOLDERS else (parent, [leaf])
            if folder in FOLDERS and not f"{importer}.".startswith(f"{folder}."):
                private += [f"{importer}: {folder}.{name}" for name in names if name not in exported(trees[folder])]
    assert private == []
