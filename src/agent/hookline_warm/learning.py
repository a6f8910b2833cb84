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
from .source import Source
from .watch import Loading, Watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OWN = "is the charm's own"
#: The flag that the code of a function has, and that of a module or a class has not.
_CO_OPTIMIZED = 1


class Learning(Watch):
    def __init__(self, traits: object) -> None:
        super().__init__()
        self._traits = traits
        self._graph = ImportGraph({'__main__': set()}, {}, {'__main__': _OWN})
        self._files: dict[str, object] = {}
        #: By importer: the names, and the file and line that imported them unless that was in a function.
        self._sites: dict[str, list[tuple[list[str], tuple[str, int] | None]]] = {}
        self._own_text = b''
        self._pid = os.getpid()

    def begin(self) -> None:
        store.remove('plan')
        for path in [os.path.abspath(sys.argv[0]), *sys.path]:
            self.read(path)
        self._add_own_text(sys.argv[0])
        follow_imports(self.patches, self._imported)
        atexit.register(self.left_imports)
        super().begin()

    def began(self, module: Loading) -> None:
        self._record_imports(self.loading[:-1], [module.name])
        self._graph.imports.setdefault(module.name, set()).add(module.name.rpartition('.')[0])
        for path in filter(None, [module.file, *module.folders]):
            self.read(path)
        if not module.is_library:
            self._graph.hazards[module.name] = _OWN
            self._add_own_text(module.file)

    def ended(self, module: Loading, value: Any) -> None:
        if module.is_library and value is not None:
            self._graph.fingerprints[module.name] = b'' if module.is_standard else fingerprint(value)

    def hazard(self, module: Loading, reason: str) -> None:
        self._graph.hazards.setdefault(module.name, reason)

    def read(self, path: str) -> None:
        if path not in self._files:
            self._files[path] = signature(path)

    def may_be_set(self, variable: bytes) -> bool:
        return any(quote + variable + quote in self._own_text for quote in (b'"', b"'"))

    def failed(self, error: Exception) -> None:
        store.note(f'no library is shared: {error!r}')
        self._graph = ImportGraph({}, {}, {})
        self.left_imports()

    def left_imports(self) -> None:
        atexit.unregister(self.left_imports)
        self.end()
        if os.getpid() != self._pid:
            return
        try:
            for name, reason in self._graph.hazards.items():
                self._graph.imports[name] = self._steady_imports(name)
                if reason != _OWN:
                    store.note(f'{name} is not shared: it {reason}')
            Plan(os.urandom(8), self._traits, self._files, self._graph.pack()).save()
        except Exception as error:
            store.note(f'cannot store what this hook imported: {error!r}')

    def _add_own_text(self, file: str | None) -> None:
        if file and os.path.isfile(file):
            with open(file, 'rb') as source:
                self._own_text += source.read()

    def _imported(self, names: list[str]) -> None:
        if self.is_watching():
            self.unwatched(self._record_imports, self.loading, names)

    def _record_imports(self, loading: list[Loading], names: list[str]) -> None:
        importer = loading[-1].name if loading else '__main__'
        self._graph.imports[importer].update(names)
        self._sites.setdefault(importer, []).append((names, _site_in(importer)))

    def _steady_imports(self, importer: str) -> set[str]:
        """Of a module that runs in each hook, the imports that it makes in all of them, before it changes anything.

        Importing a library may change others, which a hook that would not import it, or not yet, must not see.
        """
        sites = [(names, site) for names, site in self._sites.get(importer, []) if site and os.path.isfile(site[0])]
        sources = {file: Source(file) for file in {file for _, (file, _) in sites}}
        return {name for names, (file, line) in sites if sources[file].always_reaches(line) for name in names}


def _site_in(module: str) -> tuple[str, int] | None:
    """The file and line that a module has reached. None if it is in one of its functions, or has no source."""
    frame: Any = sys._getframe()
    while frame and frame.f_globals.get('__name__') != module:
        frame = frame.f_back
    return None if not frame or frame.f_code.co_flags & _CO_OPTIMIZED else (frame.f_code.co_filename, frame.f_lineno)
