// A setup file that makes a project's test files take turns, while other projects use the remaining workers.
// The lock is an abstract socket: it belongs to the cluster's network namespace, and is freed if its process dies.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { afterAll, beforeAll } from 'vitest';
import { until } from './cluster.ts';

const longestWaitMs = 900_000;
const lock = createServer();

beforeAll(async () => {
  await until(() => once(lock.listen('\0hookline-disruptive-test'), 'listening'), longestWaitMs);
}, longestWaitMs);

afterAll(() => void lock.close());
