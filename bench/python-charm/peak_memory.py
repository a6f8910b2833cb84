"""Prints the most anonymous memory, in KiB, that the container's other processes held until /tmp/done appeared."""

import ctypes
import os
import re
import time
from pathlib import Path

KCMP = {'x86_64': 312, 'aarch64': 272}[os.uname().machine]
KCMP_VM = 1
libc = ctypes.CDLL(None)


def held(pid: str) -> int:
    """Pages that processes share count once between them. One that `vfork` has just made has its parent's memory."""
    try:
        parent = int(Path(f'/proc/{pid}/stat').read_text().rpartition(')')[2].split()[1])
        if libc.syscall(KCMP, int(pid), parent, KCMP_VM, 0, 0) == 0:
            return 0
        found = re.search(r'Pss_Anon:\s*(\d+)', Path(f'/proc/{pid}/smaps_rollup').read_text())
    except OSError:
        return 0
    return int(found[1]) if found else 0


peak = 0
Path('/tmp/sampling').touch()
while not Path('/tmp/done').exists():
    peak = max(peak, sum(held(pid) for pid in os.listdir('/proc') if pid.isdigit() and int(pid) != os.getpid()))
    time.sleep(0.003)
print(peak)
