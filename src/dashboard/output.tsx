/** What one run of a hook wrote to its pod's log. */
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { formatDuration } from '../api/quantities.ts';
import { plural } from '../api/text.ts';
import type { Health } from '../views/health.ts';
import { type HistoryEntry, outcomeText } from '../views/history.ts';
import { isEnd } from '../views/hook-log.ts';
import type { ModelPlace } from './address.ts';
import { useLive } from './live.ts';
import { Badge, clockTime, dayAndTime, Empty, Outdated, Panel, Unanswered, visible } from './parts.tsx';
import type { Answer, RunName } from './questions.ts';

const outcomeHealth: Record<HistoryEntry['outcome'], Health> = {
  succeeded: 'ready',
  failed: 'failing',
  skipped: 'unknown',
  running: 'working',
};

/** The kubelet may have a run's last lines a moment after status has its end. */
const isWhole = ({ run, lines }: Answer<'output'>): boolean =>
  run.outcome !== 'running' &&
  (lines.slice(-1).some(isEnd) || Date.now() - Date.parse(run.startedAt) > 60_000 + run.durationMs);

function Log({ output: { run, lines, omitted } }: { output: Answer<'output'> }): VNode {
  const log = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) log.current?.scrollTo(0, log.current.scrollHeight);
  });
  if (lines.length === 0) {
    const why = {
      skipped: 'This hook was skipped, so it did not run.',
      running: 'It has written nothing yet.',
    }[run.outcome as string];
    return (
      <Empty icon="output" title="No output">
        <p>{why ?? "The pod's log no longer has this run: the pod has been replaced, or its log rotated."}</p>
      </Empty>
    );
  }
  return (
    <div
      class="log"
      role="log"
      aria-label="Output"
      ref={log}
      onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
        isAtEnd.current = scrollTop + clientHeight >= scrollHeight - 4;
      }}
    >
      {omitted > 0 && <p>{plural(omitted, 'earlier line')} left out; hookline logs has them.</p>}
      {lines.map(({ at, level, source, text }, index) => (
        <div key={omitted + index} data-level={level} data-source={source}>
          <time dateTime={at}>{clockTime(at) + at.slice(-5, -1)}</time>
          <span>{source === 'juju-log' ? level.toLowerCase() : source}</span>
          <samp>{visible(text)}</samp>
        </div>
      ))}
    </div>
  );
}

export function OutputPanel({ place, name }: { place: ModelPlace; name: RunName }): VNode {
  const { data, failure } = useLive('output', { model: place.model, ...name }, isWhole);
  const { run } = data ?? {};
  const facts = run && [
    run.remoteUnit && `about ${run.remoteUnit}`,
    dayAndTime(run.startedAt),
    formatDuration(run.durationMs),
  ];
  const about = (
    <>
      {run && <Badge health={outcomeHealth[run.outcome]}>{outcomeText(run)}</Badge>}
      <span class="quiet">{[name.unit, ...(facts ?? [])].filter(Boolean).join(' · ')}</span>
    </>
  );
  return (
    <Panel place={place} title={name.hook} about={about} wide>
      {data && <Outdated failure={failure} />}
      {data ? <Log output={data} /> : <Unanswered failure={failure} />}
    </Panel>
  );
}
