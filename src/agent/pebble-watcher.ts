/**
 * Watches one workload container's Pebble. While Pebble is up, a long poll for its notices is open, and breaks when it
 * goes down. While it is down, a change in the socket's directory prompts the next attempt to connect.
 */
import { existsSync, type FSWatcher, readFileSync, statSync, watch, writeFileSync } from 'node:fs';
import { get, type IncomingMessage } from 'node:http';
import { basename, dirname, join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import type { Occurrence, WorkloadEvents } from './workload-events.ts';

interface Notice {
  id: string;
  type: string;
  key: string;
  /** Kept as text: it has nanoseconds. */
  'last-repeated': string;
  'last-data'?: Record<string, string>;
}

const longPollSeconds = 300;
const firstPauseMs = 4;
/** For file systems that report no changes. */
const maxPauseMs = 5_000;

/**
 * By the kind of a Pebble change: the status in which it ends when a check fails or recovers, and the hook for that.
 */
const checkOutcomes = new Map([
  ['perform-check', { status: 'Error', kind: 'pebble-check-failed' as const }],
  ['recover-check', { status: 'Done', kind: 'pebble-check-recovered' as const }],
]);

export class PebbleWatcher {
  readonly #container: string;
  readonly #socket: string;
  readonly #events: WorkloadEvents;
  /** Names the run of Pebble that has passed its startup probe. A kubelet that restarts asks again, of any agent. */
  readonly #startedFile: string;
  /**
   * The changes that have had their hook. One change sends several notices, and may have ended before the first is
   * read.
   */
  readonly #announcedChanges = new Set<string>();
  #start: string | undefined;
  #cursor: string | undefined;
  #directory: FSWatcher | undefined;
  #pauseMs = firstPauseMs;
  #wake = () => {};

  constructor(container: string, socket: string, events: WorkloadEvents, stateDir: string) {
    this.#container = container;
    this.#socket = socket;
    this.#events = events;
    this.#startedFile = join(stateDir, `started-${container}`);
  }

  async run(): Promise<never> {
    for (;;) {
      this.#watchDirectory();
      // A Pebble that is absent, starting or stopping is routine, and so is not logged.
      const advanced = await this.#follow().catch(() => false);
      if (advanced) this.#pauseMs = firstPauseMs;
      else await this.#pause();
    }
  }

  /**
   * Whether the charm has set up this run of Pebble, which starts with its services on hold. A `pebble-ready` that has
   * failed counts once a service runs, since the hook may have failed for want of its pod's own Service.
   */
  async hasStarted(): Promise<boolean> {
    try {
      // Ask Pebble itself: the kubelet may know of a new container before `#follow` does.
      const start = await this.#identifyStart();
      if (existsSync(this.#startedFile) && readFileSync(this.#startedFile, 'utf8') === start) return true;
      const outcome = start === this.#start ? this.#events.outcomeOfStart(this.#container) : undefined;
      if (!outcome || (outcome === 'failed' && !(await this.#runsService()))) return false;
      writeFileSync(this.#startedFile, start);
      return true;
    } catch {
      // Pebble is not up.
      return false;
    }
  }

  async #runsService(): Promise<boolean> {
    const services = await this.#get<{ current: string }[] | null>('/v1/services');
    return (services ?? []).some(({ current }) => current === 'active');
  }

  /** True when it took in some notices, and so should look for more at once. */
  async #follow(): Promise<boolean> {
    const start = await this.#identifyStart();
    if (start !== this.#start) {
      this.#start = start;
      this.#announcedChanges.clear();
      this.#events.add({ kind: 'pebble-ready', container: this.#container });
    }
    const query = new URLSearchParams({ types: 'custom,change-update', timeout: `${longPollSeconds}s` });
    if (this.#cursor) query.set('after', this.#cursor);
    const notices = (await this.#get<Notice[] | null>(`/v1/notices?${query}`, longPollSeconds)) ?? [];
    for (const notice of notices) {
      const occurrence = await this.#interpret(notice);
      if (occurrence && !this.#events.add(occurrence)) return false;
      if (occurrence && notice.type === 'change-update') this.#rememberChange(notice.key);
      this.#cursor = notice['last-repeated'];
    }
    return notices.length > 0;
  }

  /**
   * Identifies this run of Pebble, by its socket too: unless Pebble is PID 1, its boot id is the node's, and never
   * changes.
   */
  async #identifyStart(): Promise<string> {
    const socketId = () => {
      const { ino, mtimeMs } = statSync(this.#socket);
      return `${ino} ${mtimeMs}`;
    };
    const asked = socketId();
    const info = await this.#get<{ 'boot-id': string }>('/v1/system-info');
    if (socketId() !== asked) throw new Error('Pebble restarted while it was being asked');
    return `${info['boot-id']} ${asked}`;
  }

  async #interpret({ id, type, key, 'last-data': data }: Notice): Promise<Occurrence | undefined> {
    const container = this.#container;
    if (type === 'custom') return { kind: 'pebble-custom-notice', container, noticeId: id, noticeKey: key };
    const outcome = checkOutcomes.get(data?.kind ?? '');
    const check = data?.['check-name'];
    if (!outcome || !check || this.#announcedChanges.has(key)) return undefined;
    const change = await this.#get<{ status?: string }>(`/v1/changes/${encodeURIComponent(key)}`);
    return change.status === outcome.status ? { kind: outcome.kind, container, check } : undefined;
  }

  #rememberChange(id: string): void {
    const changes = this.#announcedChanges.add(id);
    if (changes.size > 256) changes.delete(changes.values().next().value as string);
  }

  async #get<T>(path: string, heldSeconds = 0): Promise<T> {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const request = get(
        { socketPath: this.#socket, path, agent: false, timeout: (heldSeconds + 10) * 1000 },
        resolve,
      );
      request.on('error', reject).on('timeout', () => request.destroy());
    });
    const body = await readText(response);
    // Pebble prunes a change sooner than the notice about it.
    if (response.statusCode === 404 && path.startsWith('/v1/changes/')) return {} as T;
    if (response.statusCode !== 200) throw new Error(`Pebble answered ${response.statusCode} to ${path}`);
    return JSON.parse(body).result;
  }

  #watchDirectory(): void {
    try {
      this.#directory ??= watch(dirname(this.#socket), (_, file) => {
        if (file !== basename(this.#socket)) return;
        // The socket appears a moment before it listens, so the next few tries are quick ones.
        this.#pauseMs = firstPauseMs;
        this.#wake();
      }).on('error', () => {
        this.#directory = undefined;
      });
    } catch {
      // No directory yet, or the node is out of inotify instances. Then only asking finds Pebble, so ask often.
      this.#pauseMs = Math.min(this.#pauseMs, 250);
    }
  }

  #pause(): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, this.#pauseMs);
      this.#pauseMs = Math.min(this.#pauseMs * 2, maxPauseMs);
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
