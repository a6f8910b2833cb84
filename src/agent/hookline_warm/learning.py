"""Watches the imports of a hook that runs the plain way, and stores the plan for the hooks after it."""

from __future__ import annotations

import atexit
import os
import sys

from . import store
from .fingerprint import fingerprint
from .graph import ImportGraph
from .importlib_bootstrap import follow_imports
from .plan import Plan, signature
from .watch import Loading, Watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OWN = "is the charm's own"
#: The flag that the code of a function has, and that of a module or a class has not.
_CO_OPTIMIZED = 1
_BRANCHES = (b'if ', b'if(', b'elif', b'else', b'for ', b'while ', b'match ', b'case ')


class Learning(Watch):
    def __init__(self, traits: object) -> None:
        super().__init__()
        self._traits = traits
        self._graph = ImportGraph({'__main__': set()}, {}, {'__main__': _OWN})
        self._files: dict[str, object] = {}
        self._own_lines: dict[str, list[bytes]] = {}
        self._pid = os.getpid()

    def begin(self) -> None:
        store.remove('plan')
        for path in [os.path.abspath(sys.argv[0]), *sys.path]:
            self.read(path)
        follow_imports(self.patches, self._imported)
        atexit.register(self.left_imports)
        super().begin()

    def began(self, module: Loading) -> None:
        self._record_imports(self.loading[:-1], [module.name])
        parent = module.name.rpartition('.')[0]
        self._graph.imports.setdefault(module.name, set()).update([parent] if parent else [])
        for path in [module.file, *module.folders]:
            if path:
                self.read(path)
        if not module.is_library:
            self._graph.hazards[module.name] = _OWN

    def ended(self, module: Loading, value: Any) -> None:
        if module.is_library and value is not None:
            self._graph.fingerprints[module.name] = {} if module.is_standard else fingerprint(value)

    def hazard(self, module: Loading, reason: str) -> None:
        self._graph.hazards.setdefault(module.name, reason)

    def read(self, path: str) -> None:
        if path not in self._files:
            self._files[path] = signature(path)

    def left_imports(self) -> None:
        atexit.unregister(self.left_imports)
        self.end()
        if os.getpid() != self._pid:
            return
        try:
            for name, reason in self._graph.hazards.items():
                if reason != _OWN:
                    store.note(f'{name} is not shared: it {reason}')
            Plan(os.urandom(8), self._traits, self._files, self._graph.pack()).save()
        except Exception as error:
            store.note(f'cannot store what this hook imported: {error!r}')

    def _imported(self, names: list[str]) -> None:
        if self.is_watching():
            self.unwatched(self._record_imports, self.loading, names)

    def _record_imports(self, loading: list[Loading], names: list[str]) -> None:
        importer = loading[-1] if loading else None
        if (importer and importer.is_library) or self._is_unconditional():
            self._graph.imports[importer.name if importer else '__main__'].update(names)

    def _is_unconditional(self) -> bool:
        """Whether every hook makes this import of the charm's own: it is in no function, and under no `if`.

        Importing a library may change others, which a hook that would not import it must not see.
        """
        frame = sys._getframe()
        while frame.f_back and not self._is_own(frame.f_code.co_filename):
            frame = frame.f_back
        file = frame.f_code.co_filename
        if frame.f_code.co_flags & _CO_OPTIMIZED or not self._is_own(file):
            return False
        try:
            if file not in self._own_lines:
                with open(file, 'rb') as source:
                    self._own_lines[file] = source.read().splitlines()
        except OSError:
            return False
        return not is_under_branch(self._own_lines[file][: frame.f_lineno])

    def _is_own(self, file: str) -> bool:
        return not file.startswith(('<', store.folder)) and not self.origins.is_library(file)


def is_under_branch(lines: list[bytes]) -> bool:
    """Whether the last line is inside an `if` or a loop, by its indentation. Parsing would cost more than it saves."""
    limit = sys.maxsize
    for line in reversed(lines):
        text = line.lstrip()
        indent = len(line) - len(text)
        if indent < limit and (text[:1].isalpha() or text[:1] in (b'_', b'@')):
            if text.startswith(_BRANCHES):
                return True
            if indent == 0:
                break
            limit = indent
    return False
