// Runs the benchmarks. A missed target is a figure to report, not a failure.
import { availableParallelism, cpus } from 'node:os';
import { describe, type Judged, judge } from './figure.ts';
import { parseArguments, suites } from './suites.ts';

const { suites: chosen, json, share } = parseArguments();
const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}`;
const print = json ? console.error : console.log;
const figures: Judged[] = [];

print(machine);
for (const name of chosen) {
  for await (const figure of (await suites[name]()).measure(share)) {
    figures.push(judge(figure));
    print(describe(judge(figure)));
  }
}
// Kept-alive connections would hold the process open.
process.stdout.write(json ? `${JSON.stringify({ machine, figures }, null, 2)}\n` : '', () => process.exit());
