import { expect, test } from 'vitest';
import { hookFeed } from '../../scripts/hook-feed.ts';
import type { HookRun, Unit } from '../../src/api/unit.ts';

const ran = (hook: string): HookRun => ({
  hook,
  startedAt: '2026-01-01T00:00:00Z',
  durationMs: 5,
  outcome: 'succeeded',
});
const unit = (name: string, ...hooks: string[]) =>
  ({ metadata: { name }, status: { history: hooks.map(ran) } }) as Unit;

test('each hook is shown once, as histories grow and lose their oldest entries', () => {
  const feed = hookFeed();
  const shown = [
    unit('web-0', 'install'),
    unit('web-1', 'install'),
    unit('web-0', 'install', 'config-changed', 'config-changed'),
    unit('web-0', 'config-changed', 'config-changed', 'start'),
  ].flatMap(feed);
  expect(shown.map((line) => line.trim().split(/\s+/).slice(1, 3).join(' '))).toEqual([
    'web/0 install',
    'web/1 install',
    'web/0 config-changed',
    'web/0 config-changed',
    'web/0 start',
  ]);
});
