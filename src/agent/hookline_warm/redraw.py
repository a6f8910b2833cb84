"""Gives each fork its own value where a library's `NAME = ...` takes random numbers, the time or the process id.

Without this `ops` could not be shared: OpenTelemetry, which it imports, makes keys from UUIDs.
"""

from __future__ import annotations

import _ast
import sys

from .source import Source

#: Values that hold no others, so that all that a statement did is gone with its value.
_PLAIN = ('builtins.str', 'builtins.bytes', 'builtins.int', 'builtins.float', 'uuid.UUID', 'random.Random')


class Redraw:
    def __init__(self, module: str, line: int) -> None:
        """Raises unless the line is an assignment at the module's top level, of a value that only modules hold."""
        self._names = vars(sys.modules[module])
        file = self._names['__file__']
        source = Source(file)
        statement = next(each for each in source.statements if each.lineno <= line <= each.end_lineno)
        (target,) = [statement.target] if isinstance(statement, _ast.AnnAssign) else statement.targets
        if source.uses(target.id) > 1:
            raise ValueError('other statements build on the value')
        self._code = compile(_ast.Expression(statement.value), file, 'eval', dont_inherit=True)

        value = self._names[target.id]
        #: Each module that has the value, and its name for it.
        self.holders = _holders(value)
        # The other two references are `value` and the argument.
        kind = f'{type(value).__module__}.{type(value).__name__}'
        if kind not in _PLAIN or sys.getrefcount(value) > len(self.holders) + 2:
            raise ValueError('the value is kept elsewhere too')
        self.run()

    def run(self) -> None:
        value = eval(self._code, self._names)
        for module, name in self.holders:
            vars(sys.modules[module])[name] = value


def _holders(value: object) -> list[tuple[str, str]]:
    # One module may go by several names.
    modules = {id(each): (name, vars(each)) for name, each in sys.modules.items() if type(each) is type(sys)}
    return [(module, name) for module, names in modules.values() for name, each in names.items() if each is value]
