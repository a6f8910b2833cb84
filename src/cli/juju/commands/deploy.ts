import { own } from '../../../api/records.ts';
import { applications } from '../../../kube/resources.ts';
import { dryRunManifest } from '../../cluster/change.ts';
import type { Session } from '../../cluster/session.ts';
import { Interrupted } from '../../cluster/waiting.ts';
import { deployCharm, prepareDeploy } from '../../operations/deploy.ts';
import { printManifests } from '../../terminal/output.ts';
import { localBundle, publishedBundle } from '../bundle-source.ts';
import { constraintsIn } from '../constraints.ts';
import {
  baseOfSeries,
  type CharmOptions,
  charmNameOf,
  firstRequestFor,
  orderFrom,
  type Source,
  sourceFrom,
} from '../deploy-request.ts';
import { UsageError } from '../flags.ts';
import { textSetting } from '../model-settings.ts';
import { consumedBy } from '../offers.ts';
import { inform, modelOf, openModel, warn } from '../session.ts';
import { deployBundle } from './bundle.ts';

export interface DeployOptions extends CharmOptions {
  numUnits?: number;
  series?: string;
  constraints?: string[];
  to?: string;
  overlay?: string[];
  force?: boolean;
  dryRun?: boolean;
}

async function deployOne(session: Session, options: DeployOptions, source: Source, application: string): Promise<void> {
  const { kube, namespace } = session;
  if (options.overlay) throw new UsageError('--overlay is only for a bundle');
  const model = await modelOf(session);
  if (own(consumedBy(model), application) || (await kube.get(applications, { namespace, name: application }))) {
    throw new Error(
      `cannot add application "${application}": application already exists; give another name, or use refresh`,
    );
  }
  const order = {
    ...(await orderFrom(options, source, application)),
    base: baseOfSeries(options),
    scale: options.numUnits,
    constraints: constraintsIn(options.constraints),
    placement: options.to ? [options.to] : [],
  };
  const request = await firstRequestFor(session, order, model);
  if (options.dryRun) return printManifests([dryRunManifest(await prepareDeploy(session, namespace, request))]);
  await deployCharm(session, request, { impatient: true });
  const base = order.base && (await kube.get(applications, { namespace, name: application }))?.status?.charm?.base;
  if (base && !order.base?.startsWith(base))
    warn(`${application} runs on ${base}: a local charm gets the newest of its bases`);
  inform(
    options,
    `Deployed "${application}" from ${'local' in source ? 'local' : 'charm-hub'} charm "${charmNameOf(source)}"`,
  );
}

export async function deploy(options: DeployOptions, text: string, application: string | undefined): Promise<void> {
  const bundle = await localBundle(text, options.overlay);
  if (bundle && (options.channel ?? options.revision) !== undefined)
    throw new UsageError('--channel and --revision cannot be given for a local bundle: use an overlay');
  const session = await openModel(options);
  if (bundle) return deployBundle(session, options, bundle, application);
  const source = await sourceFrom(text);
  try {
    await deployOne(session, options, source, application ?? charmNameOf(source));
  } catch (error) {
    // Only Charmhub knows whether a name is a bundle's. It is asked last, since this machine may not reach it.
    if ('local' in source || error instanceof Interrupted) throw error;
    const { channel, revision = source.revision } = options;
    const url = textSetting(await modelOf(session), 'charmhub-url');
    const published = await publishedBundle({ name: source.name, channel, revision, url }, options.overlay);
    if (!published) throw error;
    await deployBundle(session, options, published, application);
  }
}
