"""Annotations for pydantic fields that people type."""

from typing import Any

from pydantic import BeforeValidator


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"a number is needed, not {str(value).lower()}")
    return value


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


# Pydantic reads a quoted number, as it should, but also takes `true` for 1.
Number = BeforeValidator(_not_a_flag)
AnyCase = BeforeValidator(_lower)
