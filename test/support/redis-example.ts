// The charms of examples/redis, as Applications of a test's model. They need Pebble; see `hasPebble`.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { redisCharms } from '../../scripts/test-inputs.ts';
import type { TestModel } from './model.ts';
import { upload } from './workloads.ts';

async function example(model: TestModel, name: 'redis' | 'client', spec: object) {
  const charm = await upload(model, readFileSync(join(await redisCharms(), `${name}.charm`)));
  return model.application(name, {}, { charm, ...spec });
}

/**
 * `redis:redis` answers with `host` and `port` of the primary, and `secret`, whose one field is `password`. The action
 * `rotate-password` on `redis/leader` changes that.
 */
export const redisExample = (model: TestModel, spec: object = {}) =>
  example(model, 'redis', { resources: { 'redis-image': { image: 'localhost/redis:7' } }, ...spec });

/** Its actions are `put` (key, value, replicas) and `get` (key). */
export const clientExample = (model: TestModel, spec: object = {}) => example(model, 'client', spec);
