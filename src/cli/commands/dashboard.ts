import { messageOf } from '../../api/text.ts';
import { addressOf } from '../../dashboard/address.ts';
import { hasCode } from '../../kube/errors.ts';
import { answersFrom } from '../dashboard/answers.ts';
import { openInBrowser } from '../dashboard/browser.ts';
import { serve } from '../dashboard/server.ts';
import { VisibleModels } from '../dashboard/visible-models.ts';
import { fixFor } from '../terminal/failure.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { note, say } from '../terminal/terminal.ts';

/** Words an error of the cluster's for the page, with its fix. */
export function describe(error: unknown): string {
  const said = [messageOf(error), fixFor(error)].filter(Boolean).join('; ');
  // The kubeconfig is read once, so a new login alone changes nothing.
  return hasCode(error, 401) ? `${said}, then restart \`hookline dashboard\`` : said;
}

export async function dashboard(options: Options & { port?: number; open: boolean }): Promise<void> {
  const session = await openSession(options);
  const models = new VisibleModels(session, describe);
  await models.start();
  const answers = answersFrom(session, models);
  const { url, key } = await serve({ port: options.port, assets: import.meta.dirname, answers, describe });
  const place = { model: options.namespace };
  // Apart, because a terminal puts a link that is clicked into the browser's arguments.
  say(`Address: ${url}${options.namespace ? addressOf(place) : ''}\nKey:     ${key}`);
  note(`Showing context ${session.kube.context}. Paste the key if the page asks for it. Ctrl-C ends this.`);
  if (options.open) openInBrowser(url + addressOf({ ...place, key }));
  await models.keepUp();
}
