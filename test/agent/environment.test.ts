import { expect, test } from 'vitest';
import { hookEnvironment } from '../../src/agent/environment.ts';
import { describePod } from '../../src/agent/pod.ts';
import { job } from './jobs.ts';

const pod = describePod({ POD_NAME: 'web-0' }, []);

test('what Juju leaves empty on Kubernetes is set all the same, for charms under `set -u`', () => {
  expect(hookEnvironment(pod, job({}))).toMatchObject({
    JUJU_MACHINE_ID: '',
    JUJU_PRINCIPAL_UNIT: '',
    JUJU_AVAILABILITY_ZONE: '',
    JUJU_CHARM_FTP_PROXY: '',
  });
});

test("a hook gets the container's variables that the spec has named, and no other", () => {
  const env = { POD_NAME: 'web-0', TZ: 'UTC', LANG: 'fr', PATH: '/opt/bin', REDIS_PORT: 'tcp://10.0.0.1:6379' };
  const given = hookEnvironment(describePod({ ...env, HOOKLINE_HOOK_VARIABLES: 'TZ,LANG,PATH' }, []), job({}));
  expect(given).toMatchObject({ TZ: 'UTC', LANG: 'fr', PATH: `${pod.toolsDir}:/opt/bin:/charm/bin` });
  expect(Object.keys(given).filter((name) => /REDIS|POD_|HOOKLINE/.test(name))).toEqual([]);
});
