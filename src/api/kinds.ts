import { actionKind } from './action.ts';
import { applicationKind } from './application.ts';
import type { Kind } from './fields.ts';
import { modelKind } from './model.ts';
import { relationKind } from './relation.ts';
import { unitKind } from './unit.ts';

export const kinds: readonly Kind[] = [modelKind, applicationKind, relationKind, actionKind, unitKind];
