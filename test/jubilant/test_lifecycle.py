"""One story, in order: a bundle is deployed, refreshed, scaled, offered and removed."""

import pathlib
from collections.abc import Iterator

import jubilant
import pytest
import pytest_jubilant

from support import STORE_IMAGE, Charm, kubectl, refusal, said, settle, wait


@pytest.fixture(scope='module')
def shop(juju_factory: pytest_jubilant.JujuFactory) -> jubilant.Juju:
    """A model as `pytest-jubilant` makes one, with its architecture as a constraint."""
    return juju_factory.get_juju('shop')


@pytest.fixture(scope='module')
def front() -> Iterator[jubilant.Juju]:
    with jubilant.temp_model(config={'update-status-hook-interval': '1h'}) as juju:
        yield juju


def test_a_bundle_is_deployed_with_its_overlay(shop: jubilant.Juju, charm: Charm, tmp_path: pathlib.Path) -> None:
    bundle, overlay = tmp_path / 'bundle.yaml', tmp_path / 'overlay.yaml'
    bundle.write_text(f"""
        bundle: kubernetes
        applications:
          db: {{charm: {charm('db')}, scale: 1, trust: true, resources: {STORE_IMAGE}, constraints: mem=16M}}
          web: {{charm: web, channel: stable, scale: 1, options: {{title: plain}}}}
        relations: [[db, 'web:db']]
    """)
    overlay.write_text("""
        applications:
          web:
            options: {title: overlaid}
            constraints: tags=^spot=true,anti-pod.tier=batch,anti-pod.topology-key=kubernetes.io/hostname
          db: {offers: {sql: {endpoints: [db]}}}
    """)
    assert '--trust' in refusal(shop, 'deploy', str(bundle)).stderr
    assert not shop.status().apps

    shop.deploy(bundle, overlays=[overlay], trust=True)
    status = settle(shop)
    web = status.apps['web']
    assert (web.charm_origin, web.charm_rev, web.charm_channel) == ('charmhub', 11, 'latest/stable')
    assert status.offers['sql'].endpoints['db'].interface == 'sql'
    assert shop.run('web/0', 'page').results == {'text': 'published page 1', 'title': 'overlaid'}
    assert [shop.config(app, app_config=True)['trust'] for app in ('db', 'web')] == [True, False]
    pod = kubectl(shop, 'get', 'pod', 'db-0')['spec']
    assert pod['nodeSelector'] == {'kubernetes.io/arch': shop.model_constraints()['arch']}
    assert pod['containers'][0]['resources']['requests'] == {'memory': '16Mi'}
    assert kubectl(shop, 'get', 'pod', 'web-0')['spec']['affinity'].keys() == {'nodeAffinity', 'podAntiAffinity'}


def test_a_deploy_that_cannot_work_leaves_nothing(shop: jubilant.Juju, charm: Charm) -> None:
    assert 'already exists' in refusal(shop, 'deploy', 'web').stderr
    assert 'no charm of that name' in refusal(shop, 'deploy', 'wed').stderr
    assert 'has no image' in refusal(shop, 'deploy', charm('db'), 'other').stderr
    assert 'already exists' in refusal(shop, 'integrate', 'web', 'db').stderr
    assert shop.status().apps.keys() == {'db', 'web'}


def test_a_charmhub_name_may_be_a_bundle(shop: jubilant.Juju) -> None:
    shop.deploy('web-bundle')
    assert shop.status().apps.keys() == {'db', 'web', 'site'}
    assert shop.config('site') == {'title': 'bundled'}
    shop.remove_application('site', force=True)
    wait(shop, lambda status: 'site' not in status.apps)


def test_refresh_follows_a_channel(shop: jubilant.Juju) -> None:
    shop.refresh('web')
    assert jubilant.all_agents_idle(shop.status())
    shop.refresh('web', channel='edge', config={'title': 'fresh'})
    web = wait(shop, jubilant.all_active).apps['web']
    assert (web.charm_rev, web.charm_channel, web.version) == (12, 'latest/edge', '2')
    assert shop.run('web/0', 'page').results == {'text': 'published page 2', 'title': 'fresh'}


