import type { VNode } from 'preact';
import type { Health } from '../views/health.ts';

const ring = 'M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5';

/** Strokes on a grid of 16. Each health has a shape of its own, so that colour is never the only sign. */
const paths = {
  ready: `${ring}M5.4 8.2l1.8 1.8l3.4-3.8`,
  working: `${ring}M8 4.8V8l2.2 1.4`,
  attention: 'M8 2L1.6 13.4h12.8zM8 6.6v2.8M8 11.4v.01',
  failing: 'M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM6 6l4 4M10 6l-4 4',
  unknown: `${ring}M5.5 8h5`,
  overview: 'M2.5 2.5h4.5v4.5H2.5zM9 2.5h4.5v4.5H9zM2.5 9h4.5v4.5H2.5zM9 9h4.5v4.5H9z',
  graph: 'M1.5 6h4v4h-4zM10.5 2h4v4h-4zM10.5 10h4v4h-4zM5.5 8H8M10.5 4H8v8h2.5',
  applications: 'M5.5 4H14M5.5 8H14M5.5 12H14M2.2 4h.1M2.2 8h.1M2.2 12h.1',
  timeline: 'M2 4h6M5 8h9M3.5 12h6',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 1 0 0-9M10.4 10.4L14 14',
  close: 'M4 4l8 8M12 4l-8 8',
  plus: 'M8 3.5v9M3.5 8h9',
  minus: 'M3.5 8h9',
  fit: 'M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10',
  next: 'M6 3.5L10.5 8L6 12.5',
  output: 'M3 4.5L6.5 8L3 11.5M8.5 11.5H13',
  theme: `${ring}M8 1.75v12.5M8 5l3.4-2M8 8.4l5.6-3.2M8 11.8l6.2-3.6`,
  keyboard: 'M1.5 4h13v8h-13zM4.2 6.7h.1M6.7 6.7h.1M9.2 6.7h.1M11.7 6.7h.1M5 9.5h6',
  offline:
    'M2 2l12 12M1.5 6.2a9.5 9.5 0 0 1 2.3-1.6M7 3.6a9.5 9.5 0 0 1 7.5 2.6M4 8.9a6 6 0 0 1 2.6-1.4M11 8.2l1 .7M8 12.2v.01',
  box: 'M8 1.75l5.5 3v6.5l-5.5 3l-5.5-3v-6.5zM2.5 4.75L8 7.75l5.5-3M8 7.75v6.5',
};

export type IconName = keyof typeof paths;

export const Icon = ({ name }: { name: IconName }): VNode => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
    <path d={paths[name]} />
  </svg>
);

export const healthNames: Record<Health, string> = {
  failing: 'Failing',
  attention: 'Needs attention',
  unknown: 'Unknown',
  working: 'In progress',
  ready: 'Ready',
};

export const HealthIcon = ({ health }: { health: Health }): VNode => (
  <span class="health" data-health={health} role="img" aria-label={healthNames[health]} title={healthNames[health]}>
    <Icon name={health} />
  </span>
);
