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
