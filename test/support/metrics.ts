import { nodeIp } from './cluster.ts';

/** An operator's metrics, by series, such as `hookline_hooks_total{hook="start",outcome="succeeded"}`. */
export async function scrape(port: number, host = nodeIp, token?: string): Promise<Record<string, number>> {
  const headers = token === undefined ? undefined : { authorization: `Bearer ${token}` };
  const text = await (await fetch(`http://${host}:${port}/metrics`, { headers })).text();
  const samples = text.split('\n').filter((line) => line && !line.startsWith('#'));
  return Object.fromEntries(samples.map((line) => [line.replace(/ \S+$/, ''), Number(line.split(' ').at(-1))]));
}
