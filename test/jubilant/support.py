"""What the tests share, beside the fixtures of conftest.py."""

import json
import subprocess
from collections.abc import Callable
from typing import Any

import jubilant
import pytest

STORE_IMAGE = {'image': 'localhost/busybox:1'}

Charm = Callable[[str], str]


def wait(juju: jubilant.Juju, ready: Callable[[jubilant.Status], bool]) -> jubilant.Status:
    """Takes the first status that fits, where `jubilant` would want three. So a stale one fails the test."""
    return juju.wait(ready, successes=1)


def settle(juju: jubilant.Juju, *apps: str) -> jubilant.Status:
    """Waits until these applications, or all, are active and idle."""
    return wait(juju, lambda status: jubilant.all_active(status, *apps) and jubilant.all_agents_idle(status, *apps))


def said(status: jubilant.Status, app: str) -> list[str]:
    """Each unit's message."""
    return [unit.workload_status.message for unit in status.apps[app].units.values()]


def kubectl(juju: jubilant.Juju, *args: str) -> dict[str, Any]:
    command = ['kubectl', '--namespace', str(juju.model), '--output', 'json', *args]
    return json.loads(subprocess.run(command, check=True, capture_output=True, text=True).stdout or '{}')


def refusal(juju: jubilant.Juju, *args: str, include_model: bool = True) -> jubilant.CLIError:
    """The error of a command that must fail."""
    with pytest.raises(jubilant.CLIError) as caught:
        juju.cli(*args, include_model=include_model, stdin='')
    return caught.value
