"""Brings the pages' catalogues up to date with their source: `python -m scripts.catalogues`.

New text gets an empty translation, and text that is no longer used is removed.
"""

from importlib.resources import files
from pathlib import Path

from babel.messages import Catalog, Message, pofile
from babel.messages.extract import extract_from_dir

from memrepo_gateway.pages import language

PAGES = Path(str(files("memrepo_gateway.pages")))
CATALOGUES = {name: PAGES / "locales" / f"{name}.po" for name in language.LOCALES if name != language.SOURCE}

_METHODS = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]
_OPTIONS = {"**.html": {"trimmed": "true", "newstyle_gettext": "true", "silent": "false"}}


def extract() -> Catalog:
    """Return every message that the pages' code and templates have."""
    messages = Catalog()
    for path, _, message, _, _ in extract_from_dir(PAGES, _METHODS, _OPTIONS):
        messages.add(message, locations=[(path, 0)])
    return messages


def read(name: str) -> Catalog:
    with CATALOGUES[name].open("rb") as file:
        return pofile.read_po(file, abort_invalid=True)


def untranslated(catalogue: Catalog) -> list[Message]:
    return [message for message in catalogue if message.id and (not message.string or "" in [*message.string])]


def main() -> None:
    for name, path in CATALOGUES.items():
        catalogue = read(name)
        catalogue.update(extract(), no_fuzzy_matching=True, update_creation_date=False)
        # Babel's own header is full of placeholders.
        header = path.read_bytes().partition(b"\n\n")[0]
        with path.open("wb") as file:
            file.write(header + b"\n\n")
            pofile.write_po(file, catalogue, width=120, omit_header=True, ignore_obsolete=True, include_lineno=False)
        print(f"{path.name}: {len(untranslated(catalogue))} to translate")


if __name__ == "__main__":
    main()
