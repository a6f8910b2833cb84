import hashlib
import json

import jubilant
import pytest

from support import kubectl, refusal, wait


def test_a_user_secret_has_revisions_and_a_name(juju: jubilant.Juju) -> None:
    uri = juju.add_secret('Root login', {'password': '0755'}, info='for tests')
    juju.update_secret('Root login', {'password': 'no'}, name='root')

    [listed] = juju.secrets()
    assert (listed.uri, listed.name, listed.owner, listed.description) == (uri, 'root', '<model>', 'for tests')
    first = juju.show_secret(uri, reveal=True, revision=1)
    assert (first.revision, first.content) == (2, {'password': '0755'})
    assert first.checksum == hashlib.sha256(b'{"password":"bm8="}').hexdigest()
    assert [one.revision for one in juju.show_secret('root', revisions=True).revisions or []] == [1, 2]

    juju.remove_secret(uri, revision=1)
    assert 'not found' in refusal(juju, 'show-secret', 'root', '--revision', '1').stderr
    assert 'already exists' in refusal(juju, 'add-secret', 'root', 'key=value').stderr
    assert refusal(juju, 'add-secret', 'other', 'Key=value').returncode == 2
    juju.remove_secret('root')
    missing = refusal(juju, 'show-secret', uri)
    assert (missing.returncode, 'not found' in missing.stderr) == (1, True)


def test_a_charm_follows_a_user_secret_while_it_is_granted(juju: jubilant.Juju) -> None:
    uri = juju.add_secret('login', {'user': 'ada'})
    juju.config('web', {'login': uri})
    with pytest.raises(jubilant.TaskError, match='permission denied'):
        juju.run('web/0', 'whoami', {'secret-id': str(uri)})

    juju.grant_secret('login', ['db', 'web'])
    assert kubectl(juju, 'get', 'capp', 'web')['spec']['secrets'] == ['login']
    assert [one.target for one in juju.show_secret(uri).access or []] == ['application-db', 'application-web']
    assert juju.run('web/0', 'whoami', {'secret-id': str(uri)}).results == {'user': 'ada'}

    # The charm takes the change only if the event's id is the one in its option.
    juju.update_secret(uri, {'user': 'grace'}, auto_prune=True)
    assert juju.run('web/0', 'whoami', {'secret-id': str(uri)}).results == {'user': 'grace'}

    juju.cli('revoke-secret', 'login', 'db')
    with pytest.raises(jubilant.TaskError, match='permission denied'):
        juju.exec('secret-get', uri, unit='db/0')

    juju.config('web', reset='login')
    juju.remove_secret('login')
    assert 'secrets' not in kubectl(juju, 'get', 'capp', 'web')['spec']
    again = juju.add_secret('login', {'user': 'ada'})
    juju.remove_secret(again)
    assert again != uri
    wait(juju, jubilant.all_agents_idle)


def test_a_charms_secret_is_shown_and_not_changed(juju: jubilant.Juju) -> None:
    script = 'uri=$(secret-add --label client --rotate monthly password=one); secret-grant $uri -r $(relation-ids db)'
    juju.exec(script, unit='db/0')

    [listed] = juju.secrets(owner='application-db')
    assert (listed.owner, listed.label, listed.rotation, listed.revision) == ('db', 'client', 'monthly', 1)
    assert json.loads(juju.cli('list-secrets', '--owner', 'application-web', '--format', 'json')) == {}
    shown = json.loads(juju.cli('show-secret', 'client', '--reveal', '--format', 'json'))[listed.uri.unique_identifier]
    assert shown['content'] == {'Data': {'password': 'one'}}
    assert shown['access'] == [{'target': 'application-web', 'scope': 'relation-web.db#db.db', 'role': 'view'}]
    assert 'permission denied' in refusal(juju, 'remove-secret', listed.uri).stderr
    juju.exec('secret-remove', listed.uri, unit='db/0')
