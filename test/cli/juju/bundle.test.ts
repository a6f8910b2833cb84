import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { localBundle } from '../../../src/cli/juju/bundle-source.ts';
import { asksForTrust, trustFor } from '../../../src/cli/juju/bundle-trust.ts';
import { folderOf } from '../hookline.ts';

const archiveOf = (app: string) =>
  Buffer.from(zipSync({ 'bundle.yaml': Buffer.from(`applications: {web: {${app}}}`) }));

test("an archive's bundle is read, and an overlay may name files beside itself", async () => {
  const overlay = 'applications: {web: {resources: {page: ./page.html}}}';
  const at = folderOf({ 'site.zip': archiveOf('charm: web, resources: {page: 3}'), 'overlay.yaml': overlay });
  const bundle = await localBundle(at('site.zip'), [at('overlay.yaml')]);
  expect(bundle?.applications?.web).toMatchObject({ charm: 'web', resources: { page: at('page.html') } });
});

test.each(['charm: ./web.charm', 'resources: {page: ./page.html}', 'options: {title: "include-file://title.txt"}'])(
  'a published bundle may not have a file of this machine uploaded: %s',
  async (app) => {
    const at = folderOf({ 'site.zip': archiveOf(app) });
    await expect(localBundle(at('site.zip'))).rejects.toThrow('may not name a file on this machine');
  },
);

test.each([{ trust: true }, { options: { trust: true } }, { options: { trust: 'true' } }])(
  '%j needs --trust',
  (app) => {
    expect([asksForTrust(app), trustFor(app, {}), trustFor(app, { trust: true })]).toEqual([true, undefined, true]);
  },
);

test.each([
  [{ trust: false }, false],
  [{ options: { trust: false } }, false],
  [{ trust: false, options: { trust: true } }, false],
  [{ trust: null, options: { trust: null } }, undefined],
])('%j makes trust %s, whatever the flag', (app, trust) => {
  expect([trustFor(app, {}), trustFor(app, { trust: true })]).toEqual([trust, trust]);
});
