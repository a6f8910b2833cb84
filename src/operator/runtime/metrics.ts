import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';

export type Sample = [labels: Record<string, string>, value: number];

/** The Prometheus metrics. No label holds a name that a user chose, so that the number of series is bounded. */
export class Metrics {
  readonly registry = new Registry();
  readonly #jobSeconds = new Histogram({
    name: 'hookline_hook_duration_seconds',
    help: 'How long hooks, actions and juju-exec commands ran.',
    labelNames: ['hook'],
    buckets: [0.01, 0.05, 0.25, 1, 5, 30, 120, 600],
    registers: [this.registry],
  });
  readonly #jobs = this.#counter('hookline_hooks_total', 'Hooks that ended, by outcome.', ['hook', 'outcome']);
  readonly #errors = this.#counter('hookline_reconcile_errors_total', 'Reconciles that threw, conflicts apart.', [
    'queue',
  ]);
  readonly #calls = this.#counter('hookline_api_requests_total', 'Requests to the Kubernetes API.', [
    'verb',
    'resource',
    'code',
  ]);
  readonly #refusals = this.#counter('hookline_agent_refusals_total', 'Requests of agents that were not served.', [
    'code',
  ]);
  /** Infinite on a standby, which has no certificate. */
  #certifiedUntil = Infinity;

  constructor() {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    this.gauge('hookline_certificate_remaining_seconds', 'How long the serving certificate is good for.', [], () => [
      [{}, (this.#certifiedUntil - Date.now()) / 1000],
    ]);
  }

  jobRan(hook: string, outcome: string, durationMs: number): void {
    this.#jobSeconds.observe({ hook }, durationMs / 1000);
    this.#jobs.inc({ hook, outcome });
  }

  /** Starts the failure counters at zero. `rate` would miss the first failure of a series that appeared only with it. */
  startCounting(queues: string[]): void {
    for (const queue of queues) this.#errors.inc({ queue }, 0);
    for (const code of [400, 401, 410, 413, 423, 429, 502, 503]) this.#refusals.inc({ code }, 0);
  }

  reconcileFailed(queue: string): void {
    this.#errors.inc({ queue });
  }

  apiCalled(verb: string, resource: string, code: number): void {
    this.#calls.inc({ verb, resource, code });
  }

  certified(until: number): void {
    this.#certifiedUntil = until;
  }

  agentRefused(code: number): void {
    this.#refusals.inc({ code });
  }

  /** Read at each scrape. */
  gauge(name: string, help: string, labelNames: string[], read: () => Sample[]): void {
    const gauge: Gauge = new Gauge({
      name,
      help,
      labelNames,
      registers: [this.registry],
      collect: () => {
        gauge.reset();
        for (const [labels, value] of read()) gauge.inc(labels, value);
      },
    });
  }

  #counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }
}
