"""What the model is shown of a batch and of the drive, and the labels by which it names messages and entries.

A message is written as a JSON string, so that no text in it can pose as another message.
"""

import json
from collections.abc import Collection, Container, Iterator, Sequence

from memrepo_dreaming.llm.batches import Part
from memrepo_dreaming.plan import Cited, Item, Plan
from memrepo_dreaming.provider.tokens import estimate_tokens
from memrepo_notes.context import without_sources
from memrepo_notes.files import MEMORY, note_at
from memrepo_notes.markdown import Kind, plain

_PROSE_CHARS = 400
_NOTE_TOKENS = 25


class PromptView:
    def __init__(self, plan: Plan, parts: Sequence[Part]) -> None:
        self.plan, self.parts = plan, parts
        self.messages: dict[str, Cited] = {}
        self.entries: dict[str, Item] = {}
        self.notes: dict[str, str] = {}
        self.cut: set[str] = set()  # the notes of which only a part is shown
        self._labels: list[list[str]] = []
        for part in parts:
            labels = [f"m{len(self.messages) + at}" for at in range(1, len(part.messages) + 1)]
            self.messages |= {
                label: Cited(part.episode, said) for label, said in zip(labels, part.messages, strict=True)
            }
            self._labels.append(labels)

    def show_notes(self, paths: Sequence[str], room: int, found: Container[str] = ()) -> None:
        """Add these notes while there is room. A long one shows the entries whose keys are in `found`, and its end."""
        for path in paths:
            if path in self.notes or not note_at(self.plan.files, path):
                continue
            rows = list(self._rows(path))
            sizes = [estimate_tokens(text) + 2 for _, text, _ in rows]
            kept, left = set(range(len(rows))), room - _NOTE_TOKENS
            if sum(sizes) > left:
                # Half of what is left stays for the notes that follow.
                kept, left = set(), left // 2 - _NOTE_TOKENS
                first = [
                    at
                    for at, (item, _, is_heading) in enumerate(rows)
                    if is_heading or (item and item.entry.key in found)
                ]
                for at in (*first, *reversed(range(len(rows)))):
                    if at not in kept and sizes[at] <= left:
                        kept.add(at)
                        left -= sizes[at]
                if not any(not rows[at][2] for at in kept):
                    continue
                self.cut.add(path)
            room -= _NOTE_TOKENS + sum(sizes[at] for at in kept)
            lines = "".join(self._labelled(*rows[at][:2]) for at in sorted(kept))
            only = ' shown="in part"' if path in self.cut else ""
            self.notes[path] = f'<note path={quoted(path)} read_by="{self.readers(path)}"{only}>\n{lines}</note>\n'

    def readers(self, path: str) -> str:
        if path == MEMORY:
            return "every session, in all projects"
        if project := self.plan.project_of(path):
            return f"sessions in the project {quoted(project)[1:-1]} only"
        if any(part.episode.project and self.plan.scope(part.episode.project).is_foreign(path) for part in self.parts):
            return "another project than those of these sessions"
        return "any session whose task it bears on"

    def prompt(self, notes: Container[str] | None = None, messages: Collection[str] | None = None) -> str:
        """Return everything, or only the notes and messages that are named."""
        shown = [text for path, text in self.notes.items() if notes is None or path in notes]
        for part, labels in zip(self.parts, self._labels, strict=True):
            if own := [label for label in labels if messages is None or label in messages]:
                shown.append(self._session(part, own))
        return f"Today is {self.plan.inputs.today:%A, %Y-%m-%d}.\n\n" + "\n".join(shown)

    def around(self, cited: Collection[str], reach: int) -> set[str]:
        """Return the labels of these messages, of their neighbours, and of all that the user said in their parts."""
        wanted: set[str] = set()
        for labels in self._labels:
            places = [at for at, label in enumerate(labels) if label in cited]
            wanted.update(label for at in places for label in labels[max(at - reach, 0) : at + reach + 1])
            wanted.update(label for label in labels if places and self.messages[label].said.role == "user")
        return wanted

    def _session(self, part: Part, labels: list[str]) -> str:
        project = part.episode.project
        where = (
            f"project={quoted(project)} project_note={quoted(self.plan.scope(project).path or '')}"
            if project
            else 'project="none"'
        )
        lines, day = [], None
        for label in labels:
            said = self.messages[label].said
            if said.at.date() != day:
                day = said.at.date()
                lines.append(f"({day:%A, %Y-%m-%d})")
            lines.append(f"{label} {said.role}: {quoted(said.text)}")
        return "\n".join([f"<session {where}>", *lines, "</session>\n"])

    def _rows(self, path: str) -> Iterator[tuple[Item | None, str, bool]]:
        """Yield each block's entry if it is one, its text, and whether it is a heading."""
        note, items = note_at(self.plan.files, path), iter(self.plan.items(path))
        for section in note.sections if note else ():
            for block in filter(None, (section.heading, *section.body)):
                text = plain(without_sources(block.raw)).replace("</note>", "</ note>")
                if block.kind is Kind.ENTRY:
                    yield next(items), text, False
                else:
                    yield (
                        None,
                        text if len(text) <= _PROSE_CHARS else f"{text[:_PROSE_CHARS]}…\n",
                        block.kind is Kind.HEADING,
                    )

    def _labelled(self, item: Item | None, text: str) -> str:
        if item is None:
            return text
        label = f"e{len(self.entries) + 1}"
        self.entries[label] = item
        return f"{label} {text}"


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
