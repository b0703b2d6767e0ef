"""Before Python 3.11.5, and so on Debian 12, `re` does not step back from the failed last round of `(?:X)++`.

`(?>(?:X)+)` means the same and is right everywhere. A possessive repeat of one character or class is right too.
"""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# After a group, or after a part that is filled in or joined on, which may be a group.
_POSSESSIVE_GROUP = re.compile(r"""(?:(?<!\\)[)}]|\+ r?f?b?["'])(?:[*+?]|\{+[\d,]+\}+)\+""")


@pytest.mark.parametrize("source", ["(?:ab?c)*+", "(a|b){2,}+", "{PART}++", "{PART}{{2,}}+", 'PART + r"?+"'])
def test_a_possessive_group_is_recognised(source):
    assert _POSSESSIVE_GROUP.search(source)


def test_no_pattern_repeats_a_group_possessively():
    sources = [*ROOT.glob("libs/**/*.py"), *ROOT.glob("services/**/*.py")]
    assert sources
    assert [
        f"{path.relative_to(ROOT)}: {line.strip()}"
        for path in sources
        for line in path.read_text(encoding="utf-8").splitlines()
        if _POSSESSIVE_GROUP.search(line)
    ] == []
