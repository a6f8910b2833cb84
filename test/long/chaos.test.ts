// `CHAOS_SEED=7` repeats a run's steps; `CHAOS_STEPS` and `SLIP_ROUNDS` set its length.

import { test } from 'vitest';
import { runChaos } from '../support/chaos.ts';
import { runSlips } from '../support/slips.ts';

const seed = Number(process.env.CHAOS_SEED ?? Date.now() % 100_000);

test(`a model settles whole after chaos (seed ${seed})`, () => runChaos(seed, Number(process.env.CHAOS_STEPS ?? 60)));

test(`no slip costs a file or a password (seed ${seed})`, () => runSlips(seed, Number(process.env.SLIP_ROUNDS ?? 2)));
