import { expect, test } from 'vitest';
import { mirrored, registryOf } from '../../../src/charm/sources/mirrors.ts';

const mirrors = { 'docker.io': 'mirror.example.org/hub/', 'ghcr.io': 'https://mirror.example.org:5000' };

test.each([
  ['redis:7', 'docker.io', 'mirror.example.org/hub/library/redis:7'],
  ['ubuntu/redis@sha256:ab', 'docker.io', 'mirror.example.org/hub/ubuntu/redis@sha256:ab'],
  ['index.docker.io/redis', 'docker.io', 'mirror.example.org/hub/library/redis'],
  ['GHCR.io/a/b:1', 'ghcr.io', 'mirror.example.org:5000/a/b:1'],
  ['ghcr.io.example.org/a', 'ghcr.io.example.org', 'ghcr.io.example.org/a'],
  ['localhost/a', 'localhost', 'localhost/a'],
  ['registry:5000/a', 'registry:5000', 'registry:5000/a'],
])('%s is in %s and is pulled as %s', (image, registry, pulled) => {
  expect([registryOf(image), mirrored(image, mirrors)]).toEqual([registry, pulled]);
});
