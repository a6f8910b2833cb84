/** Reads the logs of a model's pods, merged by time. */
import { createInterface } from 'node:readline';
import type { Pod } from '../../api/kubernetes.ts';
import { labels } from '../../api/names.ts';
import { durationMs } from '../../api/quantities.ts';
import { byText } from '../../api/records.ts';
import { pause } from '../../kube/backoff.ts';
import type { LogOptions } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import { applications, pods } from '../../kube/resources.ts';
import { levels, parseHookLine } from '../../views/hook-log.ts';
import { jujuName } from '../../views/names.ts';
import { find, findUnit, requireModel, type Session } from '../cluster/session.ts';

export interface LogQuery {
  container: string;
  follow?: boolean;
  tail?: number;
  since?: string;
  level?: string;
}

export interface LogLine {
  unit: string;
  /** The kubelet's time stamp, whose fixed width lets it be compared as text. */
  at: string;
  text: string;
}

async function* linesOf({ kube }: Session, pod: Pod, query: LogOptions): AsyncGenerator<LogLine> {
  const input = await kube.logs(pod.metadata, { ...query, timestamps: true }).catch((error: unknown) => {
    // Its container has yet to start, or the pod has just gone.
    if (!hasCode(error, 400, 404)) throw error;
  });
  if (!input) return;
  for await (const line of createInterface({ input, crlfDelay: Infinity })) {
    const [, at, text = ''] = /^(\d{4}-\S+) (.*)$/s.exec(line) ?? [];
    if (at) yield { unit: jujuName(pod), at, text };
  }
}

/** Checks the names, and gives a function that lists their current pods. */
async function selection(session: Session, names: string[], container: string): Promise<() => Promise<Pod[]>> {
  const chosen = new Set<string>();
  if (names.length === 0) await requireModel(session);
  for (const name of names) {
    const object = await (/[-/](\d+)$|\//.test(name) ? findUnit(session, name) : find(session, applications, name));
    chosen.add(object.metadata.name);
  }
  const isChosen = ({ metadata }: Pod) =>
    chosen.size === 0 || chosen.has(metadata.name) || chosen.has(metadata.labels?.[labels.application] ?? '');
  return async () => {
    const { kube, namespace } = session;
    const all = (await kube.list(pods, { namespace, labelSelector: labels.application })).filter(isChosen);
    const containers = ({ spec }: Pod) => [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])];
    const having = all.filter((pod) => containers(pod).some(({ name }) => name === container));
    if (all.length === 0 || having.length > 0) return having;
    const known = new Set(all.flatMap(containers).map(({ name }) => name));
    throw new Error(`none of these pods has a container ${container}: choose one of ${[...known].join(', ')}`);
  };
}

/** `names` are units or applications; none means the whole model. With `follow`, it ends only by throwing. */
export async function readLogs(
  session: Session,
  names: string[],
  query: LogQuery,
  onLine: (line: LogLine) => void,
): Promise<void> {
  const { container, tail: tailLines, since, level } = query;
  const listPods = await selection(session, names, container);
  const sinceSeconds = since === undefined ? undefined : Math.ceil(durationMs(since) / 1000) || 1;
  const quieter = levels.slice(0, levels.indexOf(level?.toUpperCase() ?? 'TRACE'));
  const emit = (line: LogLine) => {
    if (!quieter.includes(parseHookLine(line.text)?.level ?? '')) onLine(line);
  };

  const present = await listPods();
  const backlogs = await Promise.all(
    present.map((pod) => Array.fromAsync(linesOf(session, pod, { container, tailLines, sinceSeconds }))),
  );
  for (const line of backlogs.flat().sort((a, b) => byText(a.at, b.at))) emit(line);
  if (!query.follow) return;

  const readTo = new Map(present.map(({ metadata }, index) => [metadata.uid, backlogs[index]?.at(-1)?.at]));
  const attached = new Set<string | undefined>();
  const failure = new AbortController();
  async function follow(pod: Pod): Promise<void> {
    const { uid } = pod.metadata;
    const from = readTo.get(uid);
    // A pod that is new, or whose stream was cut, is read from its start, and the lines already seen are skipped.
    const limits = readTo.has(uid) && from === undefined ? { tailLines, sinceSeconds } : {};
    attached.add(uid);
    for await (const line of linesOf(session, pod, { container, follow: true, ...limits })) {
      if (line.at <= (from ?? '')) continue;
      readTo.set(uid, line.at);
      emit(line);
    }
  }
  while (!failure.signal.aborted) {
    for (const pod of (await listPods()).filter(({ metadata }) => !attached.has(metadata.uid))) {
      follow(pod)
        .catch((error: unknown) => hasCode(error, 401, 403) && failure.abort(error))
        .finally(() => attached.delete(pod.metadata.uid));
    }
    await pause(1000, failure.signal);
  }
  throw failure.signal.reason;
}
