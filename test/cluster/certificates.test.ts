import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:tls';
import { expect, test } from 'vitest';
import { configMaps, secrets } from '../../src/kube/resources.ts';
import {
  expiryOf,
  type KeyPair,
  renewedAuthority,
  serverName,
} from '../../src/operator/agent-api/http/certificates.ts';
import { kube, nodeIp, until } from '../support/cluster.ts';
import { Shard } from '../support/operator.ts';

const year = 365 * 86_400_000;

/** Rejects unless a client that trusts only `ca` accepts it. */
async function servedCertificate(shard: Shard, ca: string): Promise<X509Certificate> {
  const socket = connect({ host: nodeIp, port: Number(shard.settings.agentPort), servername: serverName, ca });
  await once(socket, 'secureConnect');
  const { raw } = socket.getPeerCertificate();
  socket.destroy();
  return new X509Certificate(raw);
}

test('a running operator renews its certificate and its CA, and pods that hold the old CA go on trusting it', async () => {
  await using shard = await Shard.create({ certificateSeconds: 60 });
  const metadata = { namespace: shard.stateNamespace, name: 'hookline-ca' };
  const model = await shard.newModel();
  await shard.start().serving;
  await model.apply(model.application('web', {}, { scale: 0 }));
  await model.ready();
  const handedOut = async () => (await model.get(configMaps, 'web-hookline')).data?.['ca.crt'] ?? '';
  const first = await servedCertificate(shard, await handedOut());

  // The CA that it would have, had it run for nine years.
  const old: KeyPair = await renewedAuthority(undefined, Date.now() - 9 * year);
  await kube.patch(secrets, metadata, { data: { 'tls.crt': btoa(old.cert), 'tls.key': btoa(old.key) } });

  const later = await until(() => servedCertificate(shard, old.cert));
  expect(later.validToDate.getTime()).toBeGreaterThan(first.validToDate.getTime());
  const renewed = atob((await kube.get(secrets, metadata))?.data?.['tls.crt'] ?? '');
  expect(expiryOf({ ...old, cert: renewed })).toBeGreaterThan(Date.now() + 9 * year);
  await until(async () => expect(await handedOut()).toBe(renewed));
  await servedCertificate(shard, renewed);
});
