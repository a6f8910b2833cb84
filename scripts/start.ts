// `npm start`: from nothing to the blog example, served by related charms on a local cluster.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { runInCluster, up } from './cluster/cluster.ts';
import { clusterEnvironment } from './cluster/environment.ts';
import { hookFeed } from './hook-feed.ts';
import { type Command, exitStatus, main, output, runToEnd } from './process.ts';
import { checkout } from './tools.ts';

const units = '/apis/hookline.dev/v1alpha1/namespaces/blog/units';

const nextSteps = `
The cluster is still running. To go on:

  . .cluster/env                                 # kubectl, helm and hookline, for this shell
  hookline status -n blog
  kubectl get charms -n blog
  kubectl scale capp/web -n blog --replicas 3    # a new unit joins the relation
  kubectl logs -n blog web-0 -c charm            # what its hooks said
  kubectl port-forward -n blog pod/web-0 8080    # then open http://localhost:8080
  npm run cluster down                           # remove it all

To see it in your browser, live:

  . .cluster/env && hookline dashboard
`;

function show(command: Command, env: NodeJS.ProcessEnv): void {
  console.log(`\n$ ${command.join(' ')}`);
  if (exitStatus(command, { env, cwd: checkout }) !== 0) throw new Error(`cannot go on: ${command[0]} failed`);
}

/** Prints hooks as they fire, until the model is Ready or the time is up. */
async function followHooks(env: NodeJS.ProcessEnv): Promise<boolean> {
  console.log('\nHooks, as they fire:');
  const feed = hookFeed();
  const print = (lines: string[]) => lines.length > 0 && console.log(lines.join('\n'));
  const watch = spawn('kubectl', ['get', '--raw', `${units}?watch=true`], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  createInterface(watch.stdout).on('line', (line) => {
    const event = JSON.parse(line);
    if (event.type !== 'ERROR') print(feed(event.object));
  });
  try {
    // A Model is Ready while it is still empty, so its Applications are waited for first.
    for (const objects of [['applications.hookline.dev', '--all', '-n', 'blog'], ['models.hookline.dev/blog']]) {
      const wait: Command = ['kubectl', 'wait', '--for=condition=Ready', '--timeout=3m', ...objects];
      if ((await runToEnd(wait, { env, stdio: ['ignore', 'ignore', 'inherit'] })) !== 0) return false;
    }
    print(JSON.parse(output(['kubectl', 'get', '--raw', units], { env })).items.flatMap(feed));
    return true;
  } finally {
    watch.stdout.destroy();
    watch.kill();
  }
}

async function fetchPage(env: NodeJS.ProcessEnv): Promise<void> {
  const address = output(['kubectl', 'get', 'pod/web-0', '-n', 'blog', '-o=jsonpath={.status.podIP}'], { env });
  const url = `http://${address}:8080/`;
  console.log(`\n$ npm run cluster run -- curl ${url}`);
  if ((await runInCluster(['curl', '-fsS', '--max-time', '10', '--retry', '5', '--retry-connrefused', url])) !== 0) {
    throw new Error('cannot fetch the page; see `kubectl logs -n blog web-0 -c charm`');
  }
}

await main(async () => {
  await up();
  const env = clusterEnvironment();
  show(['kubectl', 'apply', '-f', 'examples/blog'], env);
  const ready = await followHooks(env);
  show(['hookline', 'status', '-n', 'blog'], env);
  if (!ready) throw new Error('The blog is not Ready. To see why:  . .cluster/env; hookline why web -n blog');
  await fetchPage(env);
  console.log(nextSteps);
  return 0;
});
