/** A model's applications and relations. It pans by scrolling, so a node that gets the focus comes into view. */
import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { GraphNode } from '../views/graph.ts';
import type { Layout, Point } from '../views/graph-layout.ts';
import { healthOf } from '../views/health.ts';
import type { Summary } from '../views/status.ts';
import { addressOf, type Place, withoutPanel } from './address.ts';
import { HealthIcon, Icon } from './icons.tsx';
import { directionOf, nearest } from './navigation.ts';
import { ZoomTools } from './parts.tsx';
import type { Answer } from './questions.ts';

const margin = 32;
const [leastScale, mostScale] = [0.05, 1.6];
/** A large graph starts no smaller than this, where its names can still be read. */
const readableScale = 0.45;
/** Below this, nodes show only their names, and edges no labels. */
const detailScale = 0.6;

const curveThrough = (points: Point[], along: keyof Point): string =>
  points
    .map((point, index) => {
      const before = points[index - 1];
      if (!before) return `M${point.x} ${point.y}`;
      const middle = { [along]: (before[along] + point[along]) / 2 };
      return `C${[{ ...before, ...middle }, { ...point, ...middle }, point].map(({ x, y }) => `${x} ${y}`).join(' ')}`;
    })
    .join('');

/** A scale that fits the layout until the viewer zooms, and the handlers that zoom and drag. */
function useViewport({ width, height }: Layout) {
  const ref = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState({ width: 0, height: 0 });
  const [chosen, setChosen] = useState<number>();
  /** The point of the layout that a zoom keeps in place, and where in the viewport that is. */
  const anchor = useRef<{ point: Point; at: Point }>(undefined);
  const fitting = Math.min((room.width - 2 * margin) / width, (room.height - 2 * margin) / height, 1.1);
  const scale = chosen ?? Math.max(readableScale, fitting);
  const offset = {
    x: Math.max(margin, (room.width - width * scale) / 2),
    y: Math.max(margin, (room.height - height * scale) / 2),
  };

  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return undefined;
    const measure = () => setRoom({ width: element.offsetWidth, height: element.offsetHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element, { box: 'border-box' });
    measure();
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    if (!anchor.current) return;
    const { point, at } = anchor.current;
    ref.current?.scrollTo(offset.x + point.x * scale - at.x, offset.y + point.y * scale - at.y);
    anchor.current = undefined;
  });

  function zoom(factor?: number, at: Point = { x: room.width / 2, y: room.height / 2 }): void {
    const { scrollLeft = 0, scrollTop = 0 } = ref.current ?? {};
    const whole = fitting < readableScale ? Math.max(leastScale, fitting) : undefined;
    const next = factor ? Math.min(mostScale, Math.max(leastScale, scale * factor)) : whole;
    if (next === chosen) return;
    anchor.current = {
      point: { x: (scrollLeft + at.x - offset.x) / scale, y: (scrollTop + at.y - offset.y) / scale },
      at,
    };
    setChosen(next);
  }

  const handlers = {
    // A pinch on a touchpad arrives as a wheel with Ctrl.
    onWheel(event: WheelEvent): void {
      if (!event.ctrlKey || !ref.current) return;
      event.preventDefault();
      const { left, top } = ref.current.getBoundingClientRect();
      const step = Math.max(-25, Math.min(25, event.deltaY));
      zoom(Math.exp(-step / 100), { x: event.clientX - left, y: event.clientY - top });
    },
    onPointerMove({ pointerType, buttons, movementX, movementY }: PointerEvent): void {
      if (pointerType === 'mouse' && buttons === 1) ref.current?.scrollBy(-movementX, -movementY);
    },
  };
  return { ref, room, scale, offset, zoom, handlers };
}

function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const direction = directionOf(event);
  if (!direction || !(event.target instanceof HTMLAnchorElement)) return;
  event.preventDefault();
  nearest(
    event.target,
    event.currentTarget.querySelectorAll<HTMLElement>('a.node:not([data-dim=filter])'),
    direction,
  )?.focus();
}

/** What a node that is not one of this model's applications stands for, and where it leads. */
function strangerOf({ kind, name }: GraphNode): { title: string; about: string; place?: Place } {
  if (kind === 'external') return { title: name, about: 'external' };
  const [model = '', app] = name.split('/');
  return app
    ? { title: app, about: `in model ${model}`, place: { model, app } }
    : { title: name, about: 'does not exist' };
}

const NodeText = ({ title, about }: { title: string; about?: string }): VNode => (
  <span class="node-text">
    <b>{title}</b>
    <small>{about}</small>
  </span>
);

