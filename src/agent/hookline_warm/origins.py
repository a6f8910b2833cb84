"""Tells the charm's own files from its libraries', and those from Python's."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

_STANDARD = os.path.dirname(os.__file__) + '/'


class Origins:
    """Made before the charm has run, since it may change the path."""

    def __init__(self) -> None:
        charm = os.path.realpath(os.environ['JUJU_CHARM_DIR'])
        self._roots = [
            os.path.join(entry, '')
            for entry in sys.path
            if _is_within(os.path.realpath(entry), f'{charm}/venv') or not _is_within(os.path.realpath(entry), charm)
        ]
        self._charm = {charm, os.environ['JUJU_CHARM_DIR']}
        self.path = list(sys.path)

    def is_library(self, path: str) -> bool:
        """Whether it is in the charm's `venv`, or was installed with Python."""
        path = os.path.join(os.path.abspath(path), '')
        if any(path.startswith(f'{charm}/') and not path.startswith(f'{charm}/venv/') for charm in self._charm):
            return False
        return any(path.startswith(root) for root in self._roots)

    def is_on_path(self, spec: ModuleSpec) -> bool:
        """False if it took an added finder or folder to find it. Without those, its name may mean another module."""
        if '.' in spec.name or spec.origin in ('built-in', 'frozen'):
            return True
        places = spec.submodule_search_locations or ([spec.origin] if spec.has_location and spec.origin else [])
        return any(os.path.dirname(place) in self.path for place in places)

    def is_above_library(self, path: str) -> bool:
        """Whether it is a folder on the way to a library, as any library meets when it resolves its own path."""
        folder = os.path.join(os.path.abspath(path), '')
        return any(root.startswith(folder) for root in self._roots)


def is_standard(file: str | None) -> bool:
    return file is None or (file.startswith(_STANDARD) and '-packages/' not in file)


def _is_within(path: str, folder: str) -> bool:
    return f'{path}/'.startswith(f'{folder}/')
