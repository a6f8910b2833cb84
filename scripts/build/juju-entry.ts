#!/usr/bin/env node
// The installed `hookline-juju` starts here. Test suites run it every second, so V8 keeps what it has compiled.
import module from 'node:module';

if (Number.parseInt(process.versions.node, 10) >= 24) {
  module.enableCompileCache();
  await import('../../src/cli/juju/main.ts');
} else await import('./old-node.ts');
