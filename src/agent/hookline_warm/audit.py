"""The one audit hook. Python cannot remove a hook, so listeners take turns at this one."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

listener: Callable[[str, tuple[Any, ...]], None] | None = None


def relay(event: str, args: tuple[object, ...]) -> None:
    if listener:
        listener(event, args)
