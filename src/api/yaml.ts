/**
 * YAML that PyYAML, kubectl and Juju all read back as the same data. They follow YAML 1.1, each with departures of its
 * own, so whatever any of them could misread is spelled in the one way that they agree on.
 */
import { type ScalarTag, stringify, type ToStringOptions } from 'yaml';
import { escapeControls } from './json.ts';

// Wider than the library's rules for 1.1. Go drops every underscore before it tries a number, and knows 0o14 and 0X1F.
const numberLike = /^[-+]?(0[box][-+]?[\da-f]*|\d*(:\d+)*(\.\d*)?(e[-+]?\d+)?)$/i;
const otherType = /^(\d{4}-\d\d?-\d\d?([Tt ].*)?|=|<<)$/;

/** A block of lines can hold a tab, but not open with white space, nor end in more than one line break. */
const fitsBlock = (text: string): boolean => /^\S/.test(text) && /\S\n?$/.test(text);

function needsQuotes(text: string): boolean {
  if (!text.isWellFormed() || /[^\P{Cc}\t\n]/u.test(text) || escapeControls(text) !== text) return true;
  if (text.includes('\n')) return !fitsBlock(text);
  return /\t|^(---|\.\.\.)/.test(text) || otherType.test(text) || numberLike.test(text.replaceAll('_', ''));
}

const quote = (value: unknown): string => escapeControls(JSON.stringify(value));

/** Makes a tag that only writes. Its `test` is never run, but the library prefers a tag that has one. */
const writer = (type: string, identify: ScalarTag['identify'], write: (value: unknown) => string): ScalarTag => ({
  tag: `tag:yaml.org,2002:${type}`,
  default: true,
  test: /(?!)/,
  resolve: (text) => text,
  identify,
  stringify: ({ value }) => write(value),
});

const writers = [
  writer('str', (value) => typeof value === 'string' && needsQuotes(value), quote),
  // To PyYAML, 1e-7 is text: a float needs its point.
  writer(
    'float',
    (value) => typeof value === 'number' && /^-?\de/.test(String(value)),
    (value) => String(value).replace('e', '.0e'),
  ),
];

export function toYaml(value: unknown, layout: Pick<ToStringOptions, 'indentSeq'> & { sortMapEntries?: true } = {}) {
  // The library does not indent a block of lines at the top, which only YAML 1.2 allows.
  if (typeof value === 'string' && value.includes('\n')) return `${quote(value)}\n`;
  return stringify(value, {
    ...layout,
    compat: 'yaml-1.1',
    customTags: (tags) => [...writers, ...tags],
    aliasDuplicateObjects: false,
    lineWidth: 0,
  });
}
