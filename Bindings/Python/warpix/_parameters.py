"""Parameters as dictionaries, and as the text that the library reads."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._core import Error
from ._image import FilePath

Parameters: TypeAlias = Mapping[str, Any]
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def _word_of(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return np.format_float_positional(value, trim="-")
    return str(value)


def words_of(values: object) -> tuple[str, ...]:
    """One value or several, as elastix spells them."""
    if isinstance(values, np.ndarray):
        values = values.ravel()
    if isinstance(values, str) or not isinstance(values, Iterable):
        return (_word_of(values),)
    return tuple(_word_of(value) for value in values)


def _line_of(key: str, values: object) -> str:
    words = words_of(values)
    if not re.fullmatch(r"\w+", key, re.ASCII):
        raise Error(f"{key!r} is no parameter's name. Use letters and digits, as in NumberOfResolutions.")
    if any(re.search(r'["\r\n]', word) for word in words):
        raise Error(f"A value of {key} has a quotation mark or a line break, which no parameter can hold.")
    written = (word if NUMBER.fullmatch(word) else f'"{word}"' for word in words)
    return f"({key} {' '.join(written)})\n" if words else ""


def overrides_of(changes: Parameters | None) -> list[_core.Override]:
    return [_core.Override(key, words_of(values)) for key, values in (changes or {}).items()]


def text_of(parameters: Parameters) -> str:
    return "".join(_line_of(key, values) for key, values in parameters.items())


def dictionary_of(entries: Iterable[tuple[str, list[str]]]) -> dict[str, tuple[str, ...]]:
    return {key: tuple(values) for key, values in entries}


def read_parameters(path: FilePath) -> dict[str, tuple[str, ...]]:
    """A parameter file as a dictionary, to change and pass to register()."""
    return dictionary_of(_core.read_parameters(path))
