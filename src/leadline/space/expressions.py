"""The language of constraints, from text to a tree. Nothing here or later runs the text as code.

test    = either;  either = both {"or" both};  both = negated {"and" negated};  negated = {"not"} compared
compared = sum {("<=" | ">=" | "==" | "!=" | "<" | ">") sum} | sum ["not"] "in" "[" atom {"," atom} "]"
sum     = product {("+" | "-") product};  product = signed {("*" | "/") signed};  signed = {"-"} power
power   = atom [("**" | "^") signed]
atom    = number | 'text' | True | False | None | name | `any name` | function "(" sum {"," sum} ")" | "(" test ")"
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

from leadline.errors import InvalidValue, near_match

MAX_LENGTH = 50_000  # a mixture of 1,000 long names fits
MAX_NESTING = 30
COMPARISONS = ("<=", ">=", "==", "!=", "<", ">")
FUNCTIONS = ("abs", "sqrt", "exp", "log", "log10", "log2", "min", "max")
_CONSTANTS = {"True": True, "true": True, "False": False, "false": False, "None": None}
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "^": "**"}
_TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?) | (?P<word>[^\W\d][\w.]*) | `(?P<name>[^`]+)`
    | (?P<text>'[^']*'|"[^"]*") | (?P<sign>[<>=!]=|\*\*|\S))""",
    re.VERBOSE,
)


class Node(NamedTuple):
    """`kind` is "name", "constant", an operator or a function. Sums and products are flat, however long."""

    kind: str
    children: tuple["Node", ...] = ()
    value: Any = None

    def names(self) -> Iterator[str]:
        if self.kind == "name":
            yield self.value
        for child in self.children:
            yield from child.names()


def parse(text: str) -> Node:
    if len(text) > MAX_LENGTH:
        raise InvalidValue(f"A constraint has {len(text):,} characters; the limit is {MAX_LENGTH:,}. Split it.")
    parser = _Parser(text)
    tree = parser.test()
    if parser.tokens:
        parser.refuse("an operator")
    return tree


def shorten(text: str) -> str:
    return repr(text if len(text) <= 200 else text[:200] + "...")


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.depth = text, 0
        found = [(str(match.lastgroup), match[str(match.lastgroup)]) for match in _TOKEN.finditer(text.rstrip())]
        self.tokens = [(kind, _SPELLINGS.get(word, word)) for kind, word in reversed(found)]

    def refuse(self, expected: str) -> NoReturn:
        found = self.tokens[-1][1] if self.tokens else None
        hint = " Write == for an equality." if found == "=" else " A name with spaces or signs goes in backticks."
        where = "it ends" if found is None else f"has {found!r}"
        raise InvalidValue(f"The constraint {shorten(self.text)} {where} where {expected} should be.{hint}")

    def take(self, *words: str) -> str | None:
        if self.tokens and self.tokens[-1][0] in ("sign", "word") and self.tokens[-1][1] in words:
            return self.tokens.pop()[1]
        return None

    def expect(self, *words: str) -> str:
        return self.take(*words) or self.refuse(repr(words[0]))

    def nested(self, rule: Callable[[], Node]) -> Node:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise InvalidValue(f"The constraint {shorten(self.text)} nests over {MAX_NESTING} deep. Simplify it.")
        node = rule()
        self.depth -= 1
        return node

    def series(self, rule: Callable[[], Node], operator: str, opposite: str = "", inverse: str = "") -> Node:
        parts = [rule()]
        while word := self.take(operator, opposite):
            parts.append(rule() if word == operator else Node(inverse, (rule(),)))
        return Node(operator, tuple(parts)) if len(parts) > 1 else parts[0]

    def listed(self, rule: Callable[[], Node], closer: str) -> tuple[Node, ...]:
        items = [self.nested(rule)]
        while self.take(","):
            items.append(self.nested(rule))
        self.expect(closer)
        return tuple(items)

    def test(self) -> Node:
        return self.series(lambda: self.series(self.negated, "and"), "or")

    def negated(self) -> Node:
        return Node("not", (self.nested(self.negated),)) if self.take("not") else self.compared()

    def compared(self) -> Node:
        left = self.sum()
        if word := self.take("in", "not"):
            if word == "not":
                self.expect("in")
            items = self.listed(self.signed, "]" if self.expect("[", "(") == "[" else ")")
            found = Node("or", tuple(Node("==", (left, item)) for item in items))
            return found if word == "in" else Node("not", (found,))
        links = []
        while operator := self.take(*COMPARISONS):
            links.append(Node(operator, (left, left := self.sum())))
        return Node("and", tuple(links)) if len(links) > 1 else links[0] if links else left

    def sum(self) -> Node:
        return self.series(lambda: self.series(self.signed, "*", "/", "reciprocal"), "+", "-", "negative")

    def signed(self) -> Node:
        if sign := self.take("-", "+"):
            operand = self.nested(self.signed)
            return Node("negative", (operand,)) if sign == "-" else operand
        base = self.atom()
        return Node("**", (base, self.nested(self.signed))) if self.take("**") else base

    def atom(self) -> Node:
        if self.take("("):
            inner = self.nested(self.test)
            self.expect(")")
            return inner
        if not self.tokens or self.tokens[-1][0] == "sign":
            self.refuse("a name or a number")
        kind, word = self.tokens.pop()
        if kind in ("number", "text"):
            return Node("constant", value=float(word) if kind == "number" else word[1:-1])
        if kind == "word" and word in _CONSTANTS:
            return Node("constant", value=_CONSTANTS[word])
        if kind == "word" and self.take("("):
            arguments = self.listed(self.sum, ")")
            if word not in FUNCTIONS or (len(arguments) > 1) != (word in ("min", "max")):
                raise InvalidValue(
                    f"The constraint {shorten(self.text)} cannot call {word!r} that way. It may call"
                    f" {', '.join(FUNCTIONS[:-2])} on one number, and min and max on several."
                    f"{'' if word in FUNCTIONS else near_match(word, FUNCTIONS)}"
                )
            return Node(word, arguments)
        return Node("name", value=word)
