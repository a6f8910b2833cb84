import contextlib
import hashlib
import os
import pathlib
import pty
import select
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import jubilant

from support import Charm, kubectl, refusal, settle


@contextlib.contextmanager
def on_terminal(juju: jubilant.Juju, command: str, *args: str) -> Iterator[Callable[[str, str], None]]:
    """Gives a function that types something, and waits for an answer. Leaves with Ctrl-C."""
    ours, theirs = pty.openpty()
    words = ['juju', command, '--model', str(juju.model), *args]

    def converse(keys: str, answer: str) -> None:
        os.write(ours, keys.encode())
        shown = b''
        while answer.encode() not in shown:
            assert select.select([ours], [], [], 120)[0], f'no {answer!r} in {shown!r}'
            shown += os.read(ours, 4096)

    with subprocess.Popen(words, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        try:
            converse('', 'waiting for')
            yield converse
            os.write(ours, b'\x03')
            assert process.wait(120) == 0
        finally:
            process.kill()
            os.close(ours)


def test_debug_code_stops_an_action_in_pdb(juju: jubilant.Juju) -> None:
    with ThreadPoolExecutor() as pool, on_terminal(juju, 'debug-code', 'web/0', 'page') as converse:
        task = pool.submit(juju.run, 'web/0', 'page', wait=300)
        converse('', '(Pdb) ')
        converse('event.set_results({"by": "hand"})\r', '(Pdb) ')
        converse('continue\r', 'exit code 0')
    assert (task.result().results['by'], task.result().results['text']) == ('hand', 'local page')


def test_debug_hooks_gives_a_shell_in_place_of_an_action(juju: jubilant.Juju) -> None:
    assert 'needs a terminal' in refusal(juju, 'debug-hooks', 'web/0').stderr
    with ThreadPoolExecutor() as pool, on_terminal(juju, 'debug-hooks', 'web/leader', 'page') as converse:
        task = pool.submit(juju.run, 'web/0', 'page', wait=300)
        converse('', 'web/0 actions/page')
        converse('action-set text=typed; exit\r', 'exit code 0')
    assert task.result().results == {'text': 'typed'}
    settle(juju)


def test_attach_resource_changes_only_that(charm: Charm, tmp_path: pathlib.Path) -> None:
    page = tmp_path / 'page.html'
    page.write_text('attached')
    with jubilant.temp_model() as juju:
        juju.deploy(charm('web'), num_units=0)
        before = kubectl(juju, 'get', 'capp', 'web')['spec']
        juju.cli('attach-resource', 'web', f'page={page}')
        resources = {'page': {'upload': hashlib.sha256(b'attached').hexdigest()}}
        assert kubectl(juju, 'get', 'capp', 'web')['spec'] == {**before, 'resources': resources}
        assert 'did you mean "page"' in refusal(juju, 'attach-resource', 'web', f'pgae={page}').stderr
