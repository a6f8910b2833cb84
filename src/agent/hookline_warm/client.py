"""The Python that `dispatch` started, handing its hook to a fork of the warm process.

1. It sends the plan's name, its variables, its descriptors, and the read end of a pipe: the lifeline.
2. The fork answers with its process id. Until then the client may still run the hook itself.
3. It becomes `hookline-shim stand-in`, which takes 3 MiB less. That tells the fork to go, passes signals on, and ends
   as the warm process says that the fork did.
"""

from __future__ import annotations

import _socket
import os

from . import channel, store
from .plan import Plan, open_descriptors
from .signals import signal

#: How long a warm process that was already there may take to fork, and how long a new one may take to import.
_FORK_SECONDS = 10
_IMPORT_SECONDS = 120


def hand_over(plan: Plan) -> None:
    """Returns in the process that is to run the script: a fork, or this one after a fault."""
    if not plan.imports:
        return
    server = _connect()
    if server:
        _run_on(server, plan, _FORK_SECONDS)
        return

    store.remove('socket')
    listener = channel.new_socket()
    listener.bind(channel.address)
    listener.listen(1)
    pid = os.fork()
    if pid == 0:
        try:
            from .server import serve

            serve(listener, plan)
        except BaseException:
            # This process must never go on to run the script, nor the libraries' exit handlers.
            os._exit(1)
        return
    listener.close()
    server = _connect()
    if server:
        _run_on(server, plan, _IMPORT_SECONDS)
    _give_up(pid, plan)


def dismiss_server() -> None:
    """Ends the warm process, if there is one, by hanging up on it."""
    server = _connect()
    if server:
        server.close()


def _connect() -> _socket.socket | None:
    server = channel.new_socket()
    server.settimeout(_FORK_SECONDS)
    try:
        server.connect(channel.address)
    except OSError:
        server.close()
        return None
    return server


def _give_up(server_pid: int, plan: Plan) -> None:
    """After a new warm process has failed. Unless it left a better plan, none is started again for these files."""
    os.kill(server_pid, signal.SIGKILL)
    os.waitpid(server_pid, 0)
    stored = Plan.load()
    if stored and stored.name == plan.name:
        store.note('no library is shared: the warm process did not come up')
        plan.imports = b''
        plan.save()


def _run_on(server: _socket.socket, plan: Plan, patience: float) -> None:
    """Returns only if the hook has not begun."""
    fds = [fd for fd in open_descriptors() if fd != server.fileno()]
    lifeline, held_end = os.pipe()
    try:
        server.settimeout(patience)
        try:
            channel.send(server, (plan.name, dict(os.environb), fds), [*fds, lifeline])
        finally:
            os.close(lifeline)
        hook = channel.receive_number(server)
        # A fork that dies at once sends nothing, and the answer is then how it ended.
        if hook > 0:
            _stand_in(server, held_end, hook)
    except OSError:
        pass
    server.close()
    os.close(held_end)
    store.remove('socket')


def _stand_in(server: _socket.socket, held_end: int, hook: int) -> None:
    """Raises OSError if it cannot, and otherwise never returns."""
    server.settimeout(None)
    for fd in (server.fileno(), held_end):
        os.set_inheritable(fd, True)
    # They wait for the stand-in, which passes them on.
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        os.execv(os.path.join(store.folder, 'shim'), ['hookline-shim', 'stand-in', str(server.fileno()), str(hook)])
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
