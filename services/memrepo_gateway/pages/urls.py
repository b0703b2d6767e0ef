"""Builds the URL of each page.

Every URL names its user, and the cookie is limited to that path. So several users can be signed in to one browser, and
a page that was left open never acts for whoever signed in last.
"""

from dataclasses import dataclass, replace
from urllib.parse import quote, urlencode, urlsplit

from memrepo_contracts import ids
from memrepo_gateway.auth import PAGES_PREFIX
from memrepo_notes.files import MEMORY

PREFIX = PAGES_PREFIX
PERSONAL = "personal"
OF_DRIVE = "/drives/{mount}"


def root_of(public_url: str | None) -> str:
    """Return the path that all pages are under, including any prefix that a proxy adds."""
    return urlsplit(public_url or "").path.rstrip("/") + PREFIX


@dataclass(frozen=True)
class PageUrls:
    """Builds the URLs for one user, who is viewing one drive."""

    root: str
    person: str
    mount: str = PERSONAL  # the drive being viewed: the user's own, or a team's by its key

    @property
    def base(self) -> str:
        return f"{self.root}/{self.person}"

    @property
    def home(self) -> str:
        return self.file(MEMORY)

    def of(self, drive: str | None) -> "PageUrls":
        """Return the URLs for a team's drive, or with None for the user's own."""
        return replace(self, mount=ids.split_drive(drive)[1] if drive else PERSONAL)

    def at(self, mount: str) -> "PageUrls":
        return replace(self, mount=mount)

    def own(self, page: str, /, **query: object) -> str:
        """Return the URL of a page that belongs to the user, whichever drive they are viewing."""
        given = urlencode({name: value for name, value in query.items() if value is not None})
        return f"{self.base}/{quote(page)}" + (f"?{given}" if given else "")

    def page(self, page: str, /, **query: object) -> str:
        """Return the URL of a page of the drive that is being viewed."""
        return self.own(f"drives/{self.mount}/{page}", **query)

    def file(self, path: str, /, **query: object) -> str:
        return self.page(f"files/{path}", **query)

    def line(self, path: str, line: int) -> str:
        return f"{self.file(path, line=line)}#L{line}"
