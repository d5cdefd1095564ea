"""A model file as a stream of statements, and the words and numbers in them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..core import limits
from .files import Fault, quote

_TOKEN = re.compile(r'"[^"]+"|[^\s*]+|\*')
_MARK = re.compile(r'"[^"]+"|[:#]')
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")


class Statement(NamedTuple):
    """A line with colons, and the lines without any that follow it.

    ``T: a : s : 0.5 0.5`` has the keyword ``T``, the selectors ``a`` and ``s``, and one
    ``(line, text)`` pair of data. The keyword is as typed.
    """

    line: int
    keyword: str
    selectors: list[str]
    data: list[tuple[int, str]]

    def words(self) -> list[tuple[int, str]]:
        """Each word of the data, after its line."""
        return [(line, word) for line, text in self.data for word in tokens(text)]

    @property
    def is_one_line(self) -> bool:
        return len(self.data) == 1 and self.data[0][0] == self.line


def statements(lines: Iterable[str]) -> Iterator[Statement]:
    """Group lines into statements, dropping comments and blank lines."""
    current, most = None, limits.FILE_LABELS
    for number, line in enumerate(lines, start=1):
        *fields, last = _fields(line)
        if fields:
            if current:
                yield current
            current = Statement(number, fields[0].strip(), fields[1:], [])
        if last := last.strip():
            if current is None:
                found = "this is not UTF-8 text" if "\0" in line else f"found {quote(last)}"
                raise Fault(number, f"expected 'agents:' or a '#' comment, but {found}")
            if len(last) > most and len(last.split(maxsplit=most)) > most:
                raise Fault(number, f"the line is over the limit of {most:,} words")
            if len(current.data) == most:
                raise Fault(current.line, f"this runs on past the limit of {most:,} lines")
            current.data.append((number, last))
    if current:
        yield current


def _fields(line: str) -> list[str]:
    """Split at colons, up to any comment. Between quotes, ``:`` and ``#`` are part of a name."""
    quoted = "".join(line.split('"')[1::2]) if '"' in line else ""
    if ":" not in quoted and "#" not in quoted:
        return line.partition("#")[0].split(":")
    fields, start = [], 0
    for mark in _MARK.finditer(line + "#"):
        if mark[0] in (":", "#"):
            fields.append(line[start : mark.start()])
            start = mark.end()
        if mark[0] == "#":
            break
    return fields


def typed_tokens(text: str) -> list[str]:
    """Words with their quotes. As in MADP, a star needs no space around it: ``**`` is ``* *``."""
    return _TOKEN.findall(text) if '"' in text or "*" in text else text.split()


def unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 2 and word[0] == word[-1] == '"' else word


def tokens(text: str) -> list[str]:
    """Words without the quotes of the SDMS dialect."""
    return list(map(unquoted, typed_tokens(text))) if '"' in text else text.split()


def is_number(word: str) -> bool:
    return _NUMBER.fullmatch(word) is not None


def whole_number(word: str) -> int | None:
    """The count or index that `word` spells, if it is one."""
    return int(word) if word.isascii() and word.isdigit() and len(word) < 100 else None


def number(word: str, line: int) -> float:
    if not is_number(word):
        hint = ""
        if re.search(r"[0-9][,/%;]", word):
            hint = "; write decimals such as 0.25, with spaces between them"
        raise Fault(line, f"expected a number, but found {quote(word)}{hint}")
    value = float(word)
    if abs(value) > 1e100:
        raise Fault(line, f"the number {quote(word)} is too large: the limit is 1e100")
    return value


def probability(word: str, line: int) -> float:
    value = number(word, line)
    # Programs print certainty as 1.0000000000000002; the row's total is checked later.
    if not 0 <= value <= 1 + 1e-5:
        raise Fault(line, f"a probability must be between 0 and 1, but found {word}")
    return value
