import pathlib
from typing import Any

import jubilant

from support import Charm, kubectl, refusal, wait


def exposing(juju: jubilant.Juju, kind: str) -> dict[str, Any] | None:
    return kubectl(juju, 'get', kind, 'db-exposed', '--ignore-not-found').get('spec')


def test_expose_makes_an_ingress_that_follows_its_settings(juju: jubilant.Juju) -> None:
    assert 'juju-external-hostname' in refusal(juju, 'expose', 'db').stderr
    juju.config('db', {'juju-external-hostname': 'db.example.org'})
    assert 'only a load balancer' in refusal(juju, 'expose', 'db', '--to-cidrs', '10.0.0.0/8').stderr
    assert not juju.status().apps['db'].exposed

    juju.cli('expose', 'db')
    assert juju.status().apps['db'].exposed
    juju.config('db', {'juju-external-hostname': 'sql.example.org'})
    assert 'refused' in refusal(juju, 'config', 'db', 'juju-external-hostname=192.0.2.1').stderr
    assert juju.config('db', app_config=True)['juju-external-hostname'] == 'sql.example.org'
    [rule] = (exposing(juju, 'ingress') or {})['rules']
    assert rule['host'] == 'sql.example.org'
    assert rule['http']['paths'][0]['backend']['service']['port'] == {'number': 5432}

    juju.cli('unexpose', 'db')
    juju.config('db', reset='juju-external-hostname')
    assert exposing(juju, 'ingress') is None
    assert exposing(juju, 'service') is None


def test_a_bundle_exposes_to_its_cidrs(juju: jubilant.Juju, charm: Charm, tmp_path: pathlib.Path) -> None:
    (tmp_path / 'bundle.yaml').write_text(f"""
bundle: kubernetes
applications:
  edge:
    charm: {charm('db')}
    scale: 0
    resources: {{image: localhost/busybox:1}}
    options: {{kubernetes-service-type: loadbalancer, kubernetes-service-annotations: team=blue}}
    exposed-endpoints: {{"": {{expose-to-cidrs: [10.0.0.0/8]}}}}
""")
    juju.deploy(tmp_path / 'bundle.yaml')
    balancer = {'type': 'LoadBalancer', 'annotations': {'team': 'blue'}}
    assert kubectl(juju, 'get', 'capp', 'edge')['spec']['expose'] == {**balancer, 'sourceRanges': ['10.0.0.0/8']}
    juju.cli('unexpose', 'edge')
    juju.cli('expose', 'edge')
    assert kubectl(juju, 'get', 'capp', 'edge')['spec']['expose'] == balancer
    juju.remove_application('edge')
    wait(juju, lambda status: 'edge' not in status.apps)
