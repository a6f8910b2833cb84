import pathlib

import jubilant

from support import kubectl, refusal, said, settle, wait


def test_options_are_set_read_with_their_types_and_reset(juju: jubilant.Juju, tmp_path: pathlib.Path) -> None:
    before = juju.config('db')
    assert 'ratio' not in before
    (tmp_path / 'greeting').write_text('1.10')
    juju.config('db', {'greeting': f'@{tmp_path}/greeting', 'port': 7, 'ratio': 0.5})
    assert juju.config('db') == {**before, 'greeting': '1.10', 'port': 7, 'ratio': 0.5}
    assert kubectl(juju, 'get', 'capp', 'db')['spec']['config']['port'] == 7
    assert said(settle(juju), 'db') == ['1.10']

    assert 'whole number' in refusal(juju, 'config', 'db', 'port=many', 'greeting=lost').stderr
    assert juju.cli('config', 'db', 'greeting') == '1.10\n'
    juju.config('db', reset=['greeting', 'port', 'ratio'])
    assert juju.config('db') == before


def test_a_unit_is_not_active_until_its_charm_has_heard_of_a_change(juju: jubilant.Juju) -> None:
    juju.config('db', {'busy': 3, 'greeting': 'done'})
    assert said(wait(juju, jubilant.all_active), 'db') == ['done']
    juju.config('db', reset=['busy', 'greeting'])
    assert said(wait(juju, jubilant.all_agents_idle), 'db') == ['hello']


def test_a_failed_hook_is_an_error_until_it_is_resolved(juju: jubilant.Juju) -> None:
    assert 'not in an error state' in refusal(juju, 'resolved', 'db/0').stderr
    juju.model_config({'automatically-retry-hooks': False})
    juju.config('db', {'fail': True})
    db = wait(juju, jubilant.any_error).apps['db']
    assert db.app_status.message == db.units['db/0'].workload_status.message == 'hook failed: "config-changed"'

    juju.cli('resolved', 'db/0')
    wait(juju, jubilant.any_error)
    assert juju.debug_log().count('hook "config-changed" (via hook dispatching script: dispatch) failed') == 2
    juju.cli('resolved', '--all', '--no-retry')
    assert not jubilant.any_error(juju.status())
    juju.config('db', reset='fail')
    juju.model_config(reset='automatically-retry-hooks')
    settle(juju)


def test_model_config_edits_the_model(juju: jubilant.Juju) -> None:
    juju.model_config({'update-status-hook-interval': '90s'})
    assert kubectl(juju, 'get', 'model', str(juju.model))['spec']['updateStatusInterval'] == '90s'
    assert 'chart' in refusal(juju, 'model-config', 'juju-http-proxy=http://proxy').stderr
    juju.model_config(reset='update-status-hook-interval')
    assert juju.model_config()['update-status-hook-interval'] == '5m'


def test_trust_is_given_only_with_its_scope(juju: jubilant.Juju) -> None:
    assert '--scope=cluster' in refusal(juju, 'trust', 'web').stderr
    juju.trust('web', scope='cluster')
    assert juju.config('web', app_config=True)['trust'] is True
    assert kubectl(juju, 'get', 'capp', 'web')['spec']['trust'] == 'Cluster'
    juju.trust('web', remove=True)
    assert juju.config('web', app_config=True)['trust'] is False
