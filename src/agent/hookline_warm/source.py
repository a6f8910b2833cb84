"""What a module's source says of the statements that run when it is imported."""

from __future__ import annotations

import _ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

_BRANCHES = ('If', 'IfExp', 'BoolOp', 'For', 'While', 'Match')


class Source:
    def __init__(self, file: str) -> None:
        with open(file, 'rb') as source:
            tree: Any = compile(source.read(), file, 'exec', _ast.PyCF_ONLY_AST, dont_inherit=True)
        self.statements: list[Any] = tree.body
        #: All that is outside functions.
        self._nodes = list(_walk(tree))
        self._branches = [(each.lineno, each.end_lineno) for each in self._nodes if type(each).__name__ in _BRANCHES]
        self._first_effect = min((each.lineno for each in self._nodes if _has_effect(each)), default=None)

    def always_reaches(self, line: int) -> bool:
        """Whether the line is under no `if`, and after no statement that is there to change something."""
        if self._first_effect is not None and self._first_effect < line:
            return False
        return not any(first <= line <= last for first, last in self._branches)

    def uses(self, name: str) -> int:
        return sum(isinstance(each, _ast.Name) and each.id == name for each in self._nodes)


def _has_effect(node: Any) -> bool:
    if isinstance(node, _ast.Expr):
        return isinstance(node.value, _ast.Call)
    return isinstance(node, (_ast.Attribute, _ast.Subscript)) and not isinstance(node.ctx, _ast.Load)


def _walk(node: Any) -> Iterator[Any]:
    yield node
    is_function = isinstance(node, (_ast.FunctionDef, _ast.AsyncFunctionDef, _ast.Lambda))
    for field in node._fields:
        value = None if is_function and field == 'body' else getattr(node, field, None)
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, _ast.AST):
                yield from _walk(child)
