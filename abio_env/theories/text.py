"""From a theory as people and models type it, to its tokens."""

import re

from abio_env.expressions.tokens import MAX_CHARACTERS, TheoryError, Tokens, error_at

_SPELLINGS = str.maketrans(
    {
        **dict.fromkeys(["\N{MINUS SIGN}", "\N{EN DASH}", "\N{BULLET}"], "-"),
        **dict.fromkeys(["\N{MULTIPLICATION SIGN}", "\N{MIDDLE DOT}", "\N{DOT OPERATOR}"], "*"),
        **dict.fromkeys(["\N{PRIME}", "\N{RIGHT SINGLE QUOTATION MARK}"], "'"),
        **dict.fromkeys(
            ["\N{RIGHTWARDS ARROW}", "\N{RIGHTWARDS HARPOON OVER LEFTWARDS HARPOON}"], "->"
        ),
        **dict.fromkeys(["\N{ZERO WIDTH NO-BREAK SPACE}", "\N{EMPTY SET}", "`"], " "),
        "[": "(",  # as in [m01], for a concentration
        "]": ")",
        "\N{SUPERSCRIPT TWO}": "^2",
        "\N{SUPERSCRIPT THREE}": "^3",
    }
)
# JSON that was escaped twice. The look-behind keeps a long run of backslashes quick.
_ESCAPED_BREAK = re.compile(r"(?<!\\)(?:\\+r)?\\+n")
_ESCAPED_TAB = re.compile(r"(?<!\\)\\+t")
_LATEX = re.compile(r"\\(?=(?:nu|neq?|nabla)\b)")
_FENCE = re.compile(r"```+(?:[ \t]*[A-Za-z]+[ \t]*$)?")
_NEW_VERSION = re.compile(
    r"```|^\s*(?:#|//|/\*).*\b(?:draft|final|version|revis|correct|updat|attempt|v\d)", re.I
)
# A dash before a statement is a bullet. Before anything else, it continues a formula.
_BULLET = re.compile(r"\s*[-*]\s(?=(?:(?!//|/\*)[^;#])*(?:[-=]>|(?<![<>=!])=(?!=)))")
_ITEM = re.compile(r"\s*(?:(\d{1,4})(?:\.(?![\d.]|[eE][-+]?\d)|[):])|\((\d{1,4})\))")
_STATEMENT = re.compile(r"[^;]*?(?:[-=]>|=)")
_EQUATION = re.compile(r"[-=]>|(?:'|/dt)\s*=")


def tokenize(text: str) -> tuple[Tokens, list[int], list[int]]:
    """The tokens, and the numbers of two kinds of line.

    On the first kind, a code fence or a comment may start another version. The second kind has an
    equation, even if only in a comment.
    """
    if len(text) > MAX_CHARACTERS:
        raise TheoryError(f"the theory is over the limit of {MAX_CHARACTERS:,} characters")
    if "\n" in text.strip():  # its line breaks came through, so \nu is a letter in a comment
        text = _LATEX.sub("\\\\ ", text)
    lines = _ESCAPED_TAB.sub(" ", _ESCAPED_BREAK.sub("\n", text)).splitlines()
    starts = [number for number, line in enumerate(lines, 1) if _NEW_VERSION.search(line)]
    lines = [_FENCE.sub("", line).translate(_SPELLINGS) for line in lines]
    lines = [line[bullet.end() :] if (bullet := _BULLET.match(line)) else line for line in lines]
    equations = [number for number, line in enumerate(lines, 1) if _EQUATION.search(line)]
    return Tokens("\n".join(_without_numbering(lines))), starts, equations


def _without_numbering(lines: list[str]) -> list[str]:
    """Antimony would read `2. A -> B` as two of A, so only numbers that count up make a list."""
    last, plain = 0, []
    for number, line in enumerate(lines, 1):
        code, comment = re.split(r"(?=#|//|/\*|$)", line, maxsplit=1)
        statements = []
        for statement in code.split(";"):
            item = _ITEM.match(statement)
            if item and _STATEMENT.match(rest := statement[item.end() :]):
                count = int(item[1] or item[2])
                if count not in (0, 1, last + 1) and item[0].endswith("."):
                    cause = f"'{count}.' does not continue a list: as a count, write '{count}'"
                    raise error_at(number, cause)
                last, statement = count, rest
            elif item and not statement[item.end() :].strip() and comment:
                last, statement = last + 1, ""  # a comment that is an item of the list
            statements.append(statement)
        plain.append(";".join(statements) + comment)
    return plain
