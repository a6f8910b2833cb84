import { expect, test } from 'vitest';
import { LineLogger, Log } from '../../src/agent/log.ts';
import { limits } from '../../src/protocol/limits.ts';

function record(act: (log: Log) => void): string[] {
  let text = '';
  act(new Log((more) => (text += more), 'start'));
  return text
    .trimEnd()
    .split('\n')
    .map((line) => line.replace(/^\d{4}-\S+Z /, ''));
}

test("a charm's text cannot drive a terminal or forge a line", () => {
  expect(record((log) => log.charm('INFO', 'juju-log', '\x1b[2J\u009b\u202ea\rb\r\nagent: started\t!'))).toEqual([
    'INFO start juju-log: \\x1b[2J\\x9b\\u202ea\\x0db',
    'INFO start juju-log: agent: started\t!',
  ]);
});

test('output is logged by whole lines and characters, and a long line is cut', () => {
  const lines = record((log) => {
    const stream = new LineLogger(log, 'stderr');
    for (const byte of Buffer.from('é\n')) stream.write(Buffer.of(byte));
    for (let part = 0; part < 10; part++) stream.write(Buffer.alloc(10_000, 'x'));
    stream.write(Buffer.from('\nlast'));
    stream.flush();
  });
  expect(lines).toEqual(
    ['é', `${'x'.repeat(16 * 1024 - 3)}...`, 'last'].map((text) => `WARNING start stderr: ${text}`),
  );
});

test("output past the limit is dropped with one notice, and the hook's end still shows", () => {
  const lines = record((log) => {
    for (let line = 0; line < 2000; line++) log.charm('DEBUG', 'stdout', 'x'.repeat(10_000));
    log.ended({ ticket: '', startedAt: 0, durationMs: 12, outcome: 'failed', exitCode: 3, progress: {}, effects: {} });
  });
  expect(lines.length).toBeLessThan(limits.hookOutput / 10_000 + 3);
  expect(lines.filter((line) => line.includes('agent:'))).toEqual([
    `WARNING start agent: output passed ${limits.hookOutput} bytes; dropping the rest`,
    'ERROR start agent: ended outcome=failed exit=3 duration=12ms',
  ]);
});
