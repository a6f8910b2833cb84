"""A module's plain values, to compare two imports of it. That shows what no observer can, as in compiled code."""

from __future__ import annotations

import marshal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

#: The modules whose objects are plain values, with a `repr` that says all of one.
_VALUE_MODULES = ('datetime', 'decimal', 'uuid', 'pathlib', 'pathlib._local')
_FUNCTION = type(lambda: None)
#: The type of a `__dict__` that Python provides, where a class has not put a property.
_SLOT = type(vars(type)['__dict__'])
#: How far to look into lists, dicts, classes and objects, and the most items of one to look at.
_DEPTH = 2
_WIDTH = 30


def fingerprint(module: Any) -> bytes:
    """Packed, since as objects those of all modules would leave megabytes of holes in the warm process."""
    return marshal.dumps(_values(module))


def differences(expected: bytes, module: Any) -> list[str]:
    """The names that have another value than in that fingerprint."""
    found = _values(module)
    return [name for name, value in marshal.loads(expected).items() if found.get(name, value) != value]


def _values(module: Any) -> dict[str, str]:
    names = dict(vars(module)) if type(module) is type(sys) else {}
    home = names.get('__name__')
    return {name: _describe(value, home, _DEPTH) for name, value in names.items() if str(name)[:2] != '__'}


def _describe(value: Any, home: object, depth: int) -> str:
    """Leaves out the order of items and of letters, since that of a set differs in each process."""
    kind = type(value)
    if kind is str:
        return ''.join(sorted(value[:200])) if len(value) <= 200 else str(len(value))
    if _module_of(kind) == 're' and kind.__name__ == 'Pattern':
        return _describe(value.pattern, home, 0)
    if kind is int:
        return hex(value)
    if value is None or kind in (bytes, float, bool) or _module_of(kind) in _VALUE_MODULES:
        return repr(value)
    parts = _parts(value, home) if depth else ()
    name = value.__qualname__ if kind is _FUNCTION else kind.__name__
    return f'{name}{sorted(_describe(part, home, depth - 1) for part in parts)}' if 0 < len(parts) <= _WIDTH else name


def _parts(value: Any, home: object) -> Any:
    """What a value holds, found without running a library's code: its objects may compute their attributes."""
    kind = type(value)
    if kind in (list, tuple):
        return value
    if kind is dict:
        return list(value.values())
    if kind is _FUNCTION:
        return (value.__defaults__ or ()) if value.__module__ == home else ()
    if _module_of(value if issubclass(kind, type) else kind) != home:
        return ()
    slot: Any = next((vars(base)['__dict__'] for base in type.mro(kind) if '__dict__' in vars(base)), None)
    attributes = slot.__get__(value) if type(slot) is _SLOT else {}
    return [each for name, each in list(attributes.items()) if not (type(name) is str and name.startswith('__'))]


def _module_of(kind: type) -> object:
    return type.__getattribute__(kind, '__module__')
