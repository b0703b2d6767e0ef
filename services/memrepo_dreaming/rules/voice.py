"""A user's message without what somebody else wrote.

The author of a pasted page must not be able to write to memory, so in doubt text is left out.
"""

import re

from memrepo_dreaming.rules.sentences import LONGEST, masked
from memrepo_dreaming.rules.vocabulary import english, in_any_language

# Nobody types more than this in one message.
_MOST_TYPED = 12_000
# This line stands where a block was, so that "summarise this:" before a block does not claim what follows the block.
_GAP = "\n\x00\n"

_BLOCK = re.compile(
    r'(?P<inline>```[^`\n]{1,80}```)|(?P<fence>`{3,9}+|~{3,9}+|""").*?(?:(?P=fence)|\Z)|<!--.*?(?:-->|\Z)', re.DOTALL
)
_TAG = re.compile(r"<(?<!`<)(/?)([A-Za-z][\w:-]{0,60}+)(?:\s[^<>]{0,500}+)?(?<!/)>")
_FOREIGN_LINE = re.compile(
    r"""^(?:
        [ ]{0,3}>                                         # a block quote
      | (?:[ ]{4}|\t)(?![ \t]*+(?:[-*+]|\d+\.)[ ])        # indented code
      | \$[ ] | // | /\* | \|                             # a command, a comment or a table
      | \[?(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d              # a log
      | \[?(?:DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b
      | (?i:[\w.]{0,60}(?:error|exception|warning)|hint|fatal|remote|assistant|system|ai):
      | .{0,1000}?\[(?:source|added):                     # an entry of a note
    ).*""",
    re.MULTILINE | re.VERBOSE,
)
_DOCUMENT = re.compile(
    r"^(?:#{1,6} \S|(?:From|Subject|Betreff|Asunto|Objet): |Dear \w|On .{5,100} wrote:|diff --git |@@ |--- a/"
    r"|-+ ?(?:Forwarded|Original) [Mm]essage|---\r?\n\w+: )",
    re.MULTILINE,
)
_LONG_QUOTATION = re.compile(r'(?:^|(?<=: ))["“][^"“”\n]*+\n[^"“”]*+["”]', re.MULTILINE)
_CLAUSE = re.compile(r"(?>(?:[^\n.!?:：。]|[.!?:](?=[^\s\"]))+)[.!?:：。]?")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")


def is_injected(text: str) -> bool:
    """Return whether the whole message is certainly a harness's, such as a compaction summary or a skill's body."""
    return english().opening("injected", text.lstrip()[:LONGEST]) is not None


def own_words(text: str) -> str:
    """Return what the user typed, as verbatim spans of the message joined by newlines."""
    text = without_blocks(text)
    if document := _DOCUMENT.search(text):
        text = text[: document.start()]
    if len(text) > _MOST_TYPED:
        first, *others = text.strip().split("\n")
        text = "\n".join(line for line in (first, *others[-1:]) if len(line) <= LONGEST)
    text = _without_pastes(_LONG_QUOTATION.sub(_GAP, text))
    return "\n".join(span.strip() for span in text.split("\x00") if span.strip())


def without_blocks(text: str) -> str:
    """Return the message without what its markup alone shows to be code, a quotation or a harness's."""
    text = _without_elements(_BLOCK.sub(lambda block: block["inline"] or _GAP, text))
    return "" if is_injected(text.lstrip("\x00\n\r ")) else _FOREIGN_LINE.sub("\x00", text)


def _without_elements(text: str) -> str:
    """Cut out a harness's elements, and any other that opens a line. `List<String>` is a word and stays."""
    last_closed = {tag[2]: tag.start() for tag in _TAG.finditer(text) if tag[1]}
    kept: list[str] = []
    start, inside, depth = 0, "", 0
    for tag in _TAG.finditer(text):
        closes, name = tag.groups()
        opens_block = text[tag.start() - 1 : tag.start()] in "\n>" and last_closed.get(name, 0) > tag.start()
        if depth:
            depth += (-1 if closes else 1) if name == inside else 0
            start = tag.end()
        elif english().has("user_tag", name):
            kept.append(text[start : tag.start()])
            start = tag.end()
        elif not closes and (opens_block or english().has("harness_tag", name)):
            kept.append(text[start : tag.start()])
            inside, depth = name, 1
    return _GAP.join(kept if depth else [*kept, text[start:]])


def _without_pastes(text: str) -> str:
    """Cut out what a clause introduces: a document up to the end of the message, speech to the end of its paragraph."""
    kept: list[str] = []
    start = 0
    for clause in _CLAUSE.finditer(masked(text)):
        words, rest = clause[0].strip()[-LONGEST:], text[clause.end() :].lstrip()
        if clause.start() < start or rest.startswith("\x00") or not rest:
            continue
        has_colon = words.endswith((":", "："))
        if has_colon and english().opening("remember_cue", english().after("filler", words)):
            continue
        if english().find("hands_over", words) or (has_colon and in_any_language("before_document", words)):
            return _GAP.join([*kept, text[start : clause.end()]])
        if has_colon and in_any_language("speech", words):
            kept.append(text[start : clause.end()])
            blank = _BLANK_LINE.search(text, len(text) - len(rest))
            start = blank.end() if blank else len(text)
    return _GAP.join([*kept, text[start:]])
