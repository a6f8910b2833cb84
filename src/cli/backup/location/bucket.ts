/** A location in S3. Its credentials come from the variables that it is given, and no other source is ever asked. */
import { hash } from 'node:crypto';
import { AwsV4Signer } from 'aws4fetch';
import { XMLParser } from 'fast-xml-parser';
import { EnvHttpProxyAgent, RetryAgent, request } from 'undici';
import { messageOf, printable } from '../../../api/text.ts';
import type { Location } from './location.ts';

type Method = 'GET' | 'PUT' | 'DELETE';

interface Answer {
  ListBucketResult?: { Contents?: { Key: string }[]; IsTruncated?: string; NextContinuationToken?: string };
  Error?: { Code?: string; Message?: string };
}

/** Keys must come out exactly. Only `htmlEntities` reads `&#39;`, which servers in Go write for an apostrophe. */
const xml = new XMLParser({
  parseTagValue: false,
  trimValues: false,
  htmlEntities: true,
  isArray: (tag) => tag === 'Contents',
});

/** What is no XML, such as a proxy's page, says nothing. */
function answerIn(body: Buffer): Answer {
  try {
    return xml.parse(body);
  } catch {
    return {};
  }
}

const fixes = new Map([
  ['NoSuchBucket', 'create the bucket, or correct its name'],
  ['InvalidAccessKeyId', 'check AWS_ACCESS_KEY_ID, and AWS_ENDPOINT_URL'],
  ['SignatureDoesNotMatch', 'check AWS_SECRET_ACCESS_KEY'],
  ['PermanentRedirect', "set AWS_REGION to the bucket's region"],
  ['AuthorizationHeaderMalformed', "set AWS_REGION to the bucket's region"],
]);

function refusalIn(status: number, body: Buffer): string {
  const { Code = '', Message = '' } = answerIn(body).Error ?? {};
  const words = printable(`${status} ${Code} ${Message && `(${Message})`}`.trim(), 300);
  return fixes.has(Code) ? `${words}; ${fixes.get(Code)}` : words;
}

/** The variables that the AWS command reads. A Secret that was made from a file ends its values with a newline. */
function accountIn(env: NodeJS.ProcessEnv) {
  const read = (name: string) => env[`AWS_${name}`]?.trim() || undefined;
  const [accessKeyId, secretAccessKey] = [read('ACCESS_KEY_ID'), read('SECRET_ACCESS_KEY')];
  if (!accessKeyId || !secretAccessKey)
    throw new Error('cannot use a bucket without its keys: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY');
  const region = read('REGION') ?? read('DEFAULT_REGION') ?? 'us-east-1';
  const endpoint = read('ENDPOINT_URL_S3') ?? read('ENDPOINT_URL') ?? `https://s3.${region}.amazonaws.com`;
  if (!/^https?:\/\/[^@?#]+$/.test(endpoint) || !URL.canParse(endpoint))
    throw new Error('cannot use AWS_ENDPOINT_URL: write it like https://s3.example.org, with no login in it');
  const signing = { accessKeyId, secretAccessKey, sessionToken: read('SESSION_TOKEN'), region, service: 's3' };
  return { endpoint: endpoint.replace(/\/+$/, ''), signing };
}

export function bucketAt(address: string, env: NodeJS.ProcessEnv): Location {
  const [bucket = '', ...folders] = address.slice('s3://'.length).split('/').filter(Boolean);
  if (!/^\w[\w.-]*$/.test(bucket) || folders.some((folder) => /^\.\.?$/.test(folder)))
    throw new Error("cannot use that bucket's address: write it like s3://BUCKET/PREFIX");
  const name = ['s3:/', bucket, ...folders].join('/');
  const prefix = folders.map((folder) => `${folder}/`).join('');
  const { endpoint, signing } = accountIn(env);
  const dispatcher = new RetryAgent(new EnvHttpProxyAgent({ headersTimeout: 60_000, bodyTimeout: 60_000 }), {
    maxRetries: 3,
    throwOnError: false,
  });

  async function send(method: Method, path: string, body?: Uint8Array): Promise<Buffer> {
    // With the digest, the server stores nothing that has changed on the way. Buckets with Object Lock demand it.
    const digest = body && { 'content-md5': hash('md5', body, 'base64') };
    const signer = new AwsV4Signer({ ...signing, method, url: `${endpoint}/${bucket}${path}`, headers: digest });
    const { url, headers } = await signer.sign();
    const response = await request(url, { method, headers: Object.fromEntries(headers), body, dispatcher });
    const answer = Buffer.from(await response.body.arrayBuffer());
    if (response.statusCode >= 300) throw new Error(`it answered ${refusalIn(response.statusCode, answer)}`);
    return answer;
  }

  async function list(): Promise<string[]> {
    const keys: string[] = [];
    let token: string | undefined;
    do {
      const after = token ? `&continuation-token=${encodeURIComponent(token)}` : '';
      const page = answerIn(await send('GET', `?list-type=2&prefix=${encodeURIComponent(prefix)}${after}`));
      // Another kind of server must not pass for an empty bucket.
      if (!page.ListBucketResult) throw new Error('it did not answer as an S3 server does');
      keys.push(...(page.ListBucketResult.Contents ?? []).map(({ Key }) => Key.slice(prefix.length)));
      token = page.ListBucketResult.NextContinuationToken;
      if (!token && page.ListBucketResult.IsTruncated === 'true') throw new Error('it gave only a part of the list');
    } while (token);
    return keys;
  }

  const failedTo = (what: string) => (cause: unknown) => {
    // A host with several addresses fails with an error that has only a code.
    const why = messageOf(cause) || (cause as NodeJS.ErrnoException).code;
    throw new Error(`cannot ${what} at ${endpoint}: ${why}`, { cause });
  };
  const pathOf = (key: string) => `/${(prefix + key).split('/').map(encodeURIComponent).join('/')}`;
  return {
    name,
    list: () => list().catch(failedTo(`list ${name}`)),
    read: (key) => send('GET', pathOf(key)).catch(failedTo(`read ${name}/${key}`)),
    write: async (key, bytes) => void (await send('PUT', pathOf(key), bytes).catch(failedTo(`write ${name}/${key}`))),
    remove: async (key) => void (await send('DELETE', pathOf(key)).catch(failedTo(`delete ${name}/${key}`))),
  };
}
