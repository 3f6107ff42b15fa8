"""List filters: the regular-expression form (`eq`, `ne`) and the AIP-160 form."""

import operator
import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from .config import Json
from .errors import invalid

Test = Callable[[Json], bool]

QUOTED = r"\"(?:[^\"\\]|\\.)*\"|'[^']*'"
REGEX_TERM = re.compile(rf"\(\s*([-\w.]+)\s+(eq|ne)\s+({QUOTED}|(?:[^()]|\([^()]*\))+?)\s*\)\s*")
BARE_REGEX = re.compile(r"([-\w.]+)\s+(eq|ne)\s+(.+)")
TOKEN = re.compile(rf"\s*(?:([-\w.]+)\s*(!=|<=|>=|[=:<>])\s*({QUOTED}|[^\s()]+)|(\(|\)|AND\b|OR\b|NOT\b))\s*")
ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def pluck(value: Any, path: str) -> list[Any]:
    """Every value at a dotted path, looking through lists."""
    if isinstance(value, list):
        return [found for item in value for found in pluck(item, path)]
    if not path:
        return [] if value is None else [value]
    head, _, rest = path.partition(".")
    return pluck(value.get(head), rest) if isinstance(value, dict) else []


def term(field: str, sign: str, literal: str) -> Test:
    literal = literal[1:-1] if re.fullmatch(QUOTED, literal) else literal
    pattern = re.compile(literal if sign in ("eq", "ne") else "")

    def holds(text: str) -> bool:
        if sign in ("eq", "ne"):
            return bool(pattern.fullmatch(text))
        if sign in ORDER:
            numeric = text.isdigit() and literal.isdigit()
            return bool(ORDER[sign](int(text), int(literal)) if numeric else ORDER[sign](text, literal))
        return fnmatchcase(text, literal)

    def test(item: Json) -> bool:
        texts = [str(value).lower() if isinstance(value, bool) else str(value) for value in pluck(item, field)]
        return any(map(holds, texts)) != (sign in ("ne", "!="))

    return test


class Parser:
    """AIP-160, in which OR binds tighter than AND, and a space means AND."""

    def __init__(self, text: str) -> None:
        if TOKEN.sub("", text):
            raise ValueError("unknown syntax, or eq and ne mixed with other operators")
        self.tokens: list[Test | str] = [match[4] or term(*match.group(1, 2, 3)) for match in TOKEN.finditer(text)]
        self.tokens.append(")")

    def take(self, word: str) -> bool:
        return self.tokens[0] == word and bool(self.tokens.pop(0))

    def every(self) -> Test:
        tests = [self.some()]
        while not self.take(")"):
            self.take("AND")
            tests.append(self.some())
        return lambda item: all(test(item) for test in tests)

    def some(self) -> Test:
        tests = [self.one()]
        while self.take("OR"):
            tests.append(self.one())
        return lambda item: any(test(item) for test in tests)

    def one(self) -> Test:
        if self.take("NOT"):
            inner = self.one()
            return lambda item: not inner(item)
        if self.take("("):
            return self.every()
        if isinstance(token := self.tokens.pop(0), str):
            raise ValueError(f"unexpected {token}")
        return token


def parse(text: str) -> list[Test]:
    if bare := BARE_REGEX.fullmatch(text):
        return [term(*bare.groups())]
    if not REGEX_TERM.sub("", text):
        return [term(*match.groups()) for match in REGEX_TERM.finditer(text)]
    parser = Parser(text)
    test = parser.every()
    if parser.tokens:
        raise ValueError("unbalanced parentheses")
    return [test]


def select(text: str, items: Mapping[str, Json]) -> dict[str, Json]:
    try:
        tests = parse(text.strip())
    except (ValueError, IndexError, re.error) as error:
        raise invalid(f"Invalid value for field 'filter': '{text}'. Invalid list filter expression.") from error
    return {key: item for key, item in items.items() if all(test(item) for test in tests)}
