"""What one hook has learnt about the charm's imports, and whether that still holds for another."""

from __future__ import annotations

import marshal
import os
import stat
import sys

from . import store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

#: The lines of /proc/self/status that a fork takes from the warm process, where a plain hook has them from `dispatch`.
_INHERITED = (b'Umask', b'Uid', b'Gid', b'Groups', b'SigBlk', b'SigIgn', b'Cap', b'NoNewPrivs', b'Cpus_allowed')


def is_hook_variable(name: str) -> bool:
    return name.startswith('JUJU_')


def open_descriptors() -> list[int]:
    # The listing's own is in it, and closed by now.
    return sorted(int(fd) for fd in os.listdir('/proc/self/fd') if os.access(f'/proc/self/fd/{fd}', os.F_OK))


def process_traits() -> list[object] | None:
    """All that a fork cannot take over from this process, so must have already. None if that is too much to say."""
    fds = open_descriptors()
    if fds[:3] != [0, 1, 2] or any(map(os.isatty, fds)) or len(os.listdir('/proc/self/task')) > 1:
        return None
    with open('/proc/self/status', 'rb') as status, open('/proc/self/limits', 'rb') as limits:
        process = [line for line in status if line.startswith(_INHERITED)], limits.read(), os.nice(0), os.getcwd()
    python = sys.executable, sys.version, tuple(sys.flags), sys.warnoptions, sys._xoptions, sys.argv, list(sys.path)
    streams = [stat.S_IFMT(os.fstat(fd).st_mode) for fd in range(3)]
    variables = {name: value for name, value in os.environ.items() if not is_hook_variable(name)}
    return [process, python, streams, variables]


def signature(path: str) -> object:
    """A value that changes when a file does, or the names in a folder."""
    try:
        found = os.stat(path)
        if stat.S_ISDIR(found.st_mode):
            return frozenset(os.listdir(path)) - {'__pycache__'}
        return found.st_ino, found.st_size, found.st_ctime_ns
    except OSError as error:
        return error.errno


class Plan:
    def __init__(self, name: bytes, traits: Any, files: dict[str, Any], imports: bytes) -> None:
        #: Tells this plan's warm process from an earlier one's.
        self.name = name
        self.traits = traits
        #: The signature of each file and folder that the imports depended on.
        self.files = files
        #: A packed `ImportGraph`, which only the warm process needs. Empty if there is nothing to share.
        self.imports = imports

    @staticmethod
    def load() -> Plan | None:
        data = store.read('plan')
        try:
            return Plan(*marshal.loads(data)) if data else None
        except (EOFError, ValueError, TypeError):
            # Another version of Python wrote it.
            return None

    def save(self) -> None:
        store.write('plan', marshal.dumps((self.name, self.traits, self.files, self.imports)))

    def holds_for(self, traits: object) -> bool:
        return self.traits == traits and all(signature(path) == known for path, known in self.files.items())
