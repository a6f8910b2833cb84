"""The files that outlast a hook. They lie beside this package, in a folder of the agent's."""

from __future__ import annotations

import os

folder = os.path.dirname(os.path.dirname(__file__))


def read(name: str) -> bytes | None:
    try:
        with open(os.path.join(folder, name), 'rb') as file:
            return file.read()
    except FileNotFoundError:
        return None


def write(name: str, data: bytes) -> None:
    path = os.path.join(folder, name)
    with open(f'{path}.new', 'wb') as file:
        file.write(data)
    os.replace(f'{path}.new', path)


def remove(name: str) -> None:
    try:
        os.unlink(os.path.join(folder, name))
    except FileNotFoundError:
        pass


def note(line: str) -> None:
    """Leaves a line for the agent to log. The hook's own streams may be an action's results."""
    try:
        with open(os.path.join(folder, 'notes'), 'ab') as file:
            file.write(f'warm start: {line}'.encode(errors='replace') + b'\n')
    except OSError:
        pass
