"""Rows on standard input. JSON lines are passed on as they arrive, so a service gets each answer."""

import codecs
import json
import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from reliab_cli.datasets import limits
from reliab_cli.datasets.files import shown
from reliab_cli.utils.errors import InputError

NAME = "standard input"
_CHUNK = 1 << 20


class InputLine(NamedTuple):
    """A line's number with its object, or else with what is wrong with it."""

    number: int
    record: dict[str, Any]
    fault: str | None = None


def arriving() -> tuple[bytes, Iterator[bytes]]:
    """Wait for the input to start. Return its first character, and all its bytes in pieces as they arrive."""
    pieces, start = iter(lambda: sys.stdin.buffer.read1(_CHUNK), b""), b""  # type: ignore[union-attr]
    for piece in pieces:
        start += piece
        if first := start.lstrip(codecs.BOM_UTF8 + b" \t\r\n")[:1]:
            return first, chain([start.removeprefix(codecs.BOM_UTF8)], pieces)
    return b"", iter([])


def json_batches(pieces: Iterator[bytes], encoding: str | None) -> Iterator[list[InputLine]]:
    """Yield the whole lines that have arrived, without waiting for more. Blank lines are skipped."""
    rest, n_lines = bytearray(), 0
    for piece in chain(pieces, [b"\n"]):
        rest += piece
        limits.BYTES.check(len(rest), NAME)
        if b"\n" in piece:
            *lines, rest = rest.split(b"\n")
            numbered = enumerate(lines, n_lines + 1)
            yield [_parse(number, line, encoding or "utf-8") for number, line in numbered if line.strip()]
            n_lines += len(lines)


def _parse(number: int, line: bytearray, encoding: str) -> InputLine:
    try:
        text = line.decode(encoding).strip()
        if isinstance(record := json.loads(text), dict) and record:
            return InputLine(number, record)
        fault = 'a row must be an object with its columns, as in {"text": "..."}.'
    except UnicodeError:
        fault = f"it is not {encoding} text. Name its encoding with --encoding."
    except LookupError as error:
        raise InputError(f"--encoding {encoding!r} is not a text encoding. Try utf-8 or cp1252.") from error
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is too deep, or a number too long")
        fault = f"{shown(text)} is not JSON ({cause}). Write one whole object a line."
    return InputLine(number, {}, f"{NAME}, line {number}: {fault}")
