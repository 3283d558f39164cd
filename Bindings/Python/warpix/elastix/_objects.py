"""How the classes of ITK and SimpleITK are made and set up."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeVar

ClassT = TypeVar("ClassT", bound=type)


def _camel_case(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def _accessors_of(field: str) -> dict[str, Callable[..., Any]]:
    def get(self: Any) -> Any:
        return getattr(self._job, field)

    def put(self: Any, value: Any) -> Any:
        setattr(self._job, field, value)
        return self

    name = _camel_case(field)
    methods: dict[str, Callable[..., Any]] = {f"Get{name}": get, f"Set{name}": put}
    if field.startswith(("log_to_", "compute_")):
        return methods | {
            f"{name}On": lambda self: put(self, True),
            f"{name}Off": lambda self: put(self, False),
        }
    return methods | {f"Remove{name}": lambda self: put(self, getattr(type(self._job), field))}


def with_settings(*fields: str) -> Callable[[ClassT], ClassT]:
    """Gives a class Set and Get for these fields of its `_job`, and either On and Off or Remove."""

    def add(target: ClassT) -> ClassT:
        for field in fields:
            for name, method in _accessors_of(field).items():
                if name not in vars(target):
                    setattr(target, name, method)
        return target

    return add


class ItkObject:
    _INPUTS: tuple[str, ...] = ()  # the keywords that New() takes by position

    def __class_getitem__(cls, _image_types: object) -> type[Self]:
        """One class serves all."""
        return cls

    @classmethod
    def New(cls, *inputs: Any, **settings: Any) -> Self:
        """Each keyword calls the setter of its name."""
        if len(inputs) > len(cls._INPUTS):
            raise TypeError(f"{cls.__name__} takes at most {len(cls._INPUTS)} arguments without keywords.")
        made = cls()
        for keyword, value in (*zip(cls._INPUTS, inputs, strict=False), *settings.items()):
            if not hasattr(made, setter := f"Set{_camel_case(keyword)}"):
                raise TypeError(f"{cls.__name__} has no {setter}, and so no keyword {keyword}.")
            if value is not None:
                getattr(made, setter)(value)
        return made

    @classmethod
    def cast(cls, thing: Self) -> Self:
        return thing

    if TYPE_CHECKING:  # for the methods from with_settings()

        def __getattr__(self, name: str) -> Any: ...
