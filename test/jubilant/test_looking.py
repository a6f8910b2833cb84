import json

import jubilant

from support import kubectl, refusal, settle


def test_status_describes_applications_units_relations_and_storage(juju: jubilant.Juju) -> None:
    status = settle(juju)
    assert (status.model.name, status.model.type, status.model.version) == (juju.model, 'caas', '3.6.11')
    db = status.apps['db']
    assert (db.charm, db.charm_origin, db.charm_rev, db.scale, db.version) == ('local:db-0', 'local', 0, 1, '16.4')
    assert db.base == jubilant.statustypes.FormattedBase('ubuntu', '24.04')
    assert db.address == kubectl(juju, 'get', 'service', 'db')['spec']['clusterIP']
    assert {name: [one.related_app for one in all] for name, all in db.relations.items()} == {
        'db': ['web'],
        'replicas': ['db'],
    }
    unit = db.units['db/0']
    assert (unit.leader, unit.open_ports, unit.provider_id) == (True, ['5432/tcp'], 'db-0')
    assert unit.address == kubectl(juju, 'get', 'pod', 'db-0')['status']['podIP']
    assert status.storage.storage['data/0'].attachments.units.keys() == {'db/0'}
    assert status.storage.volumes['0'].size == 20


def test_status_prints_tables_and_takes_patterns(juju: jubilant.Juju) -> None:
    rows = [line.split() for line in juju.cli('status', '--relations', 'db/*').splitlines()]
    assert ['db/0*', 'active', 'idle'] in [row[:3] for row in rows]
    assert ['db:db', 'web:db', 'sql', 'regular'] in rows
    assert not [row for row in rows if row[:1] == ['web/0*']]


def test_show_unit_has_the_far_side_of_each_relation(juju: jubilant.Juju) -> None:
    info = juju.show_unit('web/0')
    assert (info.charm, info.leader, info.life) == ('local:web-0', True, 'alive')
    [relation] = info.relation_info
    assert relation.app_data == {'uri': f'sql://db.{juju.model}'}
    assert relation.related_units['db/0'].data['role'] == 'primary'

    [peers] = json.loads(juju.cli('show-unit', 'db/0', '--endpoint=replicas', '--format=json'))['db/0']['relation-info']
    assert peers['local-unit']['in-scope']
    assert refusal(juju, 'show-unit', 'db/7').stderr == 'ERROR unit "db/7" not found\n'


def test_debug_log_follows_the_logging_config(juju: jubilant.Juju) -> None:
    log = juju.debug_log()
    assert 'WARNING unit.db/0.juju-log greeting with hello' in log
    assert 'ran "install" hook' in log
    assert 'quietly' not in log
    assert len(juju.debug_log(limit=3).splitlines()) == 3

    juju.model_config({'logging-config': '<root>=WARNING; unit=DEBUG'})
    log = juju.cli('debug-log', '--replay', '--no-tail', '--include', 'db')
    juju.model_config(reset='logging-config')
    assert 'quietly greeting' in log
    assert 'ran "install" hook' not in log
    assert 'unit-web-0' not in log


def test_a_model_answers_to_its_full_name(juju: jubilant.Juju) -> None:
    info = juju.show_model()
    assert (info.short_name, info.type, info.status.current) == (juju.model, 'kubernetes', 'available')
    assert info.model_uuid == juju.exec('echo -n $JUJU_MODEL_UUID', unit='db/0').stdout
    assert juju.show_model(f'{info.controller_name}:{info.name}').model_uuid == info.model_uuid
    assert info.name in [
        one['name'] for one in json.loads(juju.cli('models', '--format=json', include_model=False))['models']
    ]
    assert juju.version().tuple == (3, 6, 11)


def test_switch_chooses_the_model_for_commands_that_name_none(juju: jubilant.Juju) -> None:
    juju.cli('switch', str(juju.model), include_model=False)
    assert jubilant.Juju().status().model.name == juju.model
    assert 'not found' in refusal(juju, 'switch', 'nowhere', include_model=False).stderr
    assert juju.cli('switch', include_model=False) == f'hookline:admin/{juju.model}\n'
