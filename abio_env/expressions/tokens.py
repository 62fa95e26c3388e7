"""A text of formulas as a stream of tokens, without its comments."""

import re
from typing import NamedTuple

MAX_CHARACTERS = 30_000  # of a theory
ARROW, BREAK, END = "->", "the end of the line", "the end"

_TOKEN = re.compile(
    r"""(?P<comment>(?:\#|//)[^\n]*|/\*.*?(?:\*/|\Z))
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<name>[^\W\d]\w*)
    |(?P<arrow><?(?:--?|==?)>)
    |(?P<sign>\*\*|:=|[<>=]=|\n|\S)""",
    re.VERBOSE | re.DOTALL,
)
_OPERATORS = ("+", "-", "*", "/", "^")


class TheoryError(ValueError):
    """A theory or a formula cannot be used. The message names the line and the cause."""


def error_at(line: int, cause: str) -> TheoryError:
    return TheoryError(f"line {line}: {cause}")


class Token(NamedTuple):
    kind: str  # number, name or sign
    text: str
    line: int

    def __str__(self) -> str:
        return self.text if self.text in (BREAK, END) else repr(self.text[:40])


class Tokens:
    """A cursor over a text's tokens. A line runs on while its formula is plainly unfinished."""

    def __init__(self, text: str) -> None:
        self._tokens: list[Token] = []
        self._place, line, depth = 0, 1, 0
        for match in _TOKEN.finditer(text):
            kind, word = str(match.lastgroup), match[0]
            if word.startswith("/*") and not word[2:].endswith("*/"):
                raise error_at(line, "'/*' starts a comment that never ends")
            depth += (word == "(") - (word == ")")
            if word == "\n" and depth <= 0 and self._last() not in (*_OPERATORS, "=", ":=", BREAK):
                self._tokens.append(Token("sign", BREAK, line))
            elif kind != "comment" and word != "\n":
                if word in _OPERATORS and self._tokens and self._last() == BREAK:
                    self._tokens.pop()
                word = ARROW if kind == "arrow" else "^" if word == "**" else word
                self._tokens.append(Token(kind, word, line))
            line += word.count("\n")
        self._end = Token("sign", END, line)

    def names(self) -> dict[str, int]:
        """Each name in the text, and the first line that has it."""
        return {token.text: token.line for token in reversed(self._tokens) if token.kind == "name"}

    def _last(self) -> str:
        return self._tokens[-1].text if self._tokens else BREAK

    def peek(self, ahead: int = 0) -> Token:
        place = self._place + ahead
        return self._tokens[place] if place < len(self._tokens) else self._end

    def take(self) -> Token:
        self._place += 1
        return self.peek(-1)

    def skip(self, *words: str) -> bool:
        """Take the next token if it is one of these."""
        found = self.peek().text in words
        self._place += found
        return found

    def expect(self, word: str) -> None:
        if not self.skip(word):
            raise self.error(f"expected {word!r}")

    def name(self) -> str:
        if self.peek().kind != "name":
            raise self.error("expected a name")
        return self.take().text

    def statement(self) -> list[str]:
        """The words ahead, up to the statement's end."""
        words: list[str] = []
        while (word := self.peek(len(words)).text) not in (";", BREAK, END):
            words.append(word)
        return words

    def error(self, cause: str) -> TheoryError:
        return error_at(self.peek().line, f"{cause}, but found {self.peek()}")
