/** What wakes the reconciler of the webhooks. */
import { labels } from '../../../api/names.ts';
import type { Operator } from '../../context.ts';
import { webhookKey } from './reconcile.ts';

/** Two writers that disagree then take turns slowly. */
const delayMs = 1000;

export function watchForWebhook(op: Operator): void {
  const wake = () => op.queues.webhook.add(webhookKey, delayMs);
  op.webhook.configuration?.onChange(wake);
  op.cluster.serviceAccounts.onChange((now, before) => {
    if (now?.metadata.labels?.[labels.trusted] !== before?.metadata.labels?.[labels.trusted]) wake();
  });
}
