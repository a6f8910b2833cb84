import json
import pathlib

import jubilant
import pytest

from support import refusal


def test_an_action_gives_its_results_output_and_log(juju: jubilant.Juju) -> None:
    params = {'text': '1.10', 'count': 3, 'nested': {'list': [1, 'two']}}
    task = juju.run('db/leader', 'echo', params)
    assert json.loads(task.results['params']) == params
    assert (task.results['from'], task.stdout) == ({'unit': 'db/0'}, 'to stdout\n')
    assert [line.split(' UTC ')[1] for line in task.log] == ['echoing']
    assert 'page' in juju.cli('actions', 'web').splitlines()
    assert juju.run('web/0', 'page').results['text'] == 'local page'


def test_an_action_fails_by_its_word_or_by_its_exit_code(juju: jubilant.Juju) -> None:
    with pytest.raises(jubilant.TaskError) as failed:
        juju.run('db/0', 'echo', {'fail': 'no:\n"way"'})
    task = failed.value.task
    assert (task.status, task.message, task.return_code) == ('failed', 'no:\n"way"', 0)

    with pytest.raises(jubilant.TaskError) as crashed:
        juju.run('db/0', 'echo', {'crash': True})
    assert crashed.value.task.return_code == 1
    assert 'told to crash' in crashed.value.task.stderr


@pytest.mark.parametrize(
    ('unit', 'action', 'params', 'cause'),
    [('db/7', 'echo', None, 'not found'), ('db/0', 'eco', None, 'echo'), ('db/0', 'echo', {'count': 'x'}, 'count')],
)
def test_an_action_that_cannot_run_is_a_value_error(
    juju: jubilant.Juju, unit: str, action: str, params: dict[str, str] | None, cause: str
) -> None:
    with pytest.raises(ValueError, match=cause):
        juju.run(unit, action, params)


def test_an_action_outlasts_the_wait_for_it(juju: jubilant.Juju) -> None:
    with pytest.raises(TimeoutError) as late:
        juju.run('db/0', 'echo', {'hold': '/tmp/go'}, wait=0.5)
    assert not jubilant.all_agents_idle(juju.status(), 'db')
    task_id = str(late.value).split('Scheduled task ')[1].split()[0]
    juju.ssh('db/0', 'touch', '/tmp/go')
    assert json.loads(juju.cli('show-task', task_id, '--format=json'))['status'] == 'completed'


def test_exec_runs_in_a_hook_context(juju: jubilant.Juju) -> None:
    assert juju.exec('config-get port; echo oh >&2', unit='db/leader').stdout == '5432\n'
    assert juju.exec('echo', 'a  $b', '|', 'tr', 'a', 'c', unit='db/0').stdout == 'c  $b\n'
    with pytest.raises(jubilant.TaskError) as failed:
        juju.exec('echo oh >&2; exit 3', unit='db/0')
    assert (failed.value.task.return_code, failed.value.task.stderr) == (3, 'oh\n')
    assert juju.cli('exec', '--application', 'db,web', 'is-leader') == 'db/0:\nTrue\n\nweb/0:\nTrue\n\n'


def test_exec_gives_up_or_refuses(juju: jubilant.Juju) -> None:
    with pytest.raises(TimeoutError):
        juju.exec('sleep 1000', unit='web/0', wait=2)
    assert juju.exec('echo free', unit='web/0', wait=60).stdout == 'free\n'
    with pytest.raises(ValueError, match='not found'):
        juju.exec('true', unit='db/7')
    with pytest.raises(jubilant.CLIError, match='no machines'):
        juju.exec('true', machine=0)


def test_ssh_reaches_each_container_with_stdin_and_the_exit_code(juju: jubilant.Juju) -> None:
    assert juju.ssh('db/leader', 'ls', '-d', 'agents/*/charm') == 'agents/unit-db-0/charm\n'
    assert juju.cli('ssh', '--container', 'store', 'db/0', 'cat; ls -d /data', stdin='in ') == 'in /data\n'
    assert refusal(juju, 'ssh', 'db/0', 'exit 7').returncode == 7
    assert 'one of charm, store' in refusal(juju, 'ssh', '--container=shop', 'db/0', 'true').stderr


def test_scp_copies_files_and_folders_both_ways(juju: jubilant.Juju, tmp_path: pathlib.Path) -> None:
    content = bytes(range(256)) * 4096
    source = tmp_path / "it's here"
    (source / 'inner').mkdir(parents=True)
    (source / 'inner/$file').write_bytes(content)

    juju.scp(source, 'db/0:/tmp', container='store', scp_options=['-r'])
    juju.scp("db/0:/tmp/it's here", tmp_path / 'back', container='store')
    assert (tmp_path / 'back/inner/$file').read_bytes() == content

    juju.scp(source / 'inner/$file', 'db/0:/tmp/renamed')
    juju.scp('db/0:/tmp/renamed', tmp_path)
    assert 'No such file' in refusal(juju, 'scp', 'db/0:/tmp/missing', str(tmp_path / 'renamed')).stderr
    assert (tmp_path / 'renamed').read_bytes() == content
    assert (tmp_path / 'renamed').stat().st_mode & 0o777 == 0o600
