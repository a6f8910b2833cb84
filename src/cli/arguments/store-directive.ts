/** Juju's way to ask for storage: a size, a class and a count, in any order and each optional. */
export interface StoreDirective {
  size?: string;
  class?: string;
}

/** Juju's sizes are all powers of 1024, so its `10G` is Kubernetes' `10Gi`. */
export function binarySize(text: string): string | undefined {
  const [, count, prefix] = /^(\d+(?:\.\d+)?)([MGTPE])(?:i?B?)$/.exec(text) ?? [];
  return prefix && `${count}${prefix}i`;
}

export function parseStore(text: string): StoreDirective {
  const directive: StoreDirective = {};
  for (const part of text.split(',').map((one) => one.trim())) {
    const size = binarySize(part);
    // Juju's pool of that name stands for the cluster's default class.
    if (['', '1', 'kubernetes'].includes(part)) continue;
    if (/^\d+$/.test(part)) {
      throw new Error(
        `cannot read storage ${JSON.stringify(text)}: a store has one volume a unit, and a size needs a unit, as in 10Gi`,
      );
    }
    const field = size ? 'size' : 'class';
    if (directive[field] || !(size || /^[a-z]/.test(part))) {
      throw new Error(`cannot read storage ${JSON.stringify(text)}: write SIZE[,CLASS], as in 10Gi,fast`);
    }
    directive[field] = size ?? part;
  }
  return directive;
}
