// The chart's alerts and dashboard, judged by the real promtool and by a real Prometheus that scrapes the operator.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { toolBin } from '../../../scripts/tools.ts';
import { pods, secrets } from '../../../src/kube/resources.ts';
import { folderOf } from '../../cli/hookline.ts';
import { kube, nodeIp, run, until } from '../../support/cluster.ts';
import { scrape } from '../../support/metrics.ts';
import { test } from '../../support/model.ts';
import { freePort } from '../../support/operator.ts';
import { checkout, helm } from './fixtures.ts';

const bin = toolBin('prometheus');
const chart = ['template', 'hookline', join(checkout, 'charts/hookline'), '--show-only=templates/monitoring.yaml'];
const enabled = ['serviceMonitor', 'alerts', 'dashboard'].map((part) => `--set=metrics.${part}.enabled=true`);
const backup = `--set=backup.enabled=true,backup.claimName=backups,backup.recipients={age1${'q'.repeat(58)}}`;
const rendered = await helm(...chart, ...enabled, backup);
const objects = parseAllDocuments(rendered).map((document) => document.toJS());
const [{ spec: monitor }, { spec: rules }, configMap] = ['ServiceMonitor', 'PrometheusRule', 'ConfigMap'].map((kind) =>
  objects.find((object) => object?.kind === kind),
);
const alerts: { alert: string }[] = rules.groups.flatMap((group: { rules: object[] }) => group.rules);

interface Panel {
  id: number;
  title: string;
  gridPos: Record<'x' | 'y' | 'w' | 'h', number>;
  targets?: { expr: string }[];
}

const dashboard: { panels: Panel[]; templating: { list: { name: string; type: string; query: string }[] } } =
  JSON.parse(configMap.data['hookline.json']);

test('promtool accepts the rules, and each alert fires when it should and not before', async () => {
  const tests = readFileSync(join(import.meta.dirname, 'alerts.promtool.yaml'), 'utf8');
  const at = folderOf({ 'rules.yaml': stringify(rules), 'tests.yaml': tests });
  for (const args of [
    ['check', 'rules', at('rules.yaml')],
    ['test', 'rules', at('tests.yaml')],
  ]) {
    const { code, stdout, stderr } = await run(join(bin, 'promtool'), args);
    expect(code, stdout + stderr).toBe(0);
  }
  const cases: { alertname: string; exp_alerts?: object[] }[] = parse(tests).tests.flatMap(
    (one: { alert_rule_test: object[] }) => one.alert_rule_test,
  );
  const fired = new Set(cases.filter(({ exp_alerts }) => exp_alerts).map(({ alertname }) => alertname));
  expect(alerts.filter(({ alert }) => !fired.has(alert))).toEqual([]);
});

test("the dashboard is labelled for Grafana's sidecar, and its panels have ids and places of their own", () => {
  expect(configMap.metadata.labels).toMatchObject({ grafana_dashboard: '1' });
  const { panels } = dashboard;
  expect(new Set(panels.map(({ id }) => id)).size).toBe(panels.length);
  const cells = panels.flatMap(({ gridPos: { x, y, w, h } }) =>
    Array.from({ length: w * h }, (_, cell) => 24 * (y + Math.floor(cell / w)) + x + (cell % w)),
  );
  expect(cells.toSorted((a, b) => a - b)).toEqual([...cells.keys()]);
});

async function replicaAddresses(): Promise<string[]> {
  const labelSelector = 'app.kubernetes.io/component=operator';
  const replicas = await kube.list(pods, { namespace: 'hookline-system', labelSelector });
  return replicas.flatMap(({ status }) => status?.podIP ?? []);
}

