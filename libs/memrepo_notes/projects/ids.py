"""A project's id: its canonical spelling, the line of front matter that holds it, and the file names for its note."""

import json
import re
from contextlib import suppress
from hashlib import sha256

from memrepo_notes.text import normalised

# A password may hold "@" or "/", although git would want them escaped.
_PASSWORD = r"[^/:]*:(?!\d*/).*"
_DOMAIN = r"[\w-]+(?:\.[\w-]+)+"
_LOGIN = rf"(?:{_PASSWORD}[^/]@(?={_DOMAIN}(?::\d+)?/)|[^/]*@|{_PASSWORD}@)?"
_HOST = r"(?P<host>[\w.-]+|\[[0-9A-Fa-f:.]+\])"
_SCHEME = r"(?:git\+)?(?:https?|ssh|git|ftps?|ssh\+git)://"
# npm and others put scp's colon into a URL, where a port would be.
_URL = re.compile(rf"{_SCHEME}{_LOGIN}{_HOST}(?::\d*(?=/|$)|:|(?=/|$))(?P<path>.*)", re.I)
_SCP = re.compile(rf"(?P<login>[^/]*@)?{_HOST}:(?!//)(?P<path>\S+)")
_HOST_AND_PATH = re.compile(rf"(?:[^/@:]*:[^/]*@)?(?P<host>{_DOMAIN})(?P<path>/.*)")
_OTHER_LOGIN = re.compile(rf"^([a-z][a-z0-9+.-]*://){_LOGIN}", re.I)
_ENDING = re.compile(r"(?:/|\.git)+$")

_LINE = re.compile(r"^project:[ \t]*(.*?)[ \t]*\r?\n", re.MULTILINE)
_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*")|'((?:[^']|'')*)'""")
# YAML reads these as text without quotes, unless they are one of its words for true, false and null.
_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z][\w./-]*", re.ASCII)

# An id of this form is used as its note's name. It has no "--", so it cannot collide with a generated name.
_OWN_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)(?=.{1,64}$)[a-z0-9]+(?:[-_][a-z0-9]+)*")
_SEPARATORS = re.compile(r"[-_/: ]+")
_SLUG_CHARS = 40


def canonical(project: str) -> str:
    """Reduce a git remote to its host and path. Any other id is returned as it is, but never with a password."""
    # An id is reduced again when it is read from a note, and must then come out the same.
    while (reduced := _reduced(project)) != project:
        project = reduced
    return project


def _reduced(project: str) -> str:
    if found := _HOST_AND_PATH.fullmatch(project):
        host = found["host"]
    elif (found := _URL.fullmatch(project)) or (found := _scp(project)):
        host = found["host"].lower()
    else:
        return _OTHER_LOGIN.sub(r"\1", project)
    path = _ENDING.sub("", found["path"]).lstrip("/")
    return f"{host}/{path}" if path else host


def _scp(project: str) -> re.Match[str] | None:
    """Match git's scp-like spelling of a remote. `team:web`, with no user, domain or `.git`, is an id and no match."""
    found = _SCP.fullmatch(project)
    is_remote = found and (found["login"] or "." in found["host"] or found["path"].rstrip("/").endswith(".git"))
    return found if is_remote else None


def named_in(front: str) -> str | None:
    """Return the project that a note's front matter names."""
    line = _LINE.search(front)
    if line is None:
        return None
    value = line[1].partition(" #")[0].strip()
    if quoted := _QUOTED.match(line[1]):
        value = quoted[1][1:-1] if quoted[1] else quoted[2].replace("''", "'")
        with suppress(ValueError):
            value = json.loads(quoted[1]) if quoted[1] else value
    return canonical(value) if value and value.encode(errors="ignore").decode() == value else None


def with_name(front: str, project: str, eol: str) -> str:
    """Return front matter that names the project and keeps its other keys."""
    value = project if _PLAIN.fullmatch(project) else json.dumps(project, ensure_ascii=not project.isprintable())
    first, _, rest = _LINE.sub("", front or f"---{eol}---{eol}").partition("\n")
    return f"{first}\nproject: {value}{eol}{rest}"


def new_names(project: str) -> list[str]:
    """Return the names for a new note, best first. They depend on the id alone, and no other id has them."""
    last = project.rstrip("/").rpartition("/")[2]
    slug = "-".join(re.findall(r"[^\W_]+", normalised("NFC", last.lower())))[:_SLUG_CHARS].strip("-") or "project"
    checksum = sha256(project.encode()).hexdigest()
    own = [project] if _OWN_NAME.fullmatch(project) else []
    return [*own, *(f"{slug}--{checksum[:length]}" for length in range(6, len(checksum), 6))]


def known_as(project: str) -> list[str]:
    """Return the names that an agent may have given the project's note, most exact first: `acme-web`, `web`.

    The names are normalised with `folded`.
    """
    parts = [part for part in re.split("[/:]", project) if part]
    return [folded("/".join(parts[at:])) for at in range(len(parts))]


def folded(name: str) -> str:
    """Return the name in lower case with "-" for every separator, so that its spellings compare as equal."""
    return _SEPARATORS.sub("-", normalised("NFC", name.casefold()))
