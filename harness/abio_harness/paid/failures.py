"""The ways in which a request fails, and what each means for the bill and for the sweep."""

import json
import math
import re
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from abio_baselines.llm.chat import Usage

MESSAGE_LIMIT = 300  # characters
REJECTIONS = (400, 413, 422)  # the only statuses that can be about one request alone
OVERLOADED = 529
IN_A_ROW = 3  # this many rejections in the same words point to the settings, not the requests
_SEARCHED = 2000  # characters of an error; the rest is markup, or an echo of the request

# No standard covers these cases, so they are known by the words that servers use.
_OUT_OF_MONEY = re.compile("spend_limit|insufficient_quota|credit balance|usage limit|billing_")
_ACCOUNT = re.compile("organization|workspace|api.key|inference_geo|data_residency|cmek_")
_SUSPENDED = re.compile(
    r"(?:account|organization|access|project|key)[\s_](?:(?:has been|was|is) )?"
    r"(?:suspended|deactivated|terminated|disabled|banned|on.hold)"
)
_BUSY = re.compile(r"overload|loading|reload|capacity|\bbusy|rate.limit|temporar|unavailable")
_LOST_UPSTREAM = re.compile("upstream|reset|timed? ?out")
_TOO_LONG = re.compile(
    "too.long|too.large|context.(length|size|window|limit)|maximum.*(length|tokens)"
    "|`inputs` (tokens|must have less)"
)
_POLICY = re.compile(
    r"(?:bio|cyber)_policy|\w+_policy_violation|invalid_prompt|content.filter|moderation"
    r"|flagged_input|(?:input|prompt) was flagged"
)

Remedy = Literal["retry", "pause", "shorten", "diagnose"]
"""`shorten` asks the agent for a shorter prompt. `diagnose` finds out whose fault it is."""


class Paused(BaseException):
    """The sweep must stop, through no fault of the agent, and can be resumed.

    Like KeyboardInterrupt it is a BaseException, so that no handler records it as a failed trial.
    """


@dataclass
class ProviderError(Exception):
    message: str
    remedy: Remedy
    maybe_billed: bool
    retry_after: float = 0.0
    may_repeat: bool = True
    """False if the server asks not to be sent this request again."""
    usage: Usage | None = None
    """What the server says that the failed request used."""
    refusal: str | None = None
    """The category, if the error is a provider's way to decline one prompt."""

    @classmethod
    def from_status(cls, status: int, body: object, headers: Mapping[str, str]) -> "ProviderError":
        said = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
        words, message = said[:_SEARCHED].lower(), f"HTTP {status}: {said}"
        if status == 401:  # The body is left out: it tends to quote part of the key.
            return cls("HTTP 401: the key was refused", "pause", maybe_billed=False)
        if status in (*REJECTIONS, 403, 451) and (category := refusal_in(words)):
            return cls(message, "diagnose", maybe_billed=False, refusal=category)
        if status < 500 and _OUT_OF_MONEY.search(words):
            return cls(f"the account's spend limit is reached ({message})", "pause", False)
        remedy, billed = _remedy(status, words), _maybe_billed(status, words)
        advice = headers.get("x-should-retry")
        if advice == "true" or (advice == "false" and remedy == "retry"):
            remedy = "retry" if advice == "true" else "pause"
        return cls(message, remedy, billed, _retry_after(headers), may_repeat=advice != "false")

    @classmethod
    def from_body(cls, error: Any, headers: Mapping[str, str]) -> "ProviderError":
        """An error inside a 200, read as if it had come with the status that it names."""
        fields = error if isinstance(error, dict) else {}
        codes = (str(fields.get(key)) for key in ("code", "status", "status_code"))
        status = next((int(code) for code in codes if re.fullmatch("[45][0-9][0-9]", code)), None)
        if status is None:
            words = json.dumps(error)[:_SEARCHED].lower()
            causes = (_OUT_OF_MONEY, _ACCOUNT, _SUSPENDED, _TOO_LONG)
            lasting = any(signs.search(words) for signs in causes)
            status = 400 if lasting or refusal_in(words) else 429 if _BUSY.search(words) else 500
        failure = cls.from_status(status, error, headers)
        return replace(failure, message=failure.message.replace(f"HTTP {status}", "HTTP 200", 1))

    def line(self, key: str) -> str:
        """The message as one short, printable line, without the key."""
        return one_line(self.message, key)


def one_line(message: str, key: str) -> str:
    words = " ".join(message.replace(key, "[key]").split())
    return "".join(filter(str.isprintable, words))[:MESSAGE_LIMIT]


class Rejections:
    """The latest rejections in a row, kept for each trial or each agent by its name."""

    def __init__(self) -> None:
        self._rows: dict[str, list[str]] = {}
        self._lock = threading.Lock()

    def recur(self, name: str, cause: str) -> bool:
        """Add one, and say whether it makes IN_A_ROW that are alike."""
        words = error_signature(cause)
        with self._lock:
            row = self._rows[name] = [*self._rows.get(name, []), words][-IN_A_ROW:]
        return row == [words] * IN_A_ROW

    def end(self, name: str) -> None:
        with self._lock:
            self._rows.pop(name, None)


def error_signature(cause: str) -> str:
    """A failure's words, without the counts and ids that differ from one request to the next."""
    return re.sub(r"\w*\d\w*", "", cause).strip()


def refusal_in(words: str) -> str | None:
    """The policy under which these words decline a prompt, if they do."""
    found = _POLICY.search(words)
    # A filter can be down, and a policy can be the ground on which a whole account is closed.
    return found[0] if found and not (_BUSY.search(words) or _SUSPENDED.search(words)) else None


def _remedy(status: int, words: str) -> Remedy:
    if status in (408, 409, 425, 429, 499) or status >= 500:
        return "retry"
    if status not in REJECTIONS or _ACCOUNT.search(words) or _SUSPENDED.search(words):
        return "pause"
    if status == 413 or _TOO_LONG.search(words):
        return "shorten"
    return "retry" if _BUSY.search(words) else "diagnose"


def _maybe_billed(status: int, words: str) -> bool:
    """Whether the model may have run, as behind a gateway that failed, and so may be billed."""
    if status == 503:
        return bool(_LOST_UPSTREAM.search(words))
    return status in (408, 499) or (status >= 500 and status != OVERLOADED)


def _retry_after(headers: Mapping[str, str]) -> float:
    """Seconds to wait. The header holds either those or a date."""
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return float(value) if math.isfinite(float(value)) else 0.0
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0.0
