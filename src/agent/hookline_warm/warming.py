"""Imports a plan's libraries in the warm process, and checks that they do there what they did in the hook."""

from __future__ import annotations

import os
import sys

from . import store
from .fingerprint import differences
from .graph import ImportGraph
from .plan import Plan
from .redraw import Redraw
from .watch import Loading, Watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


def warm_up(plan: Plan) -> list[Redraw]:
    """If a library differs, this stores a plan without it and ends the process, which has no way to forget it."""
    return Warming(plan).run()


class Warming(Watch):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self._plan = plan
        self._graph = ImportGraph.unpack(plan.imports)
        self._barred = self._graph.barred()
        self._found: dict[str, str] = {}
        self._draws: dict[tuple[str, int], str] = {}
        self._differences: list[tuple[str, str]] = []

    def run(self) -> list[Redraw]:
        self.begin()
        for name in self._graph.shared():
            try:
                __import__(name)
            except BaseException as error:
                self._found.setdefault(name, f'cannot be imported ahead of the charm: {error!r}')
                break
        self.end()
        redraws = self._prepare_redraws()
        redrawn = {holder for each in redraws for holder in each.holders}
        for module, name in self._differences:
            if (module, name) not in redrawn and not _is_loop_variable(module, name):
                self._found.setdefault(module, f'gives {name} another value each time')
        if self._found:
            self._revise_plan()
        return redraws

    def began(self, module: Loading) -> None:
        if module.name in self._barred or not module.is_library:
            # The name is its importer's, if it has one: that is what has to be left out.
            self.hazard(self.loading[-2:][0], f'imports {module.name}')

    def ended(self, module: Loading, value: Any) -> None:
        expected = self._graph.fingerprints.get(module.name)
        if expected:
            self._differences += [(module.name, name) for name in differences(expected, value)]

    def failed(self, error: Exception) -> None:
        self._revise_plan()

    def drew(self, module: Loading, line: int, reason: str) -> None:
        self._draws[module.name, line] = reason

    def hazard(self, module: Loading, reason: str) -> None:
        # This is called before the library has its way, so it never runs a tool, say, outside a hook.
        self._found[module.name] = reason
        self._revise_plan()

    def _prepare_redraws(self) -> list[Redraw]:
        redraws = []
        for (module, line), reason in self._draws.items():
            try:
                redraws.append(Redraw(module, line))
            except Exception:
                self._found.setdefault(module, reason)
        return redraws

    def _revise_plan(self) -> NoReturn:
        try:
            for name, reason in self._found.items():
                store.note(f'{name} is not shared: it {reason}')
            shared = self._graph.shared()
            self._graph.hazards.update(self._found)
            # A plan that would fail in the same way again is left for the client to give up.
            if self._graph.shared() != shared:
                Plan(os.urandom(8), self._plan.traits, self._plan.files, self._graph.pack()).save()
        finally:
            os._exit(0)


def _is_loop_variable(module: str, name: str) -> bool:
    """A loop over a set leaves its variable at any item, which says nothing of the hook."""
    try:
        with open(vars(sys.modules[module])['__file__'], 'rb') as source:
            loops = [line.partition(b' in ')[0] for line in source if line.lstrip().startswith(b'for ')]
    except (KeyError, OSError):
        return False
    return any(name.encode() in loop.translate(bytes.maketrans(b'(),', b'   ')).split() for loop in loops)
