"""Text as the words that the sparse back ends match. A query is words too, and has no syntax."""

import re
import unicodedata

MOST_QUERY_TERMS = 64
# Scripts that put no spaces between words, and Korean, which glues its particles on.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af"
)
# `\w` lacks the vowel signs of Indic scripts, which would then break each word apart.
_WORD = rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)"
_ASCII_WORD = re.compile(r"[a-z0-9]+")
# Accents, Hebrew and Arabic vowel points, and what is never seen, such as a soft hyphen.
_OPTIONAL = "[\u0300-\u036f\u05b0-\u05bd\u064b-\u0652\xad\u200b-\u200d\u2060\ufe00-\ufe0f\ufeff]"
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CAMEL = re.compile(r"\b(?=\w{0,60}?(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}))\w+", re.ASCII)
_LANGUAGE = re.compile(r"\b(?:([cg])\+\+|([cf])#)(?![a-z])")

_STOP_WORDS = """
    a about above after again against all also am an and any are as at be because been before being
    below between both but by can could did do does doing down during each few for from further had
    has have having he her here hers herself him himself his how i if in into is it its itself just
    me more most my myself no nor not now of off on once only or other our ours out over own s same
    she should so some such t than that the their theirs them themselves then there these they this
    those through to too under until up very was we were what when where which while who whom why
    will with would you your yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def terms_of(text: str, *, is_query: bool = False) -> list[str]:
    """Without case and accents. `parseURL` is also `parse` and `url`; Chinese goes in pairs."""
    if not text.isascii():
        text = re.sub(_OPTIONAL, "", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", text)
    if not text.islower():
        text = _CAMEL.sub(lambda name: f"{name[0]} {_HUMP.sub(' ', name[0])}", text)
    text = text.casefold()
    if "++" in text or "#" in text:
        text = _LANGUAGE.sub(lambda name: f"{name[1]}pp " if name[1] else f"{name[2]}sharp ", text)
    if text.isascii():
        return _ASCII_WORD.findall(text)
    terms: list[str] = []
    for run, word in re.findall(_WORD, text.translate(_PLAIN)):
        if word:
            terms.append(word)
            continue
        terms += map(str.__add__, run, run[1:])
        # Many a word is one ideograph. One letter of an alphabet says nothing.
        terms += run if len(run) == 1 or not is_query else re.findall("[\u3400-\u9fff]", run)
    return terms


def query_terms(query: str) -> list[str]:
    """Each once. Stop words count only where there is nothing else, as in `to be or not to be`."""
    terms = list(dict.fromkeys(terms_of(query, is_query=True)))
    return ([term for term in terms if term not in STOP_WORDS] or terms)[:MOST_QUERY_TERMS]
