"""The ways to split text into the words that rewards, ROUGE and edit distance compare.

Each rule looks at one character at a time. So the pieces of a text split just as the whole does,
and the device can find a sample's words from a table of its tokens.
"""

from typing import Literal

import regex

Words = Literal["spaces", "punctuation", "alphanumeric", "characters"]
Tokenize = Literal["13a", "none", "intl", "char", "zh"]  # sacrebleu's ways, for BLEU

# A lone surrogate, which no UTF-8 text can hold. A word with it in matches no reference.
UNKNOWN_LETTER = "\ud800"
UNKNOWN_TEXT = "\ufffd"  # where it must be text; the letters of `<unk>` could match a reference's

_MARK = regex.compile(r"(?!['\u2019-])[\p{P}\p{S}]")
_NOT_ALPHANUMERIC = regex.compile(r"[^\p{L}\p{M}\p{N}\p{Cs}]")


def mark_boundaries(text: str, words: Words) -> str:
    """The text with white space wherever one word ends or another begins."""
    match words:
        case "spaces":
            return text
        case "punctuation":
            return _MARK.sub(r" \g<0> ", text)
        case "alphanumeric":
            return _NOT_ALPHANUMERIC.sub(" ", text).casefold()
        case "characters":
            return "".join(f" {letter}" for letter in text)


def split_words(text: str, words: Words) -> list[str]:
    return mark_boundaries(text, words).split()
