/** Every unit's hooks on one axis of time, and what took longest. */
import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { formatAge, formatDuration } from '../api/quantities.ts';
import { isHookName } from '../lifecycle/status/activity.ts';
import { type HistoryEntry, isPebbleHook, outcomeText } from '../views/history.ts';
import {
  type Axis,
  axisOf,
  burstsOf,
  type Cost,
  costsOf,
  endOf,
  type Lane,
  lanesWithin,
  runAt,
  type Span,
  startOf,
} from '../views/timeline.ts';
import { addressOf, type ModelPlace, type Place, withoutPanel } from './address.ts';
import { Icon } from './icons.tsx';
import { useLive } from './live.ts';
import { directionOf, nearest } from './navigation.ts';
import { dayAndTime, Empty, Unanswered, ZoomTools } from './parts.tsx';

const kinds = {
  startup: 'Before the first hook',
  lifecycle: 'Lifecycle',
  relation: 'Relation',
  other: 'Pebble or action',
  failed: 'Failed',
};

function kindOf(hook: string | undefined): keyof typeof kinds {
  if (hook === undefined) return 'startup';
  if (hook.includes('-relation-')) return 'relation';
  return isPebbleHook(hook) || !isHookName(hook) ? 'other' : 'lifecycle';
}

const percent = (share: number): string => `${(100 * share).toFixed(4)}%`;
const between = (from: number, to: number): string => `left:${percent(from)};width:${percent(to - from)}`;
const extentOf = (axis: Axis, span: Span): string => between(axis.place(startOf(span)), axis.place(endOf(span)));

const outputAddress = (place: Place, unit: string, hook: string, { startedAt }: Span): string =>
  addressOf({ ...withoutPanel(place), unit, hook, at: startedAt });

const tickSteps = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800].map((s) => 1000 * s);

type Scale = { axis: Axis; zoom: number; place: Place };

function Ruler({ axis, zoom, place }: Scale): VNode {
  const ticksInView = innerWidth < 760 ? 4 : 9;
  const stepMs = tickSteps.find((step) => axis.widthMs / step <= ticksInView * zoom) ?? 3_600_000;
  const tickText = (ms: number) => (stepMs >= 60_000 ? `${ms / 60_000}m` : `${ms / 1000}s`);
  return (
    <div class="track">
      {axis.sections.map(({ start, end, from, to }, index) => {
        const ticks = Array.from({ length: Math.floor((end - start) / stepMs) + 1 }, (_, tick) => tick * stepMs);
        const next = axis.sections[index + 1];
        const narrowed = { ...place, from: new Date(start).toISOString() };
        return (
          <div key={start}>
            <div class="burst" style={between(from, to)}>
              <a href={addressOf(narrowed)} title="Show only this">
                {dayAndTime(start)} <span class="quiet">for {formatDuration(end - start)}</span>
              </a>
            </div>
            {ticks.map((ms) => (
              <span key={ms} class="tick" style={`left:${percent(axis.place(start + ms))}`}>
                {tickText(ms)}
              </span>
            ))}
            {next && (
              <span
                class="break"
                style={between(to, next.from)}
                title={`Nothing ran for ${formatAge(next.start - end)}`}
              >
                <span>{formatAge(next.start - end)}</span>
              </span>
            )}
          </div>
        );
      })}
    </div>
  );
}

/** A bar with less of the visible width than this has no room for its hook's name in any window. */
const labelShare = 0.03;

function LaneRow({ lane, axis, zoom, place, isFirst }: Scale & { lane: Lane; isFirst: boolean }): VNode {
  const { unit, startup, runs, isCut } = lane;
  const selected = place.unit === unit ? runAt(runs, place.hook ?? '', place.at ?? '') : undefined;
  const tabStop = selected ?? (isFirst ? runs[0] : undefined);
  const describe = (run: HistoryEntry) =>
    `${run.hook}${run.remoteUnit ? ` (${run.remoteUnit})` : ''} on ${unit}: ${outcomeText(run)}, ${formatDuration(run.durationMs)}`;
  return (
    <div class="lane">
      <div class="lane-name" title={isCut ? `${unit}: its earlier hooks are no longer kept` : unit}>
        <span>{unit}</span>
        {isCut && <span class="quiet">…</span>}
      </div>
      <div class="track">
        {startup && (
          <span
            class="bar"
            data-kind="startup"
            style={extentOf(axis, startup)}
            title={`${unit} before its first hook: ${formatDuration(startup.durationMs)}`}
          />
        )}
        {runs.map((run) => (
          <a
            key={`${run.startedAt} ${run.hook}`}
            class="bar"
            href={outputAddress(place, unit, run.hook, run)}
            style={extentOf(axis, run)}
            title={describe(run)}
            aria-label={describe(run)}
            aria-current={run === selected || undefined}
            tabIndex={run === tabStop ? 0 : -1}
            data-kind={run.outcome === 'failed' ? 'failed' : kindOf(run.hook)}
            data-outcome={run.outcome}
          >
            {(zoom * run.durationMs) / axis.widthMs > labelShare && <span>{run.hook}</span>}
          </a>
        ))}
      </div>
    </div>
  );
}

