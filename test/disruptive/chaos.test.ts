import { test } from 'vitest';
import { runChaos } from '../support/chaos.ts';

// A short run of `npm run test:chaos`. This seed kills the operator, a pod and the API server.
test('a model settles whole after chaos', () => runChaos(42, 5));
