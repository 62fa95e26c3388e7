"""Reading what a language model wrote: its thinking, its answer, and the JSON in that answer."""

import json
import re
from typing import Any, NamedTuple

import json5

MAX_ACTION_TEXT = 200_000  # characters; far more than a model's longest reply
_MAX_OPENINGS = 1000  # places where an object might start, since each costs a parse
_MAX_LOOSE = 20_000  # characters of one text that are read as JSON5, whose parser is slow

_TAG = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
# XML-like tags, then the markers of Mistral, Kimi, gpt-oss and Gemma.
_OPENS = rf"<{_TAG}>|\[THINK\]|◁think▷|<\|channel\|>analysis<\|message\|>|<\|channel>thought"
_CLOSES = rf"</{_TAG}>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>|<channel\|>"
_MARKER = re.compile(rf"(?P<opens>{_OPENS})|{_CLOSES}", re.IGNORECASE)

_STRAIGHT = str.maketrans("\u201c\u201d\u201e\u2018\u2019", '"""\'\'')
_OPENING = re.compile("\\{\\s*[\"'\u201c\u201d\u201e\u2018\u2019]")
_PYTHON_NONE = re.compile(r"(?<=[\"']:)( ?)None(?=\s*[,}])")
_DECODER = json.JSONDecoder(strict=False)


class Split(NamedTuple):
    answer: str
    thinking: str


def split_thinking(text: str) -> Split:
    """A text's answer, apart from whatever is marked as thinking.

    A thought that never closes runs to the end. One that never opens began in the chat template.
    """
    markers = list(_MARKER.finditer(text))
    if not markers or _is_one_object(text):  # whose strings may quote a tag
        return Split(text, "")
    answer: list[str] = []
    thoughts: list[str] = []
    start, is_open = 0, False
    for marker in markers:
        (thoughts if is_open else answer).append(text[start : marker.start()])
        if not (is_open or marker["opens"]):
            thoughts += answer
            answer = []
        start, is_open = marker.end(), bool(marker["opens"])
    (thoughts if is_open else answer).append(text[start:])
    return Split("".join(answer).strip(), "\n\n".join(filter(None, map(str.strip, thoughts))))


def json_objects(text: str, loose: bool = True) -> list[dict[str, Any]]:
    """The outermost JSON objects amid any prose, in order. A text past the limits has none.

    With `loose`, single quotes, smart quotes and trailing commas are taken too. Nothing is
    guessed: an object that lacks its end is passed over, though whole ones inside it count.
    """
    if len(text) > MAX_ACTION_TEXT:
        return []
    found, end, allowance = [], 0, _MAX_LOOSE * loose
    for count, opening in enumerate(_OPENING.finditer(text)):
        if count == _MAX_OPENINGS:
            return []
        if (start := opening.start()) < end:
            continue
        try:
            value, end = _DECODER.raw_decode(text, start)
        except RecursionError:
            continue
        except ValueError:
            value, length = _loose_object(text[start : start + max(allowance, 0)])
            allowance -= length
            if value is None:
                continue
            end = start + length
        found.append(value)
    return found


def json_list(value: object) -> list[Any] | None:
    """The list that a string spells, if it does. Models often send an argument so."""
    if not (isinstance(value, str) and value.lstrip().startswith("[")):
        return None
    try:
        return list(_DECODER.decode(value))
    except (ValueError, RecursionError):
        return None


def _loose_object(text: str) -> tuple[dict[str, Any] | None, int]:
    """The JSON5 object that starts a text, if one does, and how many characters were read."""
    text, furthest = text[: text.rfind("}") + 1], 0
    # Respelt only if need be, since the strings inside may hold smart quotes of their own.
    for spelling in dict.fromkeys([text, _PYTHON_NONE.sub(r"\1null", text.translate(_STRAIGHT))]):
        try:
            value, error, length = json5.parse(spelling, strict=False, consume_trailing=False)
        except (ValueError, RecursionError):
            return None, len(text)
        if not error:
            return value, length or 0
        furthest = max(furthest, length or 0)
    return None, furthest


def _is_one_object(text: str) -> bool:
    try:
        return isinstance(_DECODER.decode(text), dict)
    except (ValueError, RecursionError):
        return False
