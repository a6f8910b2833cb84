// `CHAOS_SEED=7` repeats a run's steps; `CHAOS_STEPS` sets its length.
import { test } from 'vitest';
import { runChaos } from '../support/chaos.ts';

const seed = Number(process.env.CHAOS_SEED ?? Date.now() % 100_000);

test(`a model settles whole after chaos (seed ${seed})`, () => runChaos(seed, Number(process.env.CHAOS_STEPS ?? 60)));
