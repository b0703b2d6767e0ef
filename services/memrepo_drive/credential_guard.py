"""Refuses a write that contains a credential. A refusal names the credential's kind and line, never its value."""

import re2

from memrepo_contracts.problems import Problem
from memrepo_notes.files import Files
from memrepo_notes.save import changes
from memrepo_notes.text import encoding
from memrepo_runtime.secret_scan import SecretScanner

# The printable runs of a binary file, in ASCII or UTF-16. Shorter runs would sometimes spell "pw:" by chance.
# RE2 lets other threads run while it searches, which Python's own engine does not.
_BYTES = re2.Options()
_BYTES.encoding = re2.Options.Encoding.LATIN1
_READABLE = re2.compile(rb"[ -~]{16,}|(?:[ -~\r\n]\x00){15,}[ -~]?", _BYTES)
_REMEDY = "Memory stores none: say where it is kept instead."


class CredentialGuard:
    """Each check raises `Problem("secret_detected")`, whose message names the place given in `where`."""

    def __init__(self, scanner: SecretScanner) -> None:
        self._scanner = scanner

    def check_change(self, change: changes.Change, number: int, files: Files) -> None:
        """Check the text and paths of one change of a save.

        Call this before any other check, because their error messages may quote a path.
        """
        where = f"change {number}"
        match change:
            case changes.RememberChange(text, path, section):
                self._check_entry(text, where)
                self.check_text(section or "", f"The section of {where}")
                self._check_name(path, where, files)
            case changes.ReviseChange(_, text):
                self._check_entry(text, where)
            case changes.WriteChange(path, data):
                self._check_name(path, where, files)
                self.check_file(data, files[path].data if path in files else b"", f"The content of {where}")
            case changes.MoveChange(_, to):
                self._check_name(to, where, files)

    def check_file(self, data: bytes, old: bytes, where: str) -> None:
        """Check a file's content, allowing the credentials that its `old` version already had.

        Otherwise a file that was saved before a pattern was added could never be edited.
        """
        self.check_text(_text(data), where, _text(old))

    def check_text(self, text: str, where: str, old: str = "") -> None:
        if text and (found := self._scanner.first_new(text, old)):
            raise Problem("secret_detected", f"{where} holds a credential ({found[0]}, line {found[1]}). {_REMEDY}")

    def _check_entry(self, text: str, where: str) -> None:
        # Line breaks become spaces, which may bring a password next to its name.
        for form in dict.fromkeys((text, " ".join(text.split()))):
            self.check_text(form, f"The text of {where}")

    def _check_name(self, path: str, where: str, files: Files) -> None:
        if path not in files:
            self.check_text(path, f"The path of {where}")


def _text(data: bytes) -> str:
    """Return the text to scan: the decoded file, or the printable runs of a binary one."""
    decoded = encoding.decode(data)
    text = decoded[0] if decoded else b"\n".join(_READABLE.findall(data)).replace(b"\0", b"").decode()
    # A lone CR ends a line only where nothing else does, as in a parsed note.
    return text if "\n" in text else text.replace("\r", "\n")
