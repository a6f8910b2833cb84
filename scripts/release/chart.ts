// A release's chart, and what it renders.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Document, parseAllDocuments, parseDocument } from 'yaml';
import type { KubeObject } from '../../src/api/kubernetes.ts';
import { output } from '../process.ts';
import { toolBin } from '../tools.ts';
import { imageAnnotation } from './plan.ts';

const helm = (...args: string[]): string => output([join(toolBin('clients'), 'helm'), ...args]);

function edit(file: string, change: (document: Document) => void): void {
  const document = parseDocument(readFileSync(file, 'utf8'));
  change(document);
  writeFileSync(file, document.toString({ lineWidth: 0, flowCollectionPadding: false }));
}

/**
 * Makes the released image the chart's default. The digest is no value, since it would then overrule a user's `image.tag`,
 * and `helm upgrade --reuse-values` would carry it into the next release.
 */
export function stampChart(chart: string, image: { repository: string; version: string; digest: string }): void {
  edit(join(chart, 'values.yaml'), (values) => values.setIn(['image', 'repository'], image.repository));
  edit(join(chart, 'Chart.yaml'), (metadata) => {
    for (const key of ['version', 'appVersion']) metadata.set(key, image.version);
    metadata.setIn(['annotations', imageAnnotation], image.digest);
  });
}

export function packageChart(chart: string, destination: string): void {
  helm('package', chart, '--destination', destination);
}

/** Its objects and hooks, as the oldest Kubernetes that it allows would get them. */
export function renderChart(chart: string, namespace: string, valuesFile?: string): KubeObject[] {
  const values = valuesFile ? ['--values', valuesFile] : [];
  const text = helm('template', 'hookline', chart, '--namespace', namespace, '--kube-version=1.30.0', ...values);
  return parseAllDocuments(text, { version: '1.1' }).flatMap((document) => document.toJS() ?? []);
}
