import type { Application } from './application.ts';
import type { Model } from './model.ts';
import { annotations } from './names.ts';

/** By its spec or its annotation. Any value but `false` pauses, so that `True` or `yes` works in an incident. */
export const isPaused = (object: Model | Application | undefined): boolean =>
  object?.spec.paused === true ||
  (object?.metadata.annotations?.[annotations.paused] ?? 'false').toLowerCase() !== 'false';
