"""Spares a fork from taking the shared modules apart as it exits, which would copy nearly every page of theirs."""

from __future__ import annotations

import _io
import atexit
import gc
import sys

#: Python does not promise to finish one of these, and `certifi` leaves one to an exit handler.
_GENERATOR = type(each for each in ())
_streams = [
    layer
    for text in (sys.stdin, sys.stdout, sys.stderr)
    for layer in (text, text.buffer, getattr(text.buffer, 'raw', None))
]


class QuickExit:
    """Made before the libraries are imported, so that its exit handler is the last to run."""

    def __init__(self) -> None:
        self._earlier = set(sys.modules)
        self._shared: dict[str, object] = {}
        # A frozen cycle is never collected, so the modules outlast the interpreter.
        self._cycle = self
        atexit.register(self._leave_modules)

    def freeze(self) -> None:
        """Hides all that exists from the collector, which writes to each object that it visits."""
        if not _has_finalizers():
            self._shared = {name: module for name, module in sys.modules.items() if name not in self._earlier}
        gc.freeze()

    def _leave_modules(self) -> None:
        # The script or a library may hold a file that only the end of its module would flush.
        if not self._shared or _has_finalizers():
            gc.unfreeze()
            return
        for name in self._shared:
            sys.modules.pop(name, None)


def _has_finalizers() -> bool:
    """Whether anything that is not frozen has work to do at its end."""
    objects = gc.get_objects()
    kinds = {kind for kind in set(map(type, objects)) if hasattr(kind, '__del__')} - {_GENERATOR}
    return any(_is_open(each) for each in objects if type(each) in kinds)


def _is_open(value: object) -> bool:
    if isinstance(value, (_io.StringIO, _io.BytesIO)) or any(value is stream for stream in _streams):
        return False
    return not (type(value).__module__ == '_io' and getattr(value, 'closed', False))
