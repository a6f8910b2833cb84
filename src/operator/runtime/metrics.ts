import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';

export type Sample = [labels: Record<string, string>, value: number];

export interface HookCounts {
  succeeded: number;
  failed: number;
  seconds: number;
}

/** The Prometheus metrics. Those with the label `model` hold tenants' names, so only an authenticated scrape gets them. */
export class Metrics {
  readonly registry = new Registry();
  readonly #byModel = new Registry();
  readonly #authenticated = new Gauge({
    name: 'hookline_scrape_authenticated',
    help: 'Whether this scrape had the token, without which it lacks the metrics by model.',
    registers: [this.registry],
  });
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
  /** By `NAMESPACE/NAME` of their Application. */
  readonly #hooks = new Map<string, HookCounts>();
  /** Each drops something that was read for a scrape. */
  readonly #afterScrape: (() => void)[] = [];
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

  hookRan(application: string, outcome: 'succeeded' | 'failed', durationMs: number): void {
    const counts = this.hooksOf(application);
    this.#hooks.set(application, {
      ...counts,
      [outcome]: counts[outcome] + 1,
      seconds: counts.seconds + durationMs / 1000,
    });
  }

  hooksOf(application: string): HookCounts {
    return this.#hooks.get(application) ?? { succeeded: 0, failed: 0, seconds: 0 };
  }

  forget(application: string): void {
    this.#hooks.delete(application);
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
    this.#collect(Gauge, { name, help, labelNames }, read);
  }

  /** A counter that is read at each scrape. */
  total(name: string, help: string, labelNames: string[], read: () => Sample[]): void {
    this.#collect(Counter, { name, help, labelNames }, read);
  }

  /** For what several metrics read: it is worked out once in a scrape. */
  oncePerScrape<T>(read: () => T): () => T {
    let known: T | undefined;
    this.#afterScrape.push(() => {
      known = undefined;
    });
    return () => (known ??= read());
  }

  /** The text of a scrape. What was read for it is then dropped, as it may be thousands of series. */
  async scrape(isAuthenticated: boolean): Promise<string> {
    this.#authenticated.set(Number(isAuthenticated));
    try {
      return (await Promise.all([this.registry.metrics(), isAuthenticated ? this.#byModel.metrics() : ''])).join('');
    } finally {
      for (const drop of this.#afterScrape) drop();
    }
  }

  #collect(
    Type: typeof Gauge | typeof Counter,
    about: { name: string; help: string; labelNames: string[] },
    read: () => Sample[],
  ): void {
    const collect = () => {
      metric.reset();
      for (const [labels, value] of read()) metric.inc(labels, value);
    };
    const registry = about.labelNames.includes('model') ? this.#byModel : this.registry;
    const metric: Gauge | Counter = new Type({ ...about, registers: [registry], collect });
    this.#afterScrape.push(() => metric.reset());
  }

  #counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }
}
