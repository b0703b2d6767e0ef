"""A user's message without what is not their own voice.

Whoever wrote a pasted page must not be able to write to memory, so in doubt text is left out.
What comes back is at most `MOST_TYPED` characters, which bounds the work of everything that reads it.
"""

import re

from memrepo_dreaming.lessons.patterns import END, START, line_of, one_of, pattern
from memrepo_dreaming.lessons.sentences import cleaned

MOST_TYPED = 12_000
# Stands where a block was, until the end. Cleaning has removed any that the user sent.
_CUT = "\x00"

# Stands where someone else's words were cut out of a sentence.
LEFT_OUT = "[…]"

_INLINE_FENCE = re.compile(r"(?<=\w )```([^`\n]{1,60})```")
_FENCE = re.compile(r'(`{3,}+|~{3,}+).*?(?:\1|\Z)|""".*?"""|<!--.*?(?:-->|\Z)', re.DOTALL)
_TAG = re.compile(r"<(?<!`<)(/?)([A-Za-z][\w:-]{0,60}+)(?:\s[^<>]{0,500}+)?(?<!/)>")
_WRAPPER = pattern(r"system|reminder|memor|document|tool|.result|attach|instruction|paste")
# Some platforms put what the user typed into one of these.
_OWN_TAGS = frozenset({"user", "user_query", "user_message", "user_input", "user-message", "b", "i", "em", "strong"})
_MEMORY = pattern(r"^#{1,3} (?:\w+ )?Memory\b.*+(?>(?:\n++(?:[-*+#]|\d+\.|[ \t]).*+|\n\S.*+)*)")
_LEVEL = "(?-i:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)"
_FOREIGN_LINE = line_of(
    r" {0,3}>.*",
    r".*\[(?:source|added):.*",
    r"(?: {4}|\t)(?![ \t]*+(?:[-*+]|\d+\.) ).*",
    r"(?:\$ |#|//|/\*|\|).*",
    r"\[?(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d.*",
    rf"(?:\w+ )?\[?{_LEVEL}\b.*",
    r"(?:[\w.]{0,60}(?:error|exception|warning)|hint|fatal|remote|assistant|system|ai|bot):.*",
    r"(?:Traceback \(most|diff --git|@@ |--- a/|\+\+\+ ).*+(?>(?:\n.++)*)",
)
_LETTER = line_of(
    r"(?:From|To|Subject|Sent|Von|Betreff|De|Asunto|Objet): .*+\n(?:From|To|Cc|Subject|Sent|Date|An|Para|À):",
    r"Subject: ",
    r"-*+ ?(?:Begin )?(?:Forwarded|Original) message",
    r"On .{5,100} wrote:$",
    r"(?:Dear (?-i:[A-Z])[\w .]{1,30}|(?:Hi|Hello|Hey) (?:all|team|everyone|folks)),$",
)

_REWORKS = one_of("""
    summari[sz]e translate rewrite rephrase reword paraphrase proofread polish shorten tl;?dr draft compose
    resume resuma résume[rz]? riassumi traduce traduzca traduza? traduis traduire traduisez traduci übersetzen? fasse?
    reescribe reescreva réécris corrige corrija korrigiere vertaal vat przetłumacz streść podsumuj переведи(?:те)?
    перескажи перепиши переклади підсумуй ترجم لخص terjemahkan ringkas(?:kan)? rangkum dịch tóm_tắt
""")
_REWORKS_LAST = one_of("翻译 翻譯 总结 總結 改写 改寫 润色 翻訳 要約 訳して 번역 요약 çevir özetle अनुवाद सारांश")
_HANDLES = one_of("""
    read review check edit fix correct improve explain analy[sz]e classify reply_to respond_to answer look_at write
    format extract convert make turn what_does what_do_you_(?:think|make) thoughts_on is send post
""")
_DOCUMENT = one_of("""
    e-?mail mail message text letter article page post document docs? readme transcript thread comment review essay
    paragraph passage sentence draft notes? prompt ticket issue story poem speech chat conversation excerpt memo file
    tweet guide policy contract
""")
_OUTPUT = one_of("errors? logs? output traceback trace diff code snippet config")
_ASKING = r"(?:^|(?<=[.!?,] ))[¿ ]?(?:(?:please|pls|now|ok|also|and|bitte|por favor|(?:can|could|would) you),? ){0,3}"
_SHOWING = (
    r"(?:here(?:'?s| is| are)|below is|this is|i (?:got|received|found|pasted|copied)|pasting|copied from|from(?! now))"
)
_OPENS = r"[^\n:：]{0,80}?(?:[:：](?!//)|\n)"
_HANDED_OVER = pattern(
    rf"{_ASKING}{_REWORKS}{END}(?:{_OPENS}| (?:this|the following)\b[^\n.?]{{0,40}}[.?])",
    rf"{_ASKING}{_HANDLES} (?:[\w']+ ){{0,3}}(?:this|these|the following|{_DOCUMENT})\b[^\n:]{{0,80}}:(?!//)",
    rf"{_ASKING}{_HANDLES} (?:[\w']+ ){{0,3}}(?:the following|this(?: (?!file){_DOCUMENT}\b.{{0,60}})?)[.?]?\n",
    rf"{_ASKING}{_SHOWING} (?:[\w']+ ){{0,4}}{_DOCUMENT}\b{_OPENS}",
    rf"{_REWORKS_LAST}[^\n:：]{{0,30}}[:：]",
    rf"^(?!note){_DOCUMENT}:",
)
_OUTPUT_SHOWN = pattern(rf"(\b{_OUTPUT}:)\n[ \n]*+(?>(?:[^\n{_CUT}]++\n?)*)")
_SAYS = one_of("""
    says said writes wrote reads states stated saying told_(?:me|us) tells_(?:me|us) replied dice dijo diz disse dit
    sagte? schreibt schrieb steht zegt mówi pisze говорит сказала? написано пишет каже يقول قال berkata nói 说 說 写着
""")
_LONG_QUOTE = r"""(?=.(?:[^\s"']+ ){3})(?:"[^"]{1,2000}"|'.{1,2000}?'(?!\w))|[«「][^»」]{1,2000}[»」]"""
_REPORTED = pattern(
    rf"{START}(?<!\bI )(?<!\bI just )(?<!\bI already )(?<!我)(?P<says>{_SAYS}){END}"
    rf"(?:[,:：]? ?(?:{_LONG_QUOTE})|[:：]\s*+.*+(?>(?:\n.++)*)|,? (?:to |that )?(?:remember|from now on|forget)\b.*)"
)
_VOUCHES = pattern(r"\A(?:please )?remember that [\w ]+\Z")
_QUOTED_LINES = pattern(r'^"[^"]{20,4000}+"$')
_EMPTY_RUN = re.compile(rf"[\s{_CUT}]{{8,}}")
_BLANK_LINES = re.compile(r"\n{3,}")


