#!/usr/bin/env node
// The installed command starts here. npm only warns when Node is too old, and a dependency would then fail obscurely.
export {};

if (Number.parseInt(process.versions.node, 10) >= 24) await import('../../src/cli/main.ts');
else await import('./old-node.ts');
