"""The errors that the command line prints as one message, without a traceback."""

import importlib
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral
from typing import Any


class SeqmixError(Exception):
    """Something the user can put right. The message names the file, line or key."""


class DivergedError(SeqmixError):
    """Training blew up. The best weights so far are still in the run folder."""


def suggestion(word: object, choices: Iterable[str]) -> str:
    choices = list(filter(None, choices))
    if close := get_close_matches(str(word), choices, n=1):
        return f"Did you mean '{close[0]}'?"
    separator = "; " if any("," in choice for choice in choices) else ", "
    return f"Choose from: {separator.join(choices)}." if choices else ""


def check_whole(name: str, value: Any, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise SeqmixError(f"{name} must be a whole number from {least} to {most}, not {value}.")


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise SeqmixError(f"This needs {module}. Install `seqmix[{extra}]`.") from None
