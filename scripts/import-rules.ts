// Which way imports may point in src/.
import { posix } from 'node:path';

/** From the top down. A folder may import from its own row and from those below. */
const layers = [
  ['cli'],
  ['operator'],
  ['agent'],
  ['kube'],
  ['dashboard'],
  ['views'],
  ['lifecycle', 'workload'],
  ['charm'],
  ['api', 'protocol'],
];

const pureFolders = ['views', 'lifecycle', 'workload'];
const doesIo =
  /^((node:)?(child_process|cluster|dgram|dns|fs|http|http2|https|net|os|process|readline|timers|tls|tty|worker_threads)|pino|prom-client|undici|src\/charm\/sources)(\/|$)/;
/** Plain functions that live among those modules. */
const isPure = /^import \{( isIP(v4|v6)?,?)+ \} from 'node:net'|\/sources\/mirrors\.ts'$/;

/** The part of src/cli that reads flags and prints. The rest serves other front ends too, so it may not import this. */
const commandLine =
  /^(src\/cli\/(commands\/|terminal\/|juju\/|program\.ts|main\.ts|arguments\/arguments\.ts)|commander$)/;

interface Import {
  text: string;
  /** A package, or a path from the checkout's root. */
  target: string;
  typesOnly: boolean;
  line: number;
}

const statement =
  /^(?:import|export)\s+(type\s+)?(?:[\w\s{},*$]+?\sfrom\s+)?['"]([^'"]+)['"]|\bimport\(\s*['"]([^'"]+)['"]/gm;

function importsOf(file: string, source: string): Import[] {
  return [...source.matchAll(statement)].map((match) => {
    const specifier = match[2] ?? match[3] ?? '';
    return {
      text: match[0],
      target: specifier.startsWith('.') ? posix.join(posix.dirname(file), specifier) : specifier,
      typesOnly: match[1] !== undefined,
      line: source.slice(0, match.index).split('\n').length,
    };
  });
}

const folderOf = (path: string): string => /^src\/([^/]+)\//.exec(path)?.[1] ?? '';
const depthOf = (folder: string): number => layers.findIndex((layer) => layer.includes(folder));

function objection(file: string, { text, target, typesOnly }: Import): string | undefined {
  const folder = folderOf(file);
  const other = folderOf(target);
  if (depthOf(other) >= 0 && depthOf(other) < depthOf(folder))
    return `imports point down, and ${other} is above ${folder}`;
  if (folder === 'cli' && other === 'operator')
    return 'the command shares the planners with the operator, and nothing else';
  if (folder === 'agent' && other === 'kube') return 'the agent has no Kubernetes client';
  if (/^(scripts|test|bench)\//.test(target)) return 'the product does not depend on its workshop';
  if (folder === 'cli' && commandLine.test(target) && !commandLine.test(file))
    return 'only commands use the terminal; return data, or report through the session';
  if (typesOnly) return undefined;
  if (target.startsWith('@kubernetes/client-node') && folder !== 'kube') {
    return 'only src/kube loads the Kubernetes client; use `import type`';
  }
  if (pureFolders.includes(folder) && doesIo.test(target) && !isPure.test(text)) return `src/${folder} does no I/O`;
  return undefined;
}

/** One message for each import of a file in src/ that breaks a rule. */
export function importViolations(file: string, source: string): string[] {
  const folder = folderOf(file);
  if (depthOf(folder) < 0) return [`${file}: is in no layer; move it, or add its folder to scripts/import-rules.ts`];
  return importsOf(file, source).flatMap((found) => {
    const reason = objection(file, found);
    return reason ? [`${file}:${found.line}: cannot import ${found.target}: ${reason}`] : [];
  });
}
