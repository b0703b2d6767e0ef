"""Tells payment card numbers from ids, timestamps and tables of numbers.

A card number has an issuer's prefix and length, and passes the Luhn check. So do about two in a hundred random numbers
of sixteen digits, so the words around it count too: the nearest one that names a card or an id decides. With neither,
it must stand in prose, and not among other data.
"""

import re
from collections.abc import Iterator
from itertools import islice

_NEAR = 48
# The rest of a longer run is a table.
_MAX_GROUPS = 32
_DIGITS = re.compile(r"\d+")
# The sizes of the groups in which numbers are printed, the longest first.
_GROUPINGS = ([4, 4, 4, 4, 3], [4, 4, 4, 4], [4, 6, 5], [4, 6, 4], [4, 4, 4, 3], [4, 4, 4, 2], [4, 4, 4, 1])
# Visa, Mastercard, Mir, American Express, Discover, UnionPay and JCB, in their usual lengths.
_COMMON = re.compile(
    r"(?=\d{16}$)(?:4|5[1-5]|220[0-4]|222[1-9]|22[3-9]|2[3-6]|27[01]|2720|6011|64[4-9]|6[25]|352[89]|35[3-8])"
    r"|(?=\d{15}$)3[47]"
)
# Other lengths, and Diners, Maestro, RuPay, Elo, Verve and Troy.
_RARE = re.compile(r"(?=\d{13}$)4|(?=\d{14}$)3[0689]|(?=\d{16}$)(?:3[0689]|5|6|8[12]|9792)|(?=\d{19}$)[3-6]")
_CARD_WORD = (
    r"(?:credit|debit|master|bank)?cards?(?:number|num|no)?|visa|amex|american express|discover|diners|jcb|unionpay"
    r"|maestro|rupay|ccn?(?:num|number)?|pan|cv[vc]2?|credit|debit|pay|paid|charge"
    r"|\w{0,10}karten?(?:nummer)?|carte|tarjeta|cart[aã]o|\w{0,10}kaart\w{0,6}|kart[ayıu]?|carta|карт\w{1,2}"
)
_ID_WORD = (
    r"u?u?ids?|guid|order|invoice|ticket|tracking|shipment|serial|imei|iccid|isbn|ean|gtin|sku|ref|reference"
    r"|transaction|txn|trace|span|request|job|run|build|seed|nonce|hash|checksum|offset|inode|size|bytes|count"
    r"|timestamp|time|ts|epoch|version|ports?|iban|phone|snowflake|cursor|sequence|seq"
    r"|customer|user|account|tenant|workspace|project|task|session|event|message|channel|row|record|item|object"
)
_WORD = re.compile(
    rf"(?<![a-zа-я])(?:(?P<card>{_CARD_WORD})|{_ID_WORD})(?![a-zа-я])|(?P<unspaced>卡|カード|카드|كارت|بطاقة|कार्ड)"
)
_LABEL_END = re.compile(r"(?:[\W_]|number|no|nr|code|is|was|of)*")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_DETAILS = re.compile(r"""(?i)[\s"',;|(-]*+(?:exp|cv[vc]|valid|(?:0[1-9]|1[0-2]) ?/ ?(?:20)?\d\d(?![\d/]))""")
_CALLED_A_CARD = re.compile(rf"(?i) (?:is|as) (?:\w+ ){{0,3}}(?:{_CARD_WORD})\b")
_JOINED_BEFORE = re.compile(r"(?:(?<!\\)[A-Za-z]|_|\d\.|[0-9a-fA-F]{4}-)$")
_JOINED_AFTER = re.compile(r"[A-Za-z_]|\.\d|-[0-9a-fA-F]{4}")
# A bullet, bold text and a comma after a word are no signs of data.
_PROSE = re.compile(r"(?m)^ *[-*+] |\*\*|(?<=[a-z]), ")
_DATA_BEFORE = re.compile(r"""(?:[/#@$+*^<>~-]|\w[.(\[]|(?:[=,\[{|]|["']:|[*+/%<>-] )\s*["']?|\d{4}\W{1,3})$""")
_DATA_AFTER = re.compile(r"""/|\.[a-z]|["']?\s*[\]}|=*]|\W{1,3}\d{4}""")


def card_numbers(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each card number in a run of digits and single separators."""
    groups = [group.span() for group in islice(_DIGITS.finditer(text, start, end), _MAX_GROUPS)]
    sizes = [last - first for first, last in groups]
    taken = 0
    for index, (first, _) in enumerate(groups):
        for grouping in _GROUPINGS if sizes[index] == 4 else ([sizes[index]],):
            if first >= taken and sizes[index : index + len(grouping)] == grouping:
                last = groups[index + len(grouping) - 1][1]
                if 13 <= sum(grouping) <= 19 and _is_card(text, first, last):
                    taken = last
                    yield first, last


def _is_card(text: str, start: int, end: int) -> bool:
    digits = [int(character) for character in text[start:end] if character.isdecimal()]
    number = "".join(map(str, digits))
    is_common = bool(_COMMON.match(number))
    if not (is_common or _RARE.match(number)) or not _passes_luhn(digits):
        return False
    before, after = text[max(start - _NEAR, 0) : start], text[end : end + _NEAR]
    if _JOINED_BEFORE.search(before) or _JOINED_AFTER.match(after):
        return False
    if _DETAILS.match(after) or _CALLED_A_CARD.match(after):
        return True
    if words := list(_WORD.finditer(_CAMEL_CASE.sub(" ", before).lower())):
        if words[-1].lastgroup:
            return True
        # A word for an id speaks only for the number right after it.
        if _LABEL_END.fullmatch(words[-1].string, words[-1].end()):
            return False
    if end - start > len(digits):
        return is_common and not (re.search(r"\d{4}\W$", before) or re.match(r"\W\d{4}", after))
    is_data = _DATA_BEFORE.search(_PROSE.sub(" ", before)) or _DATA_AFTER.match(_PROSE.sub(" ", after))
    return is_common and not is_data


def _passes_luhn(digits: list[int]) -> bool:
    return (sum(digits[-1::-2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])) % 10 == 0
