"""Spares a fork from taking the shared modules apart as it exits, which would copy nearly every page of theirs."""

from __future__ import annotations

import _io
import atexit
import gc
import os
import sys

from . import audit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_GENERATOR = type(each for each in ())
#: The instruction that a script ends on, unless by an exception or `sys.exit`.
_RETURN = (lambda: None).__code__.co_code[-2]
_streams = [
    layer
    for text in (sys.stdin, sys.stdout, sys.stderr)
    for layer in (text, text.buffer, getattr(text.buffer, 'raw', None))
]


class QuickExit:
    """Made before the libraries are imported, so that its exit handler is the last to run."""

    def __init__(self) -> None:
        self._earlier = set(sys.modules)
        self._is_last_handler = atexit._ncallbacks() == 0
        self._shared: dict[str, object] = {}
        self._script: Any = None
        # A frozen cycle is never collected, so the modules outlast the interpreter.
        self._cycle = self
        atexit.register(self._leave_modules)

    def freeze(self, listener: object) -> None:
        """Hides all that exists from the collector, which writes to each object that it visits."""
        # Python does not promise to finish a generator, and `certifi` leaves one to an exit handler.
        if all(each is listener or type(each) is _GENERATOR for each in _unfinished()):
            self._shared = {name: module for name, module in sys.modules.items() if name not in self._earlier}
        gc.freeze()
        audit.listener = self._find_script

    def _find_script(self, _event: str, _args: tuple[object, ...]) -> None:
        """Keeps the script's frame, from the first event that it causes."""
        audit.listener = None
        frame = sys._getframe()
        while frame.f_back:
            frame = frame.f_back
        if frame.f_globals is vars(sys.modules['__main__']) and frame.f_code.co_name == '<module>':
            self._script = frame
        else:
            audit.listener = self._find_script

    def _has_succeeded(self) -> bool:
        """Whether the script has returned. Python tells an exit handler no exit code."""
        return self._script is not None and self._script.f_code.co_code[self._script.f_lasti] == _RETURN

    def _leave_modules(self) -> None:
        audit.listener = None
        # The script or a library may hold a file that only the end of its module would flush.
        if not self._shared or _unfinished():
            gc.unfreeze()
            return
        for name in self._shared:
            sys.modules.pop(name, None)
        if self._is_last_handler and self._has_succeeded() and len(os.listdir('/proc/self/task')) == 1:
            try:
                self._exit_now()
            except Exception:
                # Python goes on to its own exit, which reports a stream that cannot be flushed.
                pass

    def _exit_now(self) -> None:
        """Frees the hook's own modules, but not the interpreter, which would write to each name and type."""
        import _ctypes

        # Unlike `os._exit`, this flushes what compiled code has buffered.
        c_exit = _ctypes.dlsym(_ctypes.dlopen('libc.so.6'), 'exit')
        for name in sys.modules.keys() - self._earlier:
            del sys.modules[name]
        # The script's variables are in a dict that was frozen, so the collector would leave them.
        vars(sys.modules['__main__']).clear()
        gc.collect()
        for stream in filter(None, (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)):
            stream.flush()
        _ctypes.call_function(c_exit, (0,))


def _unfinished() -> list[object]:
    """All that is not frozen, and has work to do at its end."""
    objects = gc.get_objects()
    kinds = {kind for kind in set(map(type, objects)) if hasattr(kind, '__del__')}
    return [each for each in objects if type(each) in kinds and _is_open(each)]


def _is_open(value: Any) -> bool:
    if type(value) is _GENERATOR:
        return value.gi_frame is not None
    if type(value).__module__ == 'sqlite3':
        # `ops` leaves its closed database behind, which says so only by raising.
        try:
            return value.total_changes >= 0
        except value.ProgrammingError:
            return False
    if isinstance(value, (_io.StringIO, _io.BytesIO)) or any(value is stream for stream in _streams):
        return False
    return not (type(value).__module__ == '_io' and getattr(value, 'closed', False))
