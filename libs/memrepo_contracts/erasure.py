"""The target of an erasure, what each service finds of it, and the answer that the caller gets."""

from pydantic import BaseModel, Field


class CitedMessage(BaseModel):
    """A message that a dream learned an entry from."""

    session: str
    message: int
    also_taught: list[str] = Field([], description="The other entries that were learned from the same message.")


class ErasedSentence(BaseModel):
    """A part of a transcript that goes: a sentence if an entry is erased, and otherwise a line."""

    session: str
    message: int = Field(description="Counts the session's messages from 0.")
    role: str = Field(description="`user`, `assistant`, `tool`, `system` or `other`.")
    text: str


class Lineage(BaseModel):
    """All that an entry has been, and what is needed to tell quotations of it from those of other entries."""

    keys: list[str] = Field([], description="The keys of its wordings.")
    wordings: list[str] = []
    paths: list[str] = Field([], description="The notes in which it has stood.")
    details: list[str] = Field([], description="Its nested and wrapped lines.")
    teachers: dict[str, list[str]] = Field({}, description="The wordings that each session or source link taught.")
    saved_at: dict[str, dict[str, float]] = Field({}, description="When each session's agent saved each wording.")
    also_taught: dict[str, list[str]] = Field({}, description="The other entries that have each of those links.")
    twins: list[str] = Field([], description="The ids of other entries that have one of its wordings, and stay.")
    others: list[str] = Field([], description="The texts of the other entries that share a word with it.")


class Target(BaseModel):
    """What to erase. The caller names a text, a path, an entry or all, and the rest is found from that."""

    text: str | None = None
    ignore_case: bool = False
    path: str | None = Field(None, description="A file or a folder.")
    entry: str | None = None
    all: bool = False
    names: list[str] = Field([], description="With a path: every name that its files have had.")
    quotes: list[str] = Field([], description="Lines of a path's files, or the sentences that taught an entry.")
    lineage: Lineage | None = None
    in_other_projects: list[str] = Field([], description="With a project's entry: the sessions of other projects.")
    citations: list[CitedMessage] = []
    sentences: list[ErasedSentence] = Field([], description="With an entry: what goes where it was taught.")

    @property
    def texts(self) -> list[str]:
        return [*filter(None, [self.text]), *self.quotes]


class ErasedPart(BaseModel):
    """Some of the lines that go. They may be all that a drive ever held, so the stores are swept a part at a time."""

    lines: list[str] = Field([], description="As plain text. No line is in two parts.")
    keys: list[str] = Field([], description="The keys of the entries that go with them.")


class Found(BaseModel):
    """What a drive holds of a target. The gateway adds the `lines` and the `keys` of the part that is at hand."""

    commits: int
    files: int
    lines: list[str] = []
    paths: list[str] = Field(description="The paths that go: all names of a file, or those that hold the text.")
    blobs: list[str] = Field([], description="With a path: git's ids of the versions of its files.")
    keys: list[str] = Field([], description="The keys of the entries that go.")
    quoted: list[str] = Field([], description="With a path: those of its lines that commits quote.")
    copied_in: list[str] = Field([], description="With an entry: the files that lose a copy of it.")
    lineage: Lineage | None = None


class Compared(BaseModel):
    """For each entry, its cosine with each sentence, or null where the search model cannot read one of the two."""

    cosines: list[list[float | None]]


class Rewritten(BaseModel):
    """The drive's new tip, after its history was rewritten."""

    revision: str
    dreams: dict[int, str] = Field(description="The revisions that dreams made, by serial.")


class Count(BaseModel):
    count: int


class FoundInDreams(BaseModel):
    """What a drive's dreams hold of a target."""

    dreams: list[str] = Field([], description="The dreams whose reports hold it.")
    held: list[str] = Field([], description="The dreams that await review, and that the erasure discards.")
    citations: list[CitedMessage] = []


class Erased(BaseModel):
    """What an erasure removed, or with `dry_run` what it would remove. The counts are complete; a list may be cut."""

    dry_run: bool
    lines: int = Field(description="Different lines of notes, in any revision.")
    files: int
    commits: int = Field(description="Commits whose message or change held the target.")
    messages: int = Field(description="Messages in transcripts.")
    dreams: int
    note_lines: list[str] = Field([], description="The lines of notes, without bullets and stamps. Empty for `all`.")
    paths: list[str] = Field([], description="The files that go whole, or that are renamed since their names match.")
    copied_in: list[str] = Field([], description="With an entry: the files that lose a copy of its words, and stay.")
    sentences: list[ErasedSentence] = Field([], description="What goes from transcripts. Empty for `all`.")
    discarded_dreams: list[str] = Field([], description="The ids of dreams that awaited review, and are discarded.")
    truncated: bool = Field(False, description="A list was cut at 1,000 items, or a text at 2,000 characters.")