def test_units_are_added_and_removed(shop: jubilant.Juju) -> None:
    shop.add_unit('web')
    assert settle(shop).apps['web'].units.keys() == {'web/0', 'web/1'}
    assert 'named units' in refusal(shop, 'remove-unit', 'web/0').stderr
    shop.remove_unit('web', num_units=1)
    assert settle(shop).apps['web'].units.keys() == {'web/0'}


def test_a_removed_relation_is_broken(shop: jubilant.Juju) -> None:
    shop.remove_relation('web', 'db')
    assert said(wait(shop, jubilant.all_agents_idle), 'web') == ['needs a db']
    wait(shop, lambda status: not status.apps['web'].relations)
    shop.cli('scale-application', 'web', '0')
    wait(shop, lambda status: not status.apps['web'].units)


def test_an_offer_is_consumed_under_another_name(shop: jubilant.Juju, front: jubilant.Juju, charm: Charm) -> None:
    shop.offer('db', endpoint='db', name='orders')
    front.deploy(charm('web'))
    assert 'not found' in refusal(front, 'consume', f'{shop.model}.odrers').stderr
    front.consume(f'{shop.model}.orders', 'far', owner='admin')
    front.integrate('web', 'far')
    status = settle(front)
    assert said(status, 'web') == [f'using sql://db.{shop.model}']
    assert status.apps['web'].relations['db'][0].related_app == 'far'
    assert status.app_endpoints['far'].relations == {'db': ['web']}
    assert front.show_unit('web/0').relation_info[0].related_units['far/0'].data['role'] == 'primary'
    assert shop.status().offers['orders'].total_connected_count == 1
    assert '1 relation' in refusal(shop, 'remove-offer', f'{shop.model}.orders', include_model=False).stderr


def test_the_same_file_again_brings_a_new_pod(front: jubilant.Juju, charm: Charm) -> None:
    before = kubectl(front, 'get', 'pod', 'web-0')['metadata']['uid']
    front.refresh('web', path=charm('web'))
    assert settle(front).apps['web'].charm_rev == 1
    assert kubectl(front, 'get', 'pod', 'web-0')['metadata']['uid'] != before


def test_an_offer_is_given_up_and_withdrawn(shop: jubilant.Juju, front: jubilant.Juju) -> None:
    front.cli('remove-saas', 'far')
    assert not wait(front, jubilant.all_blocked).app_endpoints
    wait(shop, lambda status: status.offers['orders'].total_connected_count == 0)
    shop.cli('remove-offer', f'{shop.model}.orders', f'{shop.model}.sql', include_model=False)
    assert not kubectl(shop, 'get', 'capp', 'db')['spec'].get('offers')


def test_a_removed_application_keeps_its_volume_and_a_namesake_starts_empty(shop: jubilant.Juju, charm: Charm) -> None:
    shop.exec('touch /srv/data/rows', unit='db/0')
    assert 'aborted' in refusal(shop, 'remove-application', 'db').stderr
    shop.remove_application('db', 'web')
    wait(shop, lambda status: not status.apps)
    assert len(kubectl(shop, 'get', 'pv', '-l', f'hookline.dev/released-from={shop.model}')['items']) == 1

    shop.deploy(charm('db'), resources=STORE_IMAGE)
    assert shop.exec('ls /srv/data', unit='db/0').stdout == ''


def test_a_destroyed_model_takes_all_its_volumes_and_frees_its_name(shop: jubilant.Juju) -> None:
    name = str(shop.model)
    assert '--destroy-storage' in refusal(shop, 'destroy-model', name, '--no-prompt', include_model=False).stderr
    shop.destroy_model(name, destroy_storage=True)
    shop.add_model(name)
    assert not shop.status().apps
    assert not [one for one in kubectl(shop, 'get', 'pv')['items'] if one['spec']['claimRef']['namespace'] == name]
