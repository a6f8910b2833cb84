"""The socket between a hook's first process and the warm process. Each packet is a marshalled value, or a C `int`."""

from __future__ import annotations

import _socket
import marshal
import os
import sys

from . import store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Sequence

address = os.path.join(store.folder, 'socket')

#: More than a hook's variables can take.
_MAX_PACKET = 1 << 17
#: The most that Linux passes at once.
_MAX_FDS = 253
_INT_SIZE = 4


def new_socket() -> _socket.socket:
    return _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)


def accept(listener: Any) -> _socket.socket:
    return _socket.socket(fileno=listener._accept()[0])


def send(peer: _socket.socket, value: Any, fds: Sequence[int] = ()) -> None:
    rights = b''.join(fd.to_bytes(_INT_SIZE, sys.byteorder) for fd in fds)
    control = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)] if fds else []
    peer.sendmsg([marshal.dumps(value)], control, _socket.MSG_NOSIGNAL)


def receive(peer: _socket.socket) -> tuple[Any, list[int]]:
    """Raises EOFError if the peer has gone."""
    try:
        data, control, _, _ = peer.recvmsg(_MAX_PACKET, _socket.CMSG_SPACE(_INT_SIZE * _MAX_FDS))
    except ConnectionResetError:
        raise EOFError from None
    return marshal.loads(data), [fd for _, _, rights in control for fd in memoryview(rights).cast('i')]


def send_number(peer: _socket.socket, number: int) -> None:
    peer.send(number.to_bytes(_INT_SIZE, sys.byteorder, signed=True), _socket.MSG_NOSIGNAL)


def receive_number(peer: _socket.socket) -> int:
    """0 if the peer has gone."""
    return int.from_bytes(peer.recv(_INT_SIZE), sys.byteorder, signed=True)
