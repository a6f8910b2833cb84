/** How many of an Application's pods a drain may take at once. */
import { z } from 'zod';

export const disruptionBudget = z
  .strictObject({
    enabled: z.boolean().optional().describe('With false, Hookline makes no PodDisruptionBudget.'),
    maxUnavailable: z
      .int()
      .min(0)
      .max(1000)
      .optional()
      .describe('How many pods may be down before evictions wait. 1 unless set; 0 allows none of a ready pod.'),
  })
  .describe('What a drain may take. By default one pod at a time, from two units up. A change restarts no pod.');
export type DisruptionBudgetSettings = z.infer<typeof disruptionBudget>;

export const disruptionBudgetStatus = z
  .array(z.string())
  .describe("The PodDisruptionBudgets that select its pods: Hookline's own, or those that it stands down for.");
