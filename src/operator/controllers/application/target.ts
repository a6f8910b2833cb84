import type { Application } from '../../../api/application.ts';
import type { Model } from '../../../api/model.ts';
import type { ApplicationKey, ApplicationLedger, ModelLedger } from '../../../lifecycle/ledger/ledger.ts';
import type { RemovalPolicy } from '../../../lifecycle/removal/policy.ts';
import type { View } from '../../context.ts';

/** What one pass over an application knows from the start. Ledgers change under it, so each step reads its own. */
export interface Target {
  /** `NAMESPACE/NAME`. */
  key: string;
  namespace: string;
  name: string;
  /** Absent when somebody has taken the finalizer off. */
  object: Application | undefined;
  model: Model | undefined;
  modelLedger: ModelLedger | undefined;
  policy: RemovalPolicy;
  paused: boolean;
  namespaceTerminating: boolean;
}

/** The ledger as it is now. */
export function current(view: View, key: ApplicationKey): ApplicationLedger {
  const app = view.ledgers.application(key);
  if (!app) throw new Error(`the ledger application.${key} has vanished`);
  return app;
}
