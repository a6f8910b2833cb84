import { expect, test } from 'vitest';
import { replyText } from '../../src/operator/agent-api/http/bodies.ts';
import { exactIntegersHeader } from '../../src/protocol/job.ts';

test('an agent that would round an integer gets its digits as text, and any other number as before', () => {
  const config = { id: 1234567890123456789n, float: 10n ** 18n, port: 80 };
  const rest = '"float":1000000000000000000,"port":80}';
  expect(replyText(config, { [exactIntegersHeader]: 'true' })).toBe(`{"id":1234567890123456789,${rest}`);
  expect(replyText(config, {})).toBe(`{"id":"1234567890123456789",${rest}`);
});
