// The Kubernetes client's kubeconfig reader imports all of its generated API, and a second HTTP library for that.
// src/kube makes its own requests, so the commands and the operator are built without either, and start sooner.
import type { Plugin } from 'esbuild';

const stub = `
function leftOut() { throw new Error("the Kubernetes client's own requests are not part of this build"); }
export { leftOut as Agent, leftOut as ProxyAgent, leftOut as createConfiguration, leftOut as ServerConfiguration };
`;

export const withoutGeneratedClient: Plugin = {
  name: 'without-generated-client',
  setup(build) {
    build.onResolve({ filter: /^(undici|\.\/gen\/index\.js)$/ }, ({ importer }) =>
      importer.endsWith('@kubernetes/client-node/dist/config.js') ? { path: 'stub', namespace: 'left-out' } : undefined,
    );
    build.onLoad({ filter: /^stub$/, namespace: 'left-out' }, () => ({ contents: stub }));
  },
};
