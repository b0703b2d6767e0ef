"""Where each page is.

Every address names its person, and the cookie is limited to that path. So several people can be signed in to one
browser, and a page that was left open never acts for whoever signed in last.
"""

from dataclasses import dataclass, replace
from urllib.parse import quote, urlencode, urlsplit

from memrepo_contracts import ids
from memrepo_gateway.auth.viewers import PAGES_PREFIX
from memrepo_notes.files.files import MEMORY

PREFIX = PAGES_PREFIX
PERSONAL = "personal"
OF_DRIVE = "/drives/{mount}"


def root_of(public_url: str | None) -> str:
    """A proxy may serve the gateway under a path."""
    return urlsplit(public_url or "").path.rstrip("/") + PREFIX


@dataclass(frozen=True)
class Addresses:
    root: str
    person: str
    mount: str = PERSONAL  # the drive that is being looked at: the person's own, or a team's by its key

    @property
    def base(self) -> str:
        return f"{self.root}/{self.person}"

    @property
    def home(self) -> str:
        return self.file(MEMORY)

    def of(self, drive: str | None) -> "Addresses":
        """The same for a team's drive, or with None for the person's own."""
        return replace(self, mount=ids.split_drive(drive)[1] if drive else PERSONAL)

    def own(self, page: str, /, **query: object) -> str:
        """A page that is about the person, whichever drive they look at."""
        given = urlencode({name: value for name, value in query.items() if value is not None})
        return f"{self.base}/{quote(page)}" + (f"?{given}" if given else "")

    def page(self, page: str, /, **query: object) -> str:
        return self.own(f"drives/{self.mount}/{page}", **query)

    def file(self, path: str, /, **query: object) -> str:
        return self.page(f"files/{path}", **query)

    def line(self, path: str, line: int) -> str:
        return f"{self.file(path, line=line)}#L{line}"
