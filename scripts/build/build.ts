// Everything that ships is bundled, so neither the image nor the npm package installs any dependency.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import * as esbuild from 'esbuild';
import { type Command, run, succeeds } from '../process.ts';
import { checkout, installSystemPackages } from '../tools.ts';
import { type BundledPackage, bundledPackages, thirdPartyLicenses } from './licenses.ts';
import { withoutGeneratedClient } from './unused-client.ts';
import { packWarmStart } from './warm-start.ts';

// Bundled CommonJS packages still require Node's own modules.
const requireInEsm = {
  js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
};

interface Bundle {
  files: string[];
  inputs: string[];
}

/** Leaves a file that has not changed alone, and swaps the others whole: the command may be running from them. */
function writeIfChanged(path: string, contents: Uint8Array): void {
  if (existsSync(path) && readFileSync(path).equals(contents)) return;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, contents, { mode: contents[0] === '#'.charCodeAt(0) ? 0o755 : 0o644 });
  renameSync(`${path}.new`, path);
}

/**
 * One character past Latin-1 makes V8 keep the whole source at two bytes a character. esbuild escapes them
 * everywhere but in regular expressions and tagged templates; in the former an escape means the same.
 */
export function escapeNonAscii(source: string): string {
  return source.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

async function bundle(options: esbuild.BuildOptions, edit = (source: string) => source): Promise<Bundle> {
  const { outputFiles, metafile } = await esbuild.build({
    absWorkingDir: checkout,
    bundle: true,
    platform: 'node',
    target: 'node24',
    legalComments: 'none',
    logLevel: 'error',
    ...options,
    write: false,
    metafile: true,
  });
  for (const file of outputFiles) writeIfChanged(file.path, Buffer.from(edit(file.text)));
  return { files: outputFiles.map((file) => basename(file.path)), inputs: Object.keys(metafile.inputs) };
}

// Names and lines are kept, so that a stack trace in a log can be read with no source map.
const bundleOperator = (dist: string): Promise<Bundle> =>
  bundle(
    {
      entryPoints: ['src/operator/main.ts'],
      outfile: join(dist, 'operator.mjs'),
      format: 'esm',
      plugins: [withoutGeneratedClient],
      banner: requireInEsm,
    },
    escapeNonAscii,
  );

const bundleAgent = (dist: string): Promise<Bundle> =>
  bundle(
    { entryPoints: ['src/agent/main.ts'], outfile: join(dist, 'agent.cjs'), format: 'cjs', minify: true },
    escapeNonAscii,
  );

/** The dashboard's page, which the command serves from the folder that it runs in. */
export const bundlePage = (outdir: string): Promise<Bundle> =>
  bundle({
    entryPoints: ['main.tsx', 'index.html', 'icon.svg'].map((file) => ({
      in: `src/dashboard/${file}`,
      out: 'dashboard',
    })),
    outdir,
    platform: 'browser',
    target: ['chrome123', 'firefox128', 'safari18'],
    format: 'esm',
    loader: { '.html': 'copy', '.svg': 'copy', '.woff2': 'dataurl' },
    minify: true,
  });

/** Split at each dynamic import, so that a command loads only what it uses. */
async function bundleCli(dist: string): Promise<Bundle> {
  const outdir = join(dist, 'cli');
  const commands = bundle({
    entryPoints: { hookline: 'scripts/build/cli-entry.ts', 'hookline-juju': 'scripts/build/juju-entry.ts' },
    outdir,
    outExtension: { '.js': '.mjs' },
    format: 'esm',
    splitting: true,
    plugins: [withoutGeneratedClient],
    minifyWhitespace: true,
    minifySyntax: true,
    banner: requireInEsm,
  });
  const parts = await Promise.all([commands, bundlePage(outdir)]);
  const files = parts.flatMap((part) => part.files);
  for (const name of readdirSync(outdir)) if (!files.includes(name)) rmSync(join(outdir, name));
  return { files, inputs: parts.flatMap((part) => part.inputs) };
}

function muslGcc(): Command {
  if (!succeeds(['musl-gcc', '--version'])) installSystemPackages('musl-tools');
  return ['musl-gcc'];
}

/** With musl: every hook tool call starts the shim, and static glibc takes twice as long to start. */
function compileShim(dist: string, compiler: Command = muslGcc()): void {
  const flags = ['-static', '-Os', '-s', '-Wall'];
  run([...compiler, ...flags, '-o', join(dist, 'hookline-shim'), join(checkout, 'src/agent/shim.c')]);
}

interface Options {
  /** The command alone needs no C compiler. */
  cliOnly?: boolean;
  compiler?: Command;
}

/** Builds this checkout into a folder, and gives the packages that went into it. */
export async function build(folder: string, { cliOnly = false, compiler }: Options = {}): Promise<BundledPackage[]> {
  const dist = resolve(folder);
  const parts = cliOnly ? [bundleCli] : [bundleCli, bundleOperator, bundleAgent];
  const inputs = (await Promise.all(parts.map((part) => part(dist)))).flatMap((result) => result.inputs);
  const packages = bundledPackages(checkout, inputs);
  writeFileSync(join(dist, 'THIRD-PARTY-LICENSES'), thirdPartyLicenses(packages));
  if (cliOnly) return packages;
  writeIfChanged(join(dist, 'warm-start.zip'), packWarmStart());
  compileShim(dist, compiler);
  return packages;
}
