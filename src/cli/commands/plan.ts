import { type PlanRequest, planManifests, wouldFail } from '../operations/plan.ts';
import { planText } from '../plan/view.ts';
import { printData } from '../terminal/output.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { say } from '../terminal/terminal.ts';

export async function plan(options: Options & PlanRequest): Promise<void> {
  const { kube, namespace } = await openSession(options);
  const result = await planManifests(kube, namespace, options);
  if (wouldFail(result)) process.exitCode = 1;
  if (options.output) printData(result, options.output);
  else say(planText(result));
}
