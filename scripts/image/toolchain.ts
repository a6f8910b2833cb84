// Debian's compilers and binutils, for this machine's architecture or another. Each is installed first if need be.
import { join } from 'node:path';
import { type Architecture, installSystemPackages, ownArchitecture } from '../tools.ts';

/** As GNU, musl and QEMU name them. */
export const processors = { amd64: 'x86_64', arm64: 'aarch64' } as const;

/** Gives the architecture's GNU triplet. */
function install(tool: 'binutils' | 'gcc', architecture: Architecture): string {
  const triplet = `${processors[architecture]}-linux-gnu`;
  installSystemPackages(tool, ...(architecture === ownArchitecture ? [] : [`${tool}-${triplet.replace('_', '-')}`]));
  return triplet;
}

export const gccFor = (architecture: Architecture): string => `${install('gcc', architecture)}-gcc`;

export const crossLdd: string = join(import.meta.dirname, 'cross/ldd');

/** A PATH on which `strip` and `ldd` understand that architecture's programs. */
export function binutilsPath(architecture: Architecture): string {
  const triplet = install('binutils', architecture);
  const cross = architecture === ownArchitecture ? [] : [join(crossLdd, '..'), `/usr/${triplet}/bin`];
  return [...cross, process.env.PATH].join(':');
}
