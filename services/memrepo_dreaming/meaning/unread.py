"""Short lines whose grammar the rules cannot read. One may be a command, so it is protected unless it plainly tells."""

import re

from memrepo_notes.stems import listed
from memrepo_notes.words import words

_MOST_WORDS = 8
_MOST_UNSPACED = 24
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH = listed("the is are was were has have had of and to for with at on from by that this it")
# Spelled as `words` gives them. None is an English word.
_FOREIGN = listed("""
    mich mir uns dich dir auf nicht nur ohne mit kurz knapp deutsch moi toi nous vous sois soyez avec sans bref
    francais conmigo espanol breve corto hablame tuteame comigo portugues seja dammi italiano parla rispondi mij
    kort geen niet antwoord spreek mnie mow pisz odpowiadaj polsku krotko bana beni cevap kisa yaz konus saya aku
    jawab jangan pakai gunakan singkat mig svara svar skriv svenska norsk dansk vastaa minua suomeksi lyhyesti
""")
_OPENS_A_STATEMENT = listed("der die das ein eine le la les el los las il het")
_TELLS = listed("""
    ist sind war waren hat hatte wurde est sont etait fue era tiene tenia foi heeft был была было были
""")
_TELLS_UNSPACED = re.compile(
    "(?<![没沒所只])有|(?<![不而总總还還])是|位于|曾|[了过過]|(?:です|ある|あります|た)。?$|[았었였했]|있"
)


def may_be_a_command(text: str) -> bool:
    if text.lstrip().startswith("#") or len(text) > 200:
        return False
    said = words(text)
    is_short = len(text) <= _MOST_UNSPACED if _UNSPACED.search(text) else len(text.split()) <= _MOST_WORDS
    if not said or not is_short or not _ENGLISH.isdisjoint(said):
        return False
    if said[0] in _OPENS_A_STATEMENT or not _TELLS.isdisjoint(said) or _TELLS_UNSPACED.search(text):
        return False
    # A name says nothing of the language around it.
    first, *rest = _WORD.findall(text) or [""]
    unnamed = [first, *(word for word in rest if not word.istitle())]
    return not _FOREIGN.isdisjoint(said) or not all(map(str.isascii, unnamed))
