// Runs in the cluster's network namespace. Descriptor 3 is a socket that launch.ts bound to the host's loopback, and a
// socket stays in the namespace where it was made: so this one process joins the two, and dies with the cluster.
import { connect, createServer } from 'node:net';

const port = Number(process.argv[2]);
const options = { allowHalfOpen: true, noDelay: true };

createServer(options, (client) => {
  const api = connect({ ...options, host: '127.0.0.1', port });
  client.on('error', () => api.destroy()).pipe(api);
  api.on('error', () => client.destroy()).pipe(client);
}).listen({ fd: 3 });