const Readiness = ({ app: { readyUnits, scale } }: { app: Summary['applications'][number] }): VNode => (
  <span class="count" title={`${readyUnits} of ${scale} units ready`}>
    {readyUnits}/{scale}
  </span>
);

interface Props {
  place: Place;
  answer: Answer<'model'>;
  matches(name: string): boolean;
}

export function GraphView({ place, answer: { summary, graph, layout }, matches }: Props): VNode {
  const { ref, room, scale, offset, zoom, handlers } = useViewport(layout);
  const { width, height, nodeSize } = layout;
  const selected = graph.nodes.findIndex(({ kind, name }) => kind === 'application' && name === place.app);
  const related = new Set([selected, ...graph.edges.flatMap(({ ends }) => (ends.includes(selected) ? ends : []))]);
  const isMatch = graph.nodes.map(({ name }) => matches(name));
  const tabStop = selected >= 0 ? selected : isMatch.indexOf(true);
  // In a large graph, what is opened or searched for may be out of view.
  useLayoutEffect(() => {
    if (!place.app && !place.filter) return;
    ref.current?.querySelector('.node[tabindex="0"]')?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
  }, [place.app, place.filter, room.width, width, height]);

  const nodes = graph.nodes.map((node, index) => {
    const { x = 0, y = 0 } = layout.nodes[index] ?? {};
    const common = {
      style: `left:${x - nodeSize.width / 2}px;top:${y - nodeSize.height / 2}px;width:${nodeSize.width}px;height:${nodeSize.height}px`,
      'data-dim': !isMatch[index] ? 'filter' : selected >= 0 && !related.has(index) ? 'unrelated' : undefined,
      draggable: false,
    };
    const tabIndex = index === tabStop ? 0 : -1;
    // A graph's first nodes are the summary's applications.
    const app = summary.applications[index];
    if (!app) {
      const { place: target, ...text } = strangerOf(node);
      const link = target && { href: addressOf(target), tabIndex };
      const Tag = link ? 'a' : 'div';
      return (
        <Tag key={`${node.kind} ${node.name}`} class="node stranger" {...common} {...link}>
          <Icon name="box" />
          <NodeText {...text} />
        </Tag>
      );
    }
    const health = healthOf(app);
    return (
      <a
        key={app.name}
        class="node"
        href={addressOf({ ...withoutPanel(place), app: app.name })}
        title={`${app.name}: ${app.message}`}
        tabIndex={tabIndex}
        data-health={health}
        aria-current={index === selected || undefined}
        {...common}
      >
        <HealthIcon health={health} />
        <NodeText title={app.name} about={app.workload?.message || app.charm?.name || app.message} />
        <Readiness app={app} />
      </a>
    );
  });

  const edges = summary.relations.map((relation, index) => {
    const { ends = [] } = graph.edges[index] ?? {};
    const isDim = selected >= 0 ? !ends.includes(selected) : !ends.some((end) => isMatch[end]);
    const { points = [], along = 'x', label } = layout.edges[index] ?? {};
    const curve = curveThrough(points, along);
    const text = relation.interface ?? '';
    return (
      <g
        key={relation.name}
        data-health={healthOf(relation)}
        data-dim={isDim || undefined}
        data-lit={ends.includes(selected) || relation.name === place.relation || undefined}
      >
        <title>{`${relation.endpoints.join(' and ')}: ${relation.message}`}</title>
        <path d={curve} />
        {/* The keyboard reaches a relation from its applications' panels, and from the table. */}
        <a href={addressOf({ ...withoutPanel(place), relation: relation.name })} tabindex={-1}>
          <path class="reach" d={curve} />
          <text {...label}>{text.length > 22 ? `${text.slice(0, 21)}…` : text}</text>
        </a>
      </g>
    );
  });

  return (
    <div class="graph">
      {/* biome-ignore lint/a11y/useSemanticElements: a fieldset is for a form */}
      <div class="viewport" role="group" aria-label="Graph" tabIndex={-1} ref={ref} onKeyDown={moveFocus} {...handlers}>
        <div
          class="extent"
          style={`width:${offset.x + width * scale + margin - 1}px;height:${offset.y + height * scale + margin - 1}px`}
        >
          <div
            class="canvas"
            data-far={scale < detailScale || undefined}
            style={`transform:translate(${Math.round(offset.x)}px,${Math.round(offset.y)}px) scale(${scale})`}
          >
            <svg width={width} height={height} aria-hidden="true">
              {edges}
            </svg>
            {nodes}
          </div>
        </div>
      </div>
      <ZoomTools step={1.3} onZoom={zoom} />
    </div>
  );
}
