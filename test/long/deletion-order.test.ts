import { test } from 'vitest';
import { everyDeletion, expectHooksDespite } from '../support/deletion-order.ts';

test.concurrent.for(everyDeletion)(
  'the hooks run when $order are deleted in the $propagation with the operator $operator',
  expectHooksDespite,
);
