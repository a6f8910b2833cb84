import { expect, test } from 'vitest';
import { importViolations } from '../../scripts/import-rules.ts';

test.for([
  ['src/cli/a.ts', "import { a } from '../workload/a.ts';"],
  ['src/workload/a.ts', "import { a } from '../lifecycle/a.ts';"],
  ['src/charm/sources/a.ts', "import { a } from '../../api/a.ts';"],
  ['src/kube/a.ts', "import { KubeConfig } from '@kubernetes/client-node';"],
  ['src/workload/a.ts', "import type { V1Pod } from '@kubernetes/client-node';"],
  ['src/lifecycle/a.ts', "import { hash } from 'node:crypto';"],
  ['src/lifecycle/a.ts', "import { isIPv6 } from 'node:net';"],
  ['src/workload/a.ts', "import { a } from '../charm/sources/mirrors.ts';"],
  ['src/views/a.ts', "import { a } from '../lifecycle/a.ts';"],
  ['src/cli/commands/a.ts', "import { a } from '../terminal/a.ts';"],
  ['src/cli/terminal/a.ts', "import { a } from '../cluster/a.ts';"],
  ['src/api/a.ts', "export const text = '../cli/a.ts';"],
] as const)('%s may hold: %s', ([file, source]) => {
  expect(importViolations(file, source)).toEqual([]);
});

test.for([
  ['src/api/a.ts', "import type { A } from '../charm/a.ts';", 'charm is above api'],
  ['src/charm/sources/a.ts', "import {\n  a,\n  b,\n} from '../../kube/a.ts';", 'kube is above charm'],
  ['src/kube/a.ts', "export * from '../operator/a.ts';", 'operator is above kube'],
  ['src/agent/a.ts', "const a = await import('../operator/a.ts');", 'operator is above agent'],
  ['src/cli/a.ts', "import type { A } from '../operator/a.ts';", 'shares the planners'],
  ['src/agent/a.ts', "import { a } from '../kube/a.ts';", 'no Kubernetes client'],
  ['src/cli/a.ts', "import { type V1Pod } from '@kubernetes/client-node';", 'only src/kube'],
  ['src/lifecycle/a.ts', "import { readFile } from 'node:fs/promises';", 'does no I/O'],
  ['src/workload/a.ts', "import '../charm/sources/url.ts';", 'does no I/O'],
  ['src/cli/a.ts', "import { run } from '../../scripts/process.ts';", 'workshop'],
  ['src/lifecycle/a.ts', "import { connect, isIP } from 'node:net';", 'does no I/O'],
  ['src/views/a.ts', "import type { Kube } from '../kube/client.ts';", 'kube is above views'],
  ['src/views/a.ts', "import { table } from '../cli/terminal/terminal.ts';", 'cli is above views'],
  ['src/views/a.ts', "import { readFile } from 'node:fs/promises';", 'does no I/O'],
  ['src/cli/operations/a.ts', "import { say } from '../terminal/terminal.ts';", 'only commands'],
  ['src/cli/cluster/a.ts', "import type { A } from '../commands/a.ts';", 'only commands'],
  ['src/cli/operations/a.ts', "import { Command } from 'commander';", 'only commands'],
  ['src/utils/a.ts', '', 'in no layer'],
] as const)('%s may not hold: %s', ([file, source, reason]) => {
  expect(importViolations(file, source)).toEqual([expect.stringContaining(reason)]);
});
