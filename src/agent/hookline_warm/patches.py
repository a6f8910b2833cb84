"""Puts observers on functions that raise no audit event, and takes them off again."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_ABSENT = object()


class Observed:
    """Passes for the built-in function that it wraps: it binds to no class, and is found in `os.supports_fd`."""

    def __init__(self, function: Callable[..., Any], observer: Callable[..., None]) -> None:
        self.__wrapped__ = function
        self._observer = observer

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        self._observer(*args, **keywords)
        return self.__wrapped__(*args, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return other is self or self.__wrapped__ == other

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> Any:
        return getattr, (self.__wrapped__.__call__, '__self__')

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


class Patches:
    def __init__(self) -> None:
        self._made: list[tuple[object, str, object, object]] = []

    def replace(self, owner: object, name: str, replacement: object) -> None:
        self._made.append((owner, name, vars(owner).get(name, _ABSENT), replacement))
        setattr(owner, name, replacement)

    def observe(self, owner: object, name: str, observer: Callable[..., None]) -> None:
        self.replace(owner, name, Observed(getattr(owner, name), observer))

    def undo(self) -> None:
        for owner, name, original, replacement in reversed(self._made):
            # A library may have put its own replacement over ours.
            if vars(owner).get(name) is not replacement:
                continue
            if original is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, original)
        self._made.clear()
        # `from time import time` has made copies.
        for module in list(sys.modules.values()):
            if type(module) is type(sys):
                names = vars(module)
                names.update({name: each.__wrapped__ for name, each in list(names.items()) if type(each) is Observed})
