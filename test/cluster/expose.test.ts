// One application, exposed in each way in turn. The test stands in for a load balancer and an ingress controller.
import { expect } from 'vitest';
import { applications, ingresses, models, services } from '../../src/kube/resources.ts';
import { hookline, printed, refusal } from '../cli/hookline.ts';
import { kubectl, nodeIp, operatorWrites, until } from '../support/cluster.ts';
import { test } from '../support/model.ts';

test('expose follows the charm, says what is true, and can always be changed or taken back', async ({ model }) => {
  const words = (line: string) => ['-n', model.name, ...line.split(' ')];
  const status = async () => (await model.get(applications, 'web')).status?.expose;
  const exposed = () => model.get(services, 'web-exposed');
  const publish = (kind: string, ip: string) => {
    const patch = JSON.stringify({ status: { loadBalancer: { ingress: [{ ip }] } } });
    return kubectl(...words(`patch ${kind} web-exposed --subresource=status --type=merge -p`), patch);
  };

  await model.apply(model.application('web', {}, { expose: { type: 'NodePort' } }));
  await model.reaches(applications, 'web', { reason: 'NotExposed', message: 'until the charm opens a port' });
  const hooks = model.hooks('web/0');
  await model.exec('web/0', 'open-port 8080');
  await model.ready();
  await model.inPod('web/0', ['bash', '-c', 'cd /tmp; echo hi >page; setsid python3 -m http.server 8080 &>log &']);
  const nodePort = (await status())?.ports[0]?.nodePort;
  await until(async () => expect(await (await fetch(`http://${nodeIp}:${nodePort}/page`)).text()).toBe('hi\n'));
  expect(await printed(...words('status'))).toContain(`node port ${nodePort}/tcp`);

  // As a charm patches its Service.
  const patch = { spec: { type: 'NodePort', ports: [{ name: 'admin', port: 9000, targetPort: 9001 }] } };
  await kubectl(...words('patch service web -p'), JSON.stringify(patch));
  await until(async () => expect((await status())?.ports).toMatchObject([{ port: 8080, nodePort }, { port: 9000 }]));

  const balanced = await hookline(...words('expose web --type loadbalancer --class a.org/one --annotation a=b'));
  expect(balanced.stdout).toContain('LoadBalancer, no address yet');
  await model.reaches(applications, 'web', { kind: 'waiting', message: 'waiting for a load balancer' });
  await publish('service', '192.0.2.7');
  await model.ready();
  expect(await model.exec('web/0', 'unit-get public-address')).toBe('192.0.2.7');
  expect(await refusal(...words('expose web --source-range everybody'))).toMatch(/nothing has changed.*write a CIDR/);

  await printed(...words('expose web --class a.org/two --source-range 10.0.0.0/8'));
  await until(async () => {
    const spec = { loadBalancerClass: 'a.org/two', loadBalancerSourceRanges: ['10.0.0.0/8'] };
    expect(await exposed()).toMatchObject({ metadata: { annotations: { a: 'b' } }, spec });
    expect(await status()).not.toHaveProperty('address');
  });
  expect(await refusal(...words('expose web --type nodeport'))).toContain('cannot keep its source ranges');

  const routed = { type: 'Ingress', host: 'blog.example.org', tlsSecretName: 'tls', annotations: { c: 'd' } };
  await model.change('web', { expose: { ...routed, className: null, sourceRanges: null } });
  await model.reaches(applications, 'web', { kind: 'stalled', reason: 'ExposeNotAllowed' });
  await printed('add-model', model.name, '--allow-expose', 'ingress', '--allow-ingress-host', '*.example.org');
  await model.ready();
  expect((await exposed()).spec).toMatchObject({ type: 'ClusterIP', ports: [{ port: 8080 }] });
  expect((await exposed()).metadata.annotations).not.toHaveProperty('a');
  expect((await model.get(ingresses, 'web-exposed')).metadata.annotations).toMatchObject({ c: 'd' });
  expect(await status()).toEqual({ type: 'Ingress', ports: [{ port: 8080, protocol: 'TCP' }] });
  const writes = () => operatorWrites(model.name).filter((write) => /services|ingresses/.test(write));
  const settled = writes();
  await publish('ingress', '192.0.2.8');
  await until(async () => expect(await status()).toMatchObject({ url: 'https://blog.example.org/' }));
  expect(writes()).toEqual(settled);

  // An administrator's limit holds at once, though the tenant has paused it.
  await model.change('web', { paused: true });
  await model.reaches(applications, 'web', { reason: 'Paused' });
  await printed('add-model', model.name, '--allow-ingress-host', 'other.org');
  await until(async () => expect(await status()).toBeUndefined());
  await model.change('web', { paused: null, expose: null });
  await model.patch(models, model.name, { spec: { allowExpose: null } });

  expect(await printed(...words('expose web --type nodeport --port 8080 --wait'))).toContain('exposed: node port');
  expect(await printed(...words('unexpose web'))).toBe('application/web configured\n');
  expect([await model.find(services, 'web-exposed'), await model.list(ingresses)]).toEqual([undefined, []]);
  expect((await model.get(services, 'web')).spec).toMatchObject({ type: 'NodePort', ports: { length: 2 } });
  expect(model.hooks('web/0')).toEqual(hooks);
});
