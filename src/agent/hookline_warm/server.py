"""The warm process. It imports the plan's libraries once, forks for each hook, and ends when no hook has come."""

from __future__ import annotations

import _socket
import fcntl
import os

from . import channel
from .plan import Plan, open_descriptors
from .quick_exit import QuickExit
from .redraw import Redraw
from .signals import signal
from .warming import warm_up

_IDLE_SECONDS = 20


def serve(listener: _socket.socket, plan: Plan) -> None:
    """Returns only in a fork that has become a hook's process. It ends by raising, as when no hook comes."""
    os.setsid()
    _close([fd for fd in open_descriptors() if fd != listener.fileno()])
    for _ in range(3):
        os.open(os.devnull, os.O_RDWR)
    quick_exit = QuickExit()
    redraws = warm_up(plan)
    quick_exit.freeze(listener)
    listener.settimeout(_IDLE_SECONDS)
    while not _serve_one(listener, plan, redraws):
        pass


def _serve_one(listener: _socket.socket, plan: Plan, redraws: list[Redraw]) -> bool:
    """True in the fork, and False here once the fork has ended."""
    client = channel.accept(listener)
    client.settimeout(_IDLE_SECONDS)
    (name, variables, numbers), (*fds, lifeline) = channel.receive(client)
    if name != plan.name:
        raise LookupError('the plan has been replaced')

    pid = os.fork()
    if pid == 0:
        listener.close()
        for redraw in redraws:
            redraw.run()
        os.environb.clear()
        os.environb.update(variables)
        _await_go(client, lifeline)
        _renumber(fds, numbers)
        return True
    _close(fds)
    _, status = os.waitpid(pid, 0)
    # The lifeline goes before the client does, so that what the hook left running stays.
    os.close(lifeline)
    # Inverted, so that it cannot be taken for the fork's process id.
    channel.send_number(client, ~status)
    client.close()
    return False


def _await_go(client: _socket.socket, lifeline: int) -> None:
    os.setsid()
    _die_with(lifeline)
    os.close(lifeline)
    channel.send_number(client, os.getpid())
    if not channel.receive_number(client):
        raise EOFError('the client has kept its hook')
    client.close()


def _die_with(lifeline: int) -> None:
    """Has the kernel kill this process group if the client dies first. That is how the agent's kill reaches a fork."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _renumber(fds: list[int], numbers: list[int]) -> None:
    """Gives descriptors the client's numbers for them. One may be in another's place, so all move up first."""
    moved = [fcntl.fcntl(fd, fcntl.F_DUPFD, max(numbers) + 1) for fd in fds]
    _close(fds)
    for fd, number in zip(moved, numbers):
        os.dup2(fd, number)
    _close(moved)


def _close(fds: list[int]) -> None:
    for fd in fds:
        os.close(fd)