/** Scrapes the installed operator as its ServiceMonitor would. The alerts wait 2 s, where the chart's wait minutes. */
async function startPrometheus() {
  const targets = (await replicaAddresses()).map((address) => `${address}:8080`);
  const { name, key } = monitor.endpoints[0].authorization.credentials;
  const credentials = atob((await kube.get(secrets, { namespace: 'hookline-system', name }))?.data?.[key] ?? '');
  const at = folderOf({
    'rules.yaml': stringify({ groups: [{ name: 'hookline', rules: alerts.map((rule) => ({ ...rule, for: '2s' })) }] }),
    'prometheus.yaml': stringify({
      global: { scrape_interval: '2s', evaluation_interval: '1s' },
      rule_files: ['rules.yaml'],
      scrape_configs: [{ job_name: 'hookline', authorization: { credentials }, static_configs: [{ targets }] }],
    }),
  });
  const address = `${nodeIp}:${await freePort()}`;
  const flags = [`--config.file=${at('prometheus.yaml')}`, `--storage.tsdb.path=${at('data')}`];
  const server = spawn(join(bin, 'prometheus'), [...flags, `--web.listen-address=${address}`], { stdio: 'ignore' });
  onTestFinished(() => void server.kill('SIGKILL'));
  return async (path: string, query: Record<string, string> = {}) => {
    const answer = await (await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(query)}`)).json();
    expect(answer, JSON.stringify(query)).toMatchObject({ status: 'success' });
    return answer.data;
  };
}

test('in Prometheus an alert names the application whose hook fails, and every query of the dashboard finds data', async ({
  newModel,
}) => {
  const [model, ask] = await Promise.all([newModel({ retryHooks: false }), startPrometheus()]);
  model.on('broken', 'start', 'exit 1');
  await model.apply(model.application('broken'), model.application('sound', {}, { scale: 0 }));

  const firing = await until(async () => {
    const all: { state: string; labels: Record<string, string> }[] = (await ask('alerts')).alerts;
    const ours = all.filter(({ state, labels }) => state === 'firing' && labels.model === model.name);
    const names = ours.map(({ labels }) => `${labels.alertname} ${labels.application}`);
    expect(names.sort()).toEqual(['HooklineApplicationsStalled broken', 'HooklineUnitsInError broken']);
    return ours;
  });
  expect(firing[0]).toMatchObject({
    labels: { namespace: model.name },
    annotations: { summary: expect.stringContaining(`hookline why -n ${model.name} broken`) },
  });

  const valueFor = async (query: string) => Number((await ask('query', { query })).result[0]?.value[1]);
  expect(await valueFor(`count({__name__=~"hookline_.+",model="${model.name}"})`)).toBe(8 + 2 * 13);
  const hooks = `hookline_application_hooks_total{model="${model.name}",application="broken",outcome="failed"}`;
  expect(await valueFor(hooks)).toBe(1);

  // Any tenant's pod can reach the port.
  for (const address of await replicaAddresses()) {
    for (const token of [undefined, '', 'wrong']) {
      const open = await scrape(8080, address, token);
      expect(open).toMatchObject({ hookline_scrape_authenticated: 0, hookline_watches_broken: expect.any(Number) });
      expect(Object.keys(open).filter((series) => series.includes(model.name))).toEqual([]);
    }
  }

  const variables = { job: 'hookline', model: model.name, application: '.+', __rate_interval: '1m' };
  const filled = (text: string) => text.replace(/\$(\w+)/g, (_, name: keyof typeof variables) => variables[name]);
  const choices = { job: 'hookline', model: model.name, application: 'broken' } as Record<string, string>;
  for (const { name, query } of dashboard.templating.list.filter(({ type }) => type === 'query')) {
    const [, series, label] = /^label_values\((.+), (\w+)\)$/.exec(filled(query)) ?? [];
    expect(await ask(`label/${label}/values`, { 'match[]': series })).toContain(choices[name]);
  }
  const queries = dashboard.panels.flatMap(({ title, targets = [] }) => targets.map(({ expr }) => [title, expr]));
  expect(queries.length).toBeGreaterThan(15);
  for (const [title, expr] of queries) {
    // Only a series that really matches is data, so a fallback is left off.
    const query = filled(expr).replace(/ or vector\(0\)$/, '');
    await until(async () => expect((await ask('query', { query })).result, title).not.toEqual([]), 20_000);
  }
});
