/**
 * A ticket describes a job. It is signed, sent with the job, and comes back with the result. So a running job need not
 * be stored, and any later operator can commit its result.
 */
import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Ticket } from '../../lifecycle/hooks/hook.ts';
import type { ApplicationLedger, UnitLedger } from '../../lifecycle/ledger/ledger.ts';

const signature = (app: ApplicationLedger, unit: UnitLedger, body: string): Buffer =>
  createHmac('sha256', app.ticketKey).update(`${unit.number}.${body}`).digest();

export function signTicket(app: ApplicationLedger, unit: UnitLedger, ticket: Ticket): string {
  const body = Buffer.from(JSON.stringify(ticket)).toString('base64url');
  return `${body}.${signature(app, unit, body).toString('base64url')}`;
}

/** Whether it was given to this pod, and its job is not yet committed. */
export const isOpen = (ticket: Ticket, unit: UnitLedger, pod: string): boolean =>
  ticket.incarnation === unit.incarnation && ticket.seq === unit.seq && ticket.seen.pod === pod;

/** Reads a ticket that an agent has sent back. Undefined unless its signature is right and it is still open. */
export function openTicket(app: ApplicationLedger, unit: UnitLedger, pod: string, text: string): Ticket | undefined {
  const [body = '', given = ''] = text.split('.');
  const [expected, actual] = [signature(app, unit, body), Buffer.from(given, 'base64url')];
  if (actual.length !== expected.length || !timingSafeEqual(actual, expected)) return undefined;
  const ticket: Ticket = JSON.parse(Buffer.from(body, 'base64url').toString());
  return isOpen(ticket, unit, pod) ? ticket : undefined;
}
