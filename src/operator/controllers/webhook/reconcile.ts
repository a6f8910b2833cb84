/**
 * Fills in the chart's MutatingWebhookConfiguration. The chart renders it with no webhooks, so Argo CD has no field to
 * find changed, and an uninstall deletes it.
 */
import { labels } from '../../../api/names.ts';
import { messageOf } from '../../../api/text.ts';
import { mutatingWebhooks } from '../../../kube/resources.ts';
import { accountName, webhooksFor } from '../../../workload/creations/labelling.ts';
import { covers } from '../../../workload/objects/drift.ts';
import { isLabelledFor } from '../../../workload/objects/names.ts';
import type { Operator, RecheckAt, View } from '../../context.ts';
import { inspectionPath, inspectionWebhook } from '../../inspections/webhook.ts';

/** The one key of its queue. */
export const webhookKey = 'webhook';

/** Anyone in a namespace can label a ServiceAccount, so only those of this installation's applications count. */
const trustedAccounts = (view: View): string[] =>
  view.cluster.serviceAccounts.by('trusted', 'true').flatMap((account) => {
    const app = view.ledgers.named(account.metadata.namespace ?? '', account.metadata.name);
    return app && isLabelledFor(app, account) ? accountName(app) : [];
  });

export function reconcileWebhook(op: Operator): Promise<RecheckAt> {
  const { webhook, settings } = op;
  return webhook.lock.run(async () => {
    const [live] = webhook.configuration?.list() ?? [];
    if (!live) return undefined;
    const at = (path: string) => ({ url: new URL(path, settings.url).href, caBundle: op.caBundle() });
    const webhooks = [
      inspectionWebhook(at(inspectionPath(webhook.path))),
      ...webhooksFor(settings.labelCreatedObjects ? trustedAccounts(op) : [], at(webhook.path)),
    ];
    if (!covers(live.webhooks, webhooks)) await op.kube.patch(mutatingWebhooks, live.metadata, { webhooks });
    return undefined;
  });
}

/** Called before a charm gets its rights. No charm waits for a label, so a failure is only left to the queue. */
export async function startLabelling(op: Operator): Promise<void> {
  await reconcileWebhook(op).catch((error: unknown) => {
    op.log.warn({ error: messageOf(error) }, `cannot set up the webhook that adds ${labels.createdBy}`);
    op.queues.webhook.add(webhookKey);
  });
}
