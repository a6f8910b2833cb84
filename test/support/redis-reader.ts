// A client of the Redis example that reads one key over and over, and keeps a record.
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';

/** A connection that is refused goes to another pod next time, as long as the Service has one. */
const attempts = 20;

/** Over a connection of its own. Gives the value, or what went wrong. */
export async function readKey(host: string, password: string, key: string): Promise<string> {
  const socket = connect(6379, host).setTimeout(2000, () => socket.destroy(new Error('no answer')));
  socket.write(`AUTH ${password}\r\nGET ${key}\r\nQUIT\r\n`);
  const answer = await text(socket).catch(String);
  return /^\+OK\r\n\$\d+\r\n(.*)\r\n/.exec(answer)?.[1] ?? `failed: ${answer}`;
}

export interface Readings {
  /** How many reads ended with each answer. */
  answers: Record<string, number>;
  /** What went wrong in the attempts that were repeated, and how often. */
  repeated: Record<string, number>;
}

/** Reads until `work` has ended. Like Redis' own clients, it tries again after an error of the connection. */
export async function readingDuring(read: () => Promise<string>, work: () => Promise<void>): Promise<Readings> {
  const readings: Readings = { answers: {}, repeated: {} };
  const count = (tally: Record<string, number>, answer: string) => {
    tally[answer] = (tally[answer] ?? 0) + 1;
  };
  let isOver = false;
  const reader = async () => {
    while (!isOver) {
      let answer = await read();
      for (let tried = 1; tried < attempts && /^failed: (Error|$)/.test(answer); tried++) {
        count(readings.repeated, answer);
        answer = await read();
      }
      count(readings.answers, answer);
      await setTimeout(20);
    }
  };
  const working = work().finally(() => {
    isOver = true;
  });
  await Promise.all([reader(), working]);
  return readings;
}
