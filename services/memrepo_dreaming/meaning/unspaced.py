"""What is used and what was moved away from, said in Chinese, Japanese or Korean, as the English for it.

Only a whole sentence of a known form is read, and only with names in Latin letters, whose ends are plain.
"""

import re

_NAME = r"[A-Za-z][\w.+#-]*(?: [\w.+#-]+){0,2}"
_OLD, _NEW = rf" ?(?P<old>(?a:{_NAME})) ?", rf" ?(?P<new>(?a:{_NAME})) ?"
_WHO = "(?:我们|我們|我|用户|用戶|私たちは|私は|ユーザーは|저는 |나는 |우리는 |사용자는 )?"
_YONG = "(?:使用|用)"
_MOVE = "(?:迁移|遷移|切换|切換|换|換|转|轉|改)"
_TSUKAU = "(?:使用(?:する|します|中|してい(?:る|ます))?|使う|使います|使ってい?(?:る|ます))"
_FORMS = [
    (re.compile(rf"{_WHO}(?:{form})[。.!！]?"), english)
    for form, english in (
        (f"{_YONG}{_NEW}", "Uses {new}"),
        (f"{_YONG}{_NEW}(?:作为|作為)(?:包|套件)管理(?:器|工具)", "Uses {new} as the package manager"),
        (f"(?:已经?|已經)[从從]{_OLD}{_MOVE}(?:到|至|成|为|為)了?{_NEW}了?", "Moved from {old} to {new}"),
        (f"[从從]{_OLD}{_MOVE}(?:到|至|成|为|為)(?=.*了)了?{_NEW}了?", "Moved from {old} to {new}"),
        (f"(?:现在|現在)改?{_YONG}{_NEW}[，,] ?不再{_YONG}{_OLD}了?", "Moved from {old} to {new}"),
        (f"(?:已经?|已經)?不再{_YONG}{_OLD}了?", "No longer uses {old}"),
        (f"{_YONG}{_NEW}[，,]? ?而?不(?:是|用){_OLD}", "Uses {new} instead of {old}"),
        (f"{_NEW}を{_TSUKAU}", "Uses {new}"),
        (
            f"{_OLD}から{_NEW}[にへ](?:移行(?:した|しました|済み)|(?:乗り換え|切り替え)(?:た|ました|済み))",
            "Moved from {old} to {new}",
        ),
        (
            f"(?=.*もう)(?:もう)?{_OLD}[はを](?:もう)?使(?:わない|いません|ってい(?:ない|ません))",
            "No longer uses {old}",
        ),
        (f"{_OLD}(?:ではなく|の代わりに)、?{_NEW}を{_TSUKAU}", "Uses {new} instead of {old}"),
        (f"{_NEW}[을를]? ?사용(?:함|한다|합니다|해요| 중)?", "Uses {new}"),
        (f"{_OLD}에서{_NEW}으?로 (?:전환|이전|변경)(?:함|했다|했습니다|했어요)", "Moved from {old} to {new}"),
    )
]


def as_english(text: str) -> str:
    """Any other text is left as it is."""
    for form, english in () if text.isascii() else _FORMS:
        if found := form.fullmatch(text.replace("`", "").strip()):
            return english.format_map(found.groupdict())
    return text
