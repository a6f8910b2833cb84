"""Lets a watch see each import. The file has this name because `warnings` skips such frames when it finds a caller."""

from __future__ import annotations

import builtins
import sys

from .patches import Patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any, Callable

_bootstrap: Any = sys.modules['_frozen_importlib']


def follow_loads(patches: Patches, began: Callable[[ModuleSpec], None], ended: Callable[[Any], None]) -> None:
    """Calls back around the run of each module's code. `ended` gets the module, or None if it raised."""
    original = _bootstrap._load_unlocked

    def load(spec: ModuleSpec) -> Any:
        module = None
        began(spec)
        try:
            module = original(spec)
            return module
        finally:
            ended(module)

    patches.replace(_bootstrap, '_load_unlocked', load)


def follow_imports(patches: Patches, imported: Callable[[list[str]], None]) -> None:
    """Calls back with the names that each import may have meant, whether or not they had been loaded before."""
    original_statement, original_call = builtins.__import__, _bootstrap._gcd_import

    def statement(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        try:
            return original_statement(name, globals, locals, fromlist, level)
        finally:
            base = _absolute(name, globals.get('__package__') if level and globals else None, level)
            imported([base, *(f'{base}.{each}' for each in fromlist or ())])

    def call(name: str, package: str | None = None, level: int = 0) -> Any:
        try:
            return original_call(name, package, level)
        finally:
            imported([_absolute(name, package, level)])

    patches.replace(builtins, '__import__', statement)
    patches.replace(_bootstrap, '_gcd_import', call)


def _absolute(name: str, package: str | None, level: int) -> str:
    if not package or not level:
        return name
    base = package.rsplit('.', level - 1)[0]
    return f'{base}.{name}' if name else base
