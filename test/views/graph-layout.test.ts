import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { layoutOf, type Shape } from '../../src/views/graph-layout.ts';

const chain = (nodes: number): Shape => ({
  nodes,
  edges: Array.from({ length: nodes - 1 }, (_, index) => ({ ends: [index, index + 1], label: 'sql' })),
});

// A Relation that is refused is drawn too, so there may be loops, and several edges between two nodes.
const shapes = fc.integer({ min: 1, max: 8 }).chain((nodes) => {
  const end = fc.nat(nodes - 1);
  const edge = fc.record({ ends: fc.tuple(end, end), label: fc.constantFrom('', 'sql', 'x'.repeat(40)) });
  return fc.record({ nodes: fc.constant(nodes), edges: fc.array(edge, { maxLength: 10 }) });
});

function expectAllPlacedApart(shape: Shape): void {
  const { width, height, nodeSize, nodes, edges } = layoutOf(shape);
  expect([nodes.length, edges.length]).toEqual([shape.nodes, shape.edges.length]);
  const points = [...nodes, ...edges.flatMap(({ points, label }) => [...points, label])];
  expect(points.filter(({ x, y }) => !Number.isFinite(x + y))).toEqual([]);
  for (const [index, { x, y }] of nodes.entries()) {
    expect(x > 0 && x < width && y > 0 && y < height).toBe(true);
    const covers = (other: (typeof points)[0]) =>
      Math.abs(other.x - x) < nodeSize.width && Math.abs(other.y - y) < nodeSize.height;
    expect(nodes.slice(0, index).filter(covers)).toEqual([]);
  }
}

test('in any graph, every node and edge has a place, and no node covers another', async () => {
  await fc.assert(fc.property(shapes, expectAllPlacedApart), { numRuns: 60 });
});

test('100 related applications each have a place of their own', () => {
  const tree = Array.from({ length: 99 }, (_, index) => [Math.floor(index / 3), index + 1]);
  const toOneHub = Array.from({ length: 11 }, (_, index) => [9 * index + 4, 99]);
  expectAllPlacedApart({ nodes: 100, edges: [...tree, ...toOneHub].map((ends) => ({ ends, label: 'sql' })) });
});

test('unrelated applications are set in rows, in about the shape of a window', () => {
  const { width, height } = layoutOf({ nodes: 100, edges: [] });
  expect(width / height).toBeGreaterThan(1);
  expect(width / height).toBeLessThan(2);
});

test('a chain runs from left to right, until it fits a window better from top to bottom', () => {
  expect(layoutOf(chain(2)).edges[0].along).toBe('x');
  expect(layoutOf(chain(4)).edges[0].along).toBe('y');
});