def own_words(text: str) -> str:
    text = _INLINE_FENCE.sub(r"`\1`", _BLANK_LINES.sub("\n\n", cleaned(text)))
    text = _without_wrappers(_FENCE.sub(_CUT, text))
    text = _FOREIGN_LINE.sub(_CUT, _MEMORY.sub(_CUT, text))
    if letter := _LETTER.search(text):
        text = text[: letter.start()]
    text = _QUOTED_LINES.sub(_CUT, _typed(text))
    text = _REPORTED.sub(_without_report, _OUTPUT_SHOWN.sub(rf"\1{_CUT}", _before_handing_over(text)))
    return _BLANK_LINES.sub("\n\n", text.replace(_CUT, "\n\n")).strip()[:MOST_TYPED]


def _without_wrappers(text: str) -> str:
    """A tag that is never closed is a word, as in `List<String>`, unless it is named like a wrapper."""
    last_close = {tag[2]: tag.start() for tag in _TAG.finditer(text) if tag[1]}
    kept: list[str] = []
    start, inside, depth = 0, "", 0
    for tag in _TAG.finditer(text):
        closes, name = tag.groups()
        if inside:
            if name == inside:
                depth += -1 if closes else 1
                if not depth:
                    start, inside = tag.end(), ""
        elif name in _OWN_TAGS:
            kept.append(text[start : tag.start()])
            start = tag.end()
        elif not closes and (last_close.get(name, -1) > tag.start() or _WRAPPER.search(name)):
            kept += [text[start : tag.start()], _CUT]
            inside, depth = name, 1
    return "".join(kept) + ("" if inside else text[start:])


def _without_report(report: re.Match[str]) -> str:
    """In "remember that Kim said: …" the user vouches for the words."""
    before = report.string[max(0, report.start() - 60) : report.start()]
    return report[0] if _VOUCHES.search(before) and "\n" not in report[0] else f"{report['says']} {LEFT_OUT}"


def _typed(text: str) -> str:
    """Nobody types this much: it is a paste, with the user's own lines at most before and after it."""
    if len(text) <= MOST_TYPED:
        return text
    text = _EMPTY_RUN.sub(lambda run: _CUT if _CUT in run[0] else "\n" if "\n" in run[0] else " ", text)
    if len(text) <= MOST_TYPED:
        return text
    part = MOST_TYPED // 6
    head, tail = text[:part], text[-part:]
    whole_head = head[: max(head.rfind("\n"), head.rfind(". ")) + 1]
    whole_tail = re.split(r"\n|\. ", tail, maxsplit=1)[1:]
    return _CUT.join([whole_head, *whole_tail])


def _before_handing_over(text: str) -> str:
    """Nothing marks the end of a text that was pasted bare, so it is taken to run to the end of the message."""
    for opening in _HANDED_OVER.finditer(text):
        if not text[opening.end() :].lstrip().startswith(_CUT):
            return text[: opening.end()]
    return text
