import { expect, test } from 'vitest';
import { CopyRequests } from '../../src/operator/agent-api/copies.ts';
import { requestMs } from '../../src/protocol/limits.ts';

const charm = { sha256: 'a'.repeat(64) };

function start() {
  const clock = { now: 0 };
  const requests = new CopyRequests(() => clock.now);
  const asked = (...pods: string[]) => pods.filter((pod) => requests.mayAsk(charm, pod, pod === 'terminating'));
  return { clock, requests, asked };
}

test('one pod is asked for a copy, and asked again, unless another is about to go', () => {
  const { asked, requests } = start();
  expect(requests.isAwaited(charm)).toBe(false);
  expect(asked('first', 'second', 'first', 'terminating')).toEqual(['first', 'first', 'terminating']);
  expect(requests.isAwaited(charm)).toBe(true);
});

test('a pod that never delivers holds up neither the other pods nor their hooks', () => {
  const { clock, asked, requests } = start();
  asked('idle');
  clock.now = requestMs;
  expect(asked('idle', 'second', 'third')).toEqual(['idle', 'second', 'third']);
  expect(requests.isAwaited(charm)).toBe(false);
});

test('each holder of a resource is asked for its own copy', () => {
  const { requests } = start();
  expect(['blog', 'shop'].map((holder) => requests.mayAsk({ ...charm, holder }, holder, false))).toEqual([true, true]);
});

test('a copy that a full cache has dropped is asked for again after ten minutes, or as its pod goes', () => {
  const { clock, asked, requests } = start();
  asked('first');
  requests.received(charm);
  clock.now = 599_999;
  expect(asked('first', 'second', 'terminating')).toEqual(['terminating']);
  clock.now++;
  expect(asked('second', 'first')).toEqual(['second']);
});
