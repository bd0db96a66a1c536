"""The words of an ARFF line, as Weka splits and quotes them."""

import re
from itertools import islice

# In a word without quotes around it, \' is no quote. Its backslash stays, as in MULAN's label files.
_WORD = re.compile(
    r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[{}]|%.*|(?:[^\x00-\x20,{}%'"]++|(?<=\\)['"])++|['"]"""
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class Fault(Exception):
    """What is wrong with the line that is being read."""


def split_words(line: str, most: int) -> list[str]:
    """Split off up to `most` words, with their quotes. Braces are words; commas and comments are not."""
    words = [match[0] for match in islice(_WORD.finditer(line), most)]
    if words and words[-1].startswith("%"):
        words.pop()
    if "'" in words or '"' in words:
        raise Fault("a quote is never closed. Close it, or quote the whole value and put \\ before it.")
    return words


def unquote(word: str) -> str:
    if word[0] not in "'\"":
        return word
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), word[1:-1])


def quote(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\047").replace("\n", "\\n") + "'"