/** Left and right go through a unit's hooks in order, however small they are. Up and down go to the next unit's nearest. */
function moveFocus(event: KeyboardEvent): void {
  const direction = directionOf(event);
  const { target } = event;
  if (!direction || !(target instanceof HTMLElement) || !target.matches('a.bar')) return;
  event.preventDefault();
  const [x, y] = direction;
  const lanes = [...document.querySelectorAll('.lane:has(a.bar)')];
  const lane = lanes[lanes.findIndex((one) => one.contains(target)) + y];
  const bars = [...(lane?.querySelectorAll<HTMLElement>('a.bar') ?? [])];
  (y === 0 ? bars[bars.indexOf(target) + x] : nearest(target, bars, direction))?.focus();
}

function Costs({ costs, place }: { costs: Cost[]; place: Place }): VNode {
  const mostMs = costs[0]?.totalMs || 1;
  return (
    <section class="costs" aria-label="Where the time went">
      <h2>
        Where the time went <span class="quiet">on the slowest units</span>
      </h2>
      <ol>
        {costs.slice(0, 6).map(({ application, hook, count, totalMs, longest }) => (
          <li key={`${application}/${hook}`}>
            <a
              href={
                hook
                  ? outputAddress(place, longest.unit, hook, longest)
                  : addressOf({ ...withoutPanel(place), app: application })
              }
            >
              <span class="subject">
                <span class="quiet">{longest.unit}</span> {hook ?? 'before its first hook'}
                {count > 1 && <span class="quiet"> × {count}</span>}
              </span>
              <span class="meter">
                <i data-kind={kindOf(hook)} style={`width:${percent(totalMs / mostMs)}`} />
              </span>
              <span class="took">{formatDuration(totalMs)}</span>
            </a>
          </li>
        ))}
      </ol>
    </section>
  );
}

function Chart({ all, place }: { all: Lane[]; place: Place }): VNode {
  const [zoom, setZoom] = useState(1);
  const scroller = useRef<HTMLDivElement>(null);
  const middle = useRef(0);
  const bursts = burstsOf(all);
  const from = Date.parse(place.from ?? '');
  const chosen = bursts.find(({ end }) => end >= from);
  const lanes = chosen ? lanesWithin(all, chosen) : all;
  const axis = axisOf(chosen ? [chosen] : bursts);
  const first = lanes.find(({ runs }) => runs.length > 0);

  function onZoom(factor?: number): void {
    const { scrollLeft = 0, clientWidth = 0, scrollWidth = 1 } = scroller.current ?? {};
    middle.current = (scrollLeft + clientWidth / 2) / scrollWidth;
    setZoom(factor ? Math.min(64, Math.max(1, zoom * factor)) : 1);
  }
  // A zoom keeps the middle in place.
  useLayoutEffect(() => {
    const element = scroller.current;
    element?.scrollTo({ left: middle.current * element.scrollWidth - element.clientWidth / 2 });
  }, [zoom]);
  // An address may open a hook of a unit that is out of view.
  useLayoutEffect(() => {
    scroller.current?.querySelector('[aria-current]')?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
  }, [place.unit, place.at]);

  return (
    <div class="timeline">
      <div class="timeline-tools">
        <ul class="legend">
          {Object.entries(kinds).map(([kind, name]) => (
            <li key={kind}>
              <i data-kind={kind} />
              {name}
            </li>
          ))}
        </ul>
        {chosen && (
          <a class="action" href={addressOf({ ...place, from: undefined })}>
            <Icon name="close" />
            Only from {dayAndTime(chosen.start)}
          </a>
        )}
        <ZoomTools step={2} onZoom={onZoom} />
      </div>
      {/* biome-ignore lint/a11y/useSemanticElements: a fieldset is for a form */}
      <div class="lanes" role="group" aria-label="Timeline" ref={scroller} onKeyDown={moveFocus}>
        <div class="sheet" style={`width:${100 * zoom}%`}>
          <div class="ruler">
            <div class="lane-name" />
            <Ruler axis={axis} zoom={zoom} place={place} />
          </div>
          {lanes.map((lane) => (
            <LaneRow key={lane.unit} lane={lane} axis={axis} zoom={zoom} place={place} isFirst={lane === first} />
          ))}
        </div>
      </div>
      <Costs costs={costsOf(lanes)} place={place} />
    </div>
  );
}

export function TimelineView({ place, matches }: { place: ModelPlace; matches(name: string): boolean }) {
  const { data, failure } = useLive('timeline', { model: place.model });
  const address = addressOf(place);
  // Thousands of bars are drawn again only when they or the address change. The address holds the filter.
  return useMemo(() => {
    if (!data) return <Unanswered failure={failure} />;
    const lanes = data.filter(({ application, startup, runs }) => matches(application) && (startup || runs.length > 0));
    if (lanes.length > 0) return <Chart all={lanes} place={place} />;
    return (
      <Empty icon="timeline" title="No hook has run yet">
        <p>Each unit's hooks will appear here as they run.</p>
      </Empty>
    );
  }, [data, failure, address]);
}
