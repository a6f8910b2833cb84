// Juju's order rules as a checker of hook sequences. It shares no code with the scheduler, so it can judge it.

export interface SeenHook {
  unit: string;
  hook: string;
  env: Record<string, string | undefined>;
  /** False if it is known to have been cut off. */
  ended?: boolean;
}

interface RelationState {
  peer: boolean;
  members: string[];
  owed?: string;
  broken?: boolean;
}

interface State {
  installed?: boolean;
  heardOfLeader?: boolean;
  configured?: boolean;
  started?: boolean;
  stopped?: boolean;
  /** The hook that must come next, unless the pod is replaced first. */
  next?: string;
  stores: string[];
  relations: Record<string, RelationState>;
}

const fresh = (): State => ({ stores: [], relations: {} });

function must(holds: unknown, rule: string): asserts holds {
  if (!holds) throw new Error(rule);
}

function relationHook(state: State, kind: string, { unit, env }: SeenHook): void {
  const { JUJU_RELATION_ID: id = '', JUJU_REMOTE_UNIT: remote, JUJU_REMOTE_APP: remoteApp } = env;
  const relation = state.relations[id];
  must(remoteApp, 'every relation hook names the remote application');
  if (kind === 'created') {
    must(!relation, 'created comes once');
    state.relations[id] = { peer: remoteApp === unit.split('/')[0], members: [] };
    return;
  }
  must(relation && !relation.broken, 'nothing comes before created or after broken');
  must(!relation.owed || (kind === 'changed' && remote === relation.owed), 'changed follows joined directly');
  must(remote !== unit, 'a unit never hears of itself');
  relation.owed = undefined;
  if (kind === 'broken') {
    must(!relation.peer && relation.members.length === 0, 'broken comes after every departed, and never for peers');
    relation.broken = true;
  } else if (kind === 'joined') {
    must(state.started, 'joined comes after start');
    must(remote && !relation.members.includes(remote), 'joined is for a unit that is no member');
    relation.members.push(remote);
    relation.owed = remote;
  } else if (remote || kind === 'departed') {
    must(relation.members.includes(remote ?? ''), `${kind} is for a member`);
    if (kind === 'departed') relation.members = relation.members.filter((member) => member !== remote);
  }
}

/** Throws the rule that this hook breaks. */
function after(before: State, call: SeenHook): State {
  const state = structuredClone(before);
  const { hook } = call;
  must(state.installed ? hook !== 'install' : hook === 'install', 'install comes first, and once');
  must(!state.next || [state.next, 'upgrade-charm'].includes(hook), `${state.next} was due`);
  must(!state.stopped || ['upgrade-charm', 'remove', 'start'].includes(hook), 'only a restart or remove follows stop');
  state.next = undefined;

  const [, relationKind] = /-relation-(\w+)$/.exec(hook) ?? [];
  const [, store = '', storageKind] = /^(.*)-storage-(\w+)$/.exec(hook) ?? [];
  if (relationKind) relationHook(state, relationKind, call);
  else if (storageKind) {
    must(state.stores.includes(store) === (storageKind === 'detaching'), 'storage attaches once, and detaches once');
    state.stores = storageKind === 'attached' ? [...state.stores, store] : state.stores.filter((one) => one !== store);
  } else if (hook === 'install') state.installed = true;
  else if (hook.startsWith('leader-')) state.heardOfLeader = true;
  else if (hook === 'upgrade-charm')
    Object.assign(state, { next: state.started ? 'config-changed' : undefined, stopped: false, configured: false });
  else if (hook === 'config-changed') {
    must(state.heardOfLeader, 'a leadership hook comes before the first config-changed');
    Object.assign(state, { next: state.configured ? undefined : 'start', configured: true });
  } else if (hook === 'start') {
    must(state.configured, 'start comes after config-changed');
    Object.assign(state, { started: true, stopped: false });
  } else if (hook === 'stop') {
    must(state.started, 'stop is for a unit that started');
    state.stopped = true;
  } else if (hook === 'remove') {
    must(!state.started || state.stopped, 'stop comes before remove');
    must(state.stores.length === 0, 'storage detaches before remove');
    const isLeft = ({ peer, broken, members }: RelationState) => broken || (peer && members.length === 0);
    must(Object.values(state.relations).every(isLeft), 'every relation is left before remove');
    return fresh();
  }
  return state;
}

/**
 * Throws unless each unit's hooks are in a legal order. With `committed`, each is known to have committed. Otherwise a
 * hook may have been cut off, if it is seen not to end, is run again, or is followed by a restart.
 */
export function checkHookOrder(calls: SeenHook[], { committed = false } = {}): void {
  const hooks = calls.filter(({ hook, env }) => hook !== 'update-status' && !env.JUJU_ACTION_NAME);
  for (const [unit, own] of Map.groupBy(hooks, (call) => call.unit)) {
    const label = ({ hook, env }: SeenHook) =>
      `${hook} ${env.JUJU_RELATION_ID ?? ''} ${env.JUJU_REMOTE_UNIT ?? ''}`.trim();
    let states = [fresh()];
    for (const [index, call] of own.entries()) {
      const following = own[index + 1];
      const isRestart = following && ['install', 'upgrade-charm', 'start', 'stop'].includes(following.hook);
      const mayBeLost =
        !committed && (call.ended === false || isRestart || (following && label(following) === label(call)));
      let broken: unknown;
      const possible = states.flatMap((state) => {
        try {
          return [after(state, call), ...(mayBeLost ? [state] : [])];
        } catch (error) {
          broken ??= error;
          return [];
        }
      });
      if (possible.length === 0) {
        throw new Error(
          `${unit} broke a rule (${(broken as Error).message}) at the end of: ${own
            .slice(0, index + 1)
            .map(label)
            .join(', ')}`,
        );
      }
      states = [...new Map(possible.map((state) => [JSON.stringify(state), state])).values()];
    }
  }
}
