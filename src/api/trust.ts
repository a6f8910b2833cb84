/** From the least to the most. Apart from the schemas, so that a decision about trust need not load them. */
export const trustLevels = ['None', 'Namespace', 'Cluster'] as const;
export type Trust = (typeof trustLevels)[number];
