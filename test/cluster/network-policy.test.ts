// The local cluster's network enforces no policy, so this shows what the API server is given, and when.
import { expect } from 'vitest';
import { applications, models, networkPolicies, relations } from '../../src/kube/resources.ts';
import { until } from '../support/cluster.ts';
import { sql, test, web } from '../support/model.ts';

const inNamespace = (name: string) => ({ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } } });

test("an application's NetworkPolicy follows its Model, its relations and its exposure", async ({ newModel }) => {
  const [data, blog] = await Promise.all([newModel({ networkPolicy: { enabled: true } }), newModel()]);
  const ask = (networkPolicy: object) => data.patch(models, data.name, { spec: { networkPolicy } });
  const admits = (...ingress: object[]) =>
    until(async () => {
      expect((await data.get(networkPolicies, 'sql-hookline')).spec).toEqual({
        podSelector: { matchLabels: { 'app.kubernetes.io/name': 'sql' } },
        policyTypes: ['Ingress'],
        ingress,
      });
    });
  const home = inNamespace(data.name);
  await data.apply(data.application('sql', sql, { scale: 0, offers: { db: { models: [blog.name] } } }));
  await admits({ from: [home] });

  await blog.apply(blog.application('web', web, { scale: 0 }), blog.relation('web-db', ['web', `${data.name}/sql:db`]));
  const consumer = { ...inNamespace(blog.name), podSelector: { matchLabels: { 'app.kubernetes.io/name': 'web' } } };
  await admits({ from: [home, consumer] });
  expect(await blog.list(networkPolicies)).toEqual([]);
  await blog.remove(relations, 'web-db');
  await data.change('sql', { expose: { type: 'NodePort', ports: [5432] } });
  await admits({ from: [home] }, { ports: [{ port: 5432, protocol: 'TCP' }] });
  await data.change('sql', { expose: null });

  await ask({ allowFrom: [{ ipBlock: { cidr: 'the office' } }] });
  await data.reaches(applications, 'sql', { kind: 'stalled', message: /NetworkPolicy sql-hookline.*the office/ });
  await ask({ allowFrom: [{ ipBlock: { cidr: '192.0.2.0/24' } }] });
  await admits({ from: [home, { ipBlock: { cidr: '192.0.2.0/24' } }] });
  await data.ready();

  await ask({ except: ['sql'] });
  await data.gone(networkPolicies, 'sql-hookline');
  await ask({ except: null, allowFrom: null });
  await admits({ from: [home] });
  await data.remove(applications, 'sql');
  await data.gone(networkPolicies, 'sql-hookline');
});
