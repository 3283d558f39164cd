"""The names that a module passes on to the library it stands in for."""

import importlib
from collections.abc import Callable
from typing import Any


def names_of(library: str) -> Callable[[str], Any]:
    """A module's __getattr__."""

    def find(name: str) -> Any:
        if name.startswith("_") and name != "__version__":
            raise AttributeError(name)
        try:
            module = importlib.import_module(library)
        except ImportError as problem:
            raise AttributeError(
                f"{name} is {library}'s own. Install {library}, or use warpix.Image."
            ) from problem
        return getattr(module, name)

    return find
