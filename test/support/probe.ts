// Requests made from inside a unit's charm container, with nothing but what its charm could use.
import { credentialsDir } from '../../src/protocol/layout.ts';
import type { TestModel } from './model.ts';

export const accountDir = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface Request {
  to?: 'operator' | 'kubernetes';
  method?: string;
  path: string;
  body?: unknown;
  /** In place of the token that goes with `to`: a file, or the token itself. */
  token?: { file: string } | { text: string };
}

export interface Answer {
  code: number;
  text: string;
}

/** Python that defines `connect(to)` and `send(connection, request)`. */
export const probeLibrary = `
import http.client, json, os, socket, ssl, sys, urllib.parse
folders = {'operator': '${credentialsDir}', 'kubernetes': '${accountDir}'}
read = lambda path: open(path).read().strip()

def connect(to='operator'):
    if to == 'operator':
        url = urllib.parse.urlparse(read(folders[to] + '/url'))
        address, name = (url.hostname, url.port or 443), 'hookline-operator'
    else:
        address = (os.environ['KUBERNETES_SERVICE_HOST'], int(os.environ['KUBERNETES_SERVICE_PORT']))
        name = address[0]
    context = ssl.create_default_context(cafile=folders[to] + '/ca.crt')
    connection = http.client.HTTPConnection(*address)
    connection.sock = context.wrap_socket(socket.create_connection(address), server_hostname=name)
    return connection

def send(connection, path, to='operator', method=None, body=None, token={}, length=None):
    bearer = token['text'] if 'text' in token else read(token.get('file', folders[to] + '/token'))
    headers = {'authorization': 'Bearer ' + bearer}
    headers['content-type'] = 'application/merge-patch+json' if method == 'PATCH' else 'application/json'
    if length: headers['content-length'] = length
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    connection.request(method or ('GET' if body is None else 'POST'), path, data, headers)
    return connection

def answer(connection):
    response = connection.getresponse()
    return {'code': response.status, 'text': response.read().decode(errors='replace')}
`;

/** Runs Python after `probeLibrary`, and parses what it prints. */
export async function probeWith<T>(model: TestModel, unit: string, script: string, ...args: string[]): Promise<T> {
  const { code, stdout, stderr } = await model.inPod(unit, ['python3', '-c', probeLibrary + script, ...args]);
  if (code !== 0) throw new Error(`the probe in ${unit} exited ${code}: ${stderr}`);
  return JSON.parse(stdout);
}

/** Sends each request in turn, and gives the answers under the same names. */
export function probe<Name extends string>(model: TestModel, unit: string, requests: Record<Name, Request>) {
  const script = `
ask = lambda request: answer(send(connect(request.get('to', 'operator')), **request))
print(json.dumps({name: ask(request) for name, request in json.loads(sys.argv[1]).items()}))`;
  return probeWith<Record<Name, Answer>>(model, unit, script, JSON.stringify(requests));
}
