"""The ways in which a request fails, and what each means for the bill and for the sweep."""

import json
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal

OVERLOADED = 529
OUT_OF_MONEY = ("spend_limit", "insufficient_quota", "credit balance", "usage limit", "billing_")
MESSAGE_LIMIT = 300  # characters


class Paused(BaseException):
    """The sweep must stop, through no fault of the agent, and can be resumed.

    Like KeyboardInterrupt it is no Exception, so nothing on its way records it as a failed trial.
    """


class RequestRejectedError(Exception):
    """The provider will never take this request, though it may take others."""


@dataclass
class ProviderError(Exception):
    message: str
    remedy: Literal["retry", "pause", "give_up"]
    maybe_billed: bool
    retry_after: float = 0.0

    @classmethod
    def from_status(cls, status: int, body: object, headers: Mapping[str, str]) -> "ProviderError":
        said = body if isinstance(body, str) else json.dumps(body)
        message = f"HTTP {status}: {said}"
        if status == 401:  # The body is left out: it tends to quote part of the key.
            return cls("HTTP 401: the key was refused", "pause", maybe_billed=False)
        if status < 500 and any(sign in said for sign in OUT_OF_MONEY):
            return cls(f"the account's spend limit is reached ({message})", "pause", False)
        if status in (402, 403, 404, 405):
            return cls(message, "pause", maybe_billed=False)
        if status in (409, 429, OVERLOADED):
            return cls(message, "retry", maybe_billed=False, retry_after=_retry_after(headers))
        if status in (408, 499) or status >= 500:  # The model may have run behind a failed gateway.
            return cls(message, "retry", maybe_billed=True, retry_after=_retry_after(headers))
        return cls(message, "give_up", maybe_billed=False)

    def line(self, key: str) -> str:
        """The message as one short, printable line, without the key."""
        words = " ".join(self.message.replace(key, "[key]").split())
        return "".join(filter(str.isprintable, words))[:MESSAGE_LIMIT]


def _retry_after(headers: Mapping[str, str]) -> float:
    """Seconds to wait. The header holds either those or a date."""
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return float(value) if math.isfinite(float(value)) else 0.0
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0.0
