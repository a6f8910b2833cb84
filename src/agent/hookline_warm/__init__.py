"""Warm start: a hook's Python is forked from a process that has already imported the charm's libraries.

`warm-start.ts` has the charm's Python import this as it starts. Just before that Python opens the charm's script, it
takes one of three ways:

- With no plan, it runs the script itself, and `learning` watches the imports and stores a plan.
- With one, `client` hands the hook to the warm process of `server`, whose fork runs the script.
- On any doubt or fault, it just runs the script.

All this runs in every hook, on Python 3.8 or later, with the charm's folders on the path. So it imports only modules
that are built in, or that Python has loaded already.
"""

from __future__ import annotations

import os
import sys

from . import audit, client, store
from .plan import Plan, process_traits


def _take_offer() -> bool:
    """Whether this is the script that the agent's hook is for. Only the first one is, and none that it starts."""
    script = os.path.realpath(sys.argv[0])
    charm = os.path.realpath(os.environ.get('JUJU_CHARM_DIR', '/nonexistent'))
    if not script.startswith(charm + '/') or store.read('offer') != os.environb.get(b'JUJU_CONTEXT_ID'):
        return False
    store.remove('offer')
    return True


def _start() -> None:
    traits = process_traits()
    if traits is None:
        return
    plan = Plan.load()
    if plan and plan.holds_for(traits):
        client.hand_over(plan)
        return
    client.dismiss_server()
    from .learning import Learning

    Learning(traits).begin()


def _on_event(event: str, _args: tuple[object, ...]) -> None:
    if event != 'cpython.run_file':
        return
    audit.listener = None
    try:
        if _take_offer():
            _start()
    except Exception as error:
        store.note(f'this hook starts plainly: {error!r}')


audit.listener = _on_event
sys.addaudithook(audit.relay)
