"""The real `charm-refresh` library, which steers a rollout through the StatefulSet's partition."""

import os

import jubilant

from support import Charm, said, settle, wait


def is_paused(status: jubilant.Status) -> bool:
    return status.apps['rolling'].is_blocked and jubilant.all_agents_idle(status)


def test_a_refresh_pauses_is_rolled_back_and_is_resumed(charm: Charm) -> None:
    with jubilant.temp_model() as juju:
        juju.deploy(charm('rolling'), num_units=2, trust=True, resources={'image': os.environ['TEST_IMAGE']})
        assert said(settle(juju), 'rolling') == ['1.0.0', '1.0.0']
        assert 'ready for refresh' in juju.run('rolling/leader', 'pre-refresh-check').results['result']

        juju.refresh('rolling', path=charm('rolling-2'))
        status = wait(juju, is_paused)
        assert 'run `resume-refresh`' in status.apps['rolling'].app_status.message
        assert said(status, 'rolling') == ['1.0.0', '1.1.0']
        assert status.apps['rolling'].units['rolling/0'].upgrading_from == 'local:rolling-0'

        juju.refresh('rolling', path=charm('rolling'))
        # As in Juju, a rollback is one more refresh, and pauses like the first.
        assert said(wait(juju, is_paused), 'rolling') == ['1.0.0', '1.0.0']

        juju.refresh('rolling', path=charm('rolling-2'))
        assert said(wait(juju, is_paused), 'rolling') == ['1.0.0', '1.1.0']
        assert 'Unit 0 is refreshing next' in juju.run('rolling/leader', 'resume-refresh').results['result']
        assert said(settle(juju), 'rolling') == ['1.1.0', '1.1.0']
