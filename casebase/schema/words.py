"""The words of a text, in any script."""

import re
from functools import cache
from typing import Any

from casebase.schema.values import caseless

SENTENCE_WORDS = 5  # at this many words on average, texts are sentences
_ASCII_WORD = re.compile(r"\w+", re.ASCII)
_PUNCTUATION = re.compile(r"[\s!?;'\"\u2018’“”。、¿¡]|[.,:](?!\d)")
# These put no spaces between words. Korean does, but joins its particles to them.
_UNSPACED = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar")


def words_of(text: str) -> list[str]:
    """The words of a ``text`` in order, in small letters.

    Where a script has no spaces, each two neighbouring characters count as a word. So does each Chinese character.

    >>> words_of("Can't log in!")
    ['can', 't', 'log', 'in']
    >>> words_of("VPN登录")
    ['vpn', '登录', '登', '录']
    """
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    runs, characters, ideographs = _patterns()
    words = []
    for unspaced, spaced in runs.findall(caseless(text)):
        if spaced:
            words.append(spaced)
            continue
        letters = characters.findall(unspaced)
        pairs = list(map(str.__add__, letters, letters[1:], strict=False))
        words += pairs + ideographs.findall(unspaced) if pairs else letters
    return words


def have_words(texts: list[str], least: int) -> bool:
    """Whether the ``texts`` have at ``least`` this many words on average."""
    if sum(len(text.split()) for text in texts) >= least * len(texts):
        return True
    # Where a script has no spaces, `words_of` gives about three pieces for each word.
    sample = texts[:100]
    pieces = sum(len(words_of(text)) for text in sample if not text.isascii())
    return pieces >= 3 * least * len(sample)


def grams_of(text: str, size: int) -> list[str]:
    """The runs of ``size`` characters in each word of a ``text``, with a space at either end of the word.

    >>> grams_of("a card", 3)
    [' a ', ' ca', 'car', 'ard', 'rd ']
    """
    padded = [f" {word} " for word in words_of(text)]
    return [word[start : start + size] for word in padded for start in range(max(len(word) - size, 0) + 1)]


def bare(text: str) -> str:
    """A ``text`` without its letter case, its spaces, and the punctuation that ends or parts its sentences.

    >>> bare("Help,  C# 1.5 fails!") == bare("help c# 1.5 fails") != bare("help c++ 15 fails")
    True
    """
    return _PUNCTUATION.sub("", caseless(text))


@cache
def _patterns() -> tuple[Any, Any, Any]:
    # Unlike re, it knows scripts, and keeps a vowel sign in its word.
    import regex

    scripts = "".join(rf"\p{{scx={script}}}" for script in _UNSPACED)
    # Some marks and modifiers are shared between scripts. They stay with the letters before them.
    first = rf"[[{scripts}]&&\w--\p{{M}}--\p{{scx=Latin}}]"
    runs = regex.compile(rf"({first}[{first}\p{{M}}]*)|([\w--\p{{M}}--{first}][\w--{first}]*)", regex.V1)
    return runs, regex.compile(r"\P{M}\p{M}*"), regex.compile(r"\p{Han}")
