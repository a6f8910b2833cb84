"""Which modules to share: a pure decision over what was seen of one hook's imports."""

from __future__ import annotations

import marshal


class ImportGraph:
    def __init__(
        self,
        imports: dict[str, set[str]],
        fingerprints: dict[str, bytes],
        hazards: dict[str, str],
    ) -> None:
        #: What each module imported, in the order in which they began. Of the charm's own, only what every hook does.
        self.imports = imports
        #: The values that each library's module ended with. The charm's own have none, nor one that raised.
        self.fingerprints = fingerprints
        #: Why a module may not be shared.
        self.hazards = hazards

    @staticmethod
    def unpack(data: bytes) -> ImportGraph:
        return ImportGraph(*marshal.loads(data))

    def pack(self) -> bytes:
        """Empty if nothing can be shared."""
        return marshal.dumps((self.imports, self.fingerprints, self.hazards)) if self.shared() else b''

    def barred(self) -> set[str]:
        """The modules with a hazard, and all that import one of them, however indirectly."""
        importers: dict[str, set[str]] = {}
        for importer, names in self.imports.items():
            for name in names:
                importers.setdefault(name, set()).add(importer)
        return _reachable(set(self.hazards), importers)

    def shared(self) -> list[str]:
        """What the warm process is to import, in order."""
        wanted = _reachable({'__main__'}, self.imports) - self.barred()
        return [name for name in self.imports if name in wanted and name in self.fingerprints]


def _reachable(start: set[str], edges: dict[str, set[str]]) -> set[str]:
    found, waiting = set(start), list(start)
    while waiting:
        new = edges.get(waiting.pop(), set()) - found
        found |= new
        waiting.extend(new)
    return found
