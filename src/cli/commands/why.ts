/** The chain of causes from an application that is not Ready down to what a person can act on. */

import { text } from 'node:stream/consumers';
import type { Application } from '../../api/application.ts';
import { parseEndpoint } from '../../api/endpoint.ts';
import { splitUnit } from '../../api/names.ts';
import { hasTrait } from '../../api/reasons.ts';
import { byText } from '../../api/records.ts';
import type { Unit } from '../../api/unit.ts';
import { isCharmsWord, isFault, type Verdict, verdictOf } from '../../api/verdict.ts';
import { applications, events, pods } from '../../kube/resources.ts';
import { isPodReady } from '../../workload/readiness/pods.ts';
import { byName, find, ifAllowed, jujuName, type Options, openSession, type Session } from '../cluster/session.ts';
import { lastFailureOutput } from '../status/hook-log.ts';
import { lastStanding, type Standing, withAge } from '../status/standing.ts';
import type { ModelContents } from '../status/view.ts';
import { printData } from '../terminal/output.ts';
import { say } from '../terminal/terminal.ts';
import { contentsOf } from './status.ts';
import { readinessOf } from './wait.ts';

interface Finding extends Standing {
  subject: string;
  /** The charm's own status, unless the message has it. */
  charmSays?: string;
  /** What to do, where the message cannot know. */
  next?: string;
  /** A hook's or a container's output, or a pod's events. */
  evidence?: string[];
  causes?: Finding[];
}

/** Units mostly fail alike, so only the first few are looked into. */
const mostUnits = 5;

const isAmiss = ({ kind }: Verdict): boolean => kind !== 'ready';

function findingOf(subject: string, object: Application | Unit): Finding {
  const standing = lastStanding(object);
  const { state, message } = object.status?.workload ?? {};
  const isNews = message && state !== 'error' && !standing.message.includes(message);
  return { subject, ...standing, charmSays: isNews ? `${state}: ${message}` : undefined };
}

function nextStep({ namespace }: Session, name: string, verdict: Verdict): string | undefined {
  const logs = `\`hookline logs -n ${namespace} ${name}\``;
  if (verdict.reason === 'Blocked') return `do what the charm asks; ${logs} may say more`;
  if (verdict.reason === 'RolloutPaused') return "go on with the charm's own upgrade steps, or put the old spec back";
  return isCharmsWord(verdict) || !isFault(verdict) ? `wait; if it lasts, read ${logs}` : undefined;
}

/** A log that cannot be had is no reason to withhold the rest of the answer. */
const logOf = ({ kube }: Session, { metadata }: Unit, container: string, tailLines: number, previous = false) =>
  kube
    .logs(metadata, { container, tailLines, previous })
    .then(text)
    .catch(() => '');

async function podEvidence(session: Session, unit: Unit): Promise<string[]> {
  const { kube, namespace } = session;
  const pod = await ifAllowed(kube.get(pods, unit.metadata));
  if (!pod || isPodReady(pod)) return [];
  const fieldSelector = `involvedObject.uid=${pod.metadata.uid},type=Warning`;
  const warnings = ((await ifAllowed(kube.list(events, { namespace, fieldSelector }))) ?? [])
    .sort((a, b) => byText(a.lastTimestamp ?? '', b.lastTimestamp ?? ''))
    .slice(-3)
    .map(({ reason, message }) => `event ${reason}: ${message}`);
  const crashed = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])].find(
    ({ ready, lastState }) => !ready && lastState?.terminated,
  );
  const output = crashed ? await logOf(session, unit, crashed.name, 10, true) : '';
  return [...warnings, ...output.split('\n').filter(Boolean)];
}

async function explainUnit(session: Session, unit: Unit): Promise<Finding> {
  const verdict = verdictOf(unit);
  const failed = unit.status?.history?.findLast(({ hook, outcome }) => outcome === 'failed' && !/^action /.test(hook));
  const evidence =
    verdict.reason === 'HookFailed' && failed
      ? lastFailureOutput(await logOf(session, unit, 'charm', 5000), failed.hook)
      : await podEvidence(session, unit);
  return { ...findingOf(`unit ${jujuName(unit)}`, unit), evidence };
}

async function explain(session: Session, contents: ModelContents, app: Application, above: string[]): Promise<Finding> {
  const { name } = app.metadata;
  const finding = findingOf(`application ${name}`, app);
  if (!isAmiss(finding) || above.includes(name)) return finding;

  const units = contents.units.filter(({ metadata }) => splitUnit(metadata.name)?.application === name);
  const hasFailed = (unit: Unit) => Number(verdictOf(unit).reason === 'HookFailed');
  const unready = units
    .filter((unit) => isAmiss(verdictOf(unit)))
    .sort((a, b) => hasFailed(b) - hasFailed(a) || byName(a, b));
  const hasStarted = units.some(({ status }) => status?.history?.length);
  const dependencies = (hasStarted ? [] : (app.spec.waitFor ?? [])).map(async ({ kind, name: other }) => {
    const awaited = kind === 'Application' && contents.applications.find(({ metadata }) => metadata.name === other);
    if (awaited) return explain(session, contents, awaited, [...above, name]);
    const lower = kind === 'Application' ? 'application' : 'statefulset';
    return { subject: `${lower} ${other}`, ...(await readinessOf[lower](session, other)) };
  });
  const isEnd = (endpoint: string) => {
    const { model, application } = parseEndpoint(endpoint, contents.name);
    return model === contents.name && application === name;
  };
  const relations = contents.relations
    .filter(({ spec }) => spec.endpoints.some(isEnd))
    .map((relation) => ({ subject: `relation ${relation.metadata.name}`, ...lastStanding(relation) }));
  const model = contents.model && hasTrait(finding, 'aboutModel') ? [contents.model] : [];
  const causes = [
    ...model.map((one) => ({ subject: `model ${contents.name}`, ...lastStanding(one) })),
    ...(await Promise.all([...dependencies, ...unready.slice(0, mostUnits).map((unit) => explainUnit(session, unit))])),
    ...relations,
  ];
  return { ...finding, causes: causes.filter(isAmiss), next: nextStep(session, name, finding) };
}

function lines(finding: Finding): string[] {
  const { subject, kind, charmSays, evidence = [], causes = [], next } = finding;
  const below = [
    ...evidence.map((line) => `| ${line}`),
    ...(charmSays ? [`its charm says ${charmSays}`] : []),
    ...causes.flatMap(lines),
    ...(next ? [`next: ${next}`] : []),
  ];
  const standing = { ready: 'is ready', waiting: 'is not ready', stalled: 'is stalled' }[kind];
  return [`${subject} ${standing}: ${withAge(finding)}`, ...below.map((line) => `  ${line}`)];
}

export async function why(options: Options, name: string): Promise<void> {
  const session = await openSession(options);
  const app = await find(session, applications, name.replace(/\/(\d+|leader)$/, ''));
  const contents = await contentsOf(session);
  const last = await explain(session, contents, app, []);
  // What was amiss is worth knowing still, but nothing is known to be well.
  const causes = isAmiss(last) ? [{ ...last, subject: `when last heard of, ${last.subject}` }] : [];
  const finding = contents.outage ? { subject: last.subject, ...contents.outage, causes } : last;
  if (options.output) printData(finding, options.output);
  else say(lines(finding).join('\n'));
}
