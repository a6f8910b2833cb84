import { parseAllDocuments } from 'yaml';

export const webCharm = {
  'metadata.yaml': `name: web
requires: {db: {interface: sql}}
storage: {data: {type: filesystem}}
`,
  'config.yaml': 'options: {title: {type: string}, port: {type: int}, tls: {type: boolean}}\n',
  'actions.yaml': 'backup: {params: {target: {type: string}}}\n',
  dispatch: '#!/bin/sh\n',
};

export const sqlCharm = { 'metadata.yaml': 'name: sql\nprovides: {db: {interface: sql}}\n', dispatch: '#!/bin/sh\n' };

export const manifest = (kind: string, name: string, spec: string): string =>
  `apiVersion: hookline.dev/v1alpha1\nkind: ${kind}\nmetadata: {name: ${name}, namespace: shop}\nspec:\n${spec.replace(/^/gm, '  ')}\n`;

const marked = (text: string) => `\uFEFF${text}`;

/** The ways in which editors and shells save the same text. */
export const savedForms: Record<string, (text: string) => string | Buffer> = {
  CRLF: (text) => text.replaceAll('\n', '\r\n'),
  'a byte-order mark': marked,
  'a byte-order mark before a comment, and CRLF': (text) => marked(`# Ours.\n${text}`).replaceAll('\n', '\r\n'),
  'UTF-16': (text) => Buffer.from(marked(text), 'utf16le'),
  'empty documents': (text) => `---\n# Nothing.\n---\n${text.replaceAll('---\n', '---\n---\n')}---\n`,
  'no last line break': (text) => text.trimEnd(),
};

const listOf = (text: string) => ({
  apiVersion: 'v1',
  kind: 'List',
  items: parseAllDocuments(text).map((document) => document.toJS()),
});

/** And those in which tools write the same objects. */
export const manifestForms: typeof savedForms = {
  ...savedForms,
  'a List in JSON': (text) => JSON.stringify(listOf(text), null, '\t'),
  'a List with anchors': (text) =>
    `apiVersion: v1\nkind: List\nitems:\n${text
      .split('---\n')
      .map((one, index) => one.replace(/^apiVersion: (.*)/, index === 0 ? '<<: &ours {apiVersion: $1}' : '<<: *ours'))
      .map((one) => `- ${one.trimEnd().replaceAll('\n', '\n  ')}\n`)
      .join('')}`,
};
