"""The argument progress=."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

Progress: TypeAlias = Callable[[float], object]


def new_bar(label: str, **options: Any) -> Any:
    """A widget in Jupyter if ipywidgets is there, and else text on stderr."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")
        from tqdm.auto import tqdm  # here, so that importing warpix stays quick

    return tqdm(desc=label, **options)


@contextmanager
def progress_callback(progress: Progress | bool | None, label: str) -> Iterator[Progress]:
    """What to call with the share that is done: the caller's function, a bar for True, or else nothing."""
    if callable(progress):
        yield progress
    elif progress is True:
        layout = "{l_bar}{bar}| {elapsed}<{remaining}"
        with new_bar(label, total=1, bar_format=layout, miniters=0, smoothing=0) as bar:
            yield lambda share: bar.update(share - bar.n)
    elif progress is None or progress is False:
        yield lambda _: None
    else:
        raise TypeError(f"progress is a {type(progress).__name__}. Give True, or a function of the share.")
