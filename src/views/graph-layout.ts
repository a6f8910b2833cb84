/** Where a graph's nodes and edges go on a page, in pixels. */
import { Graph as Dagre, layout } from '@dagrejs/dagre';

export interface Point {
  x: number;
  y: number;
}

interface Size {
  width: number;
  height: number;
}

/** All that a layout depends on. A change of state alone moves nothing. */
export interface Shape {
  nodes: number;
  edges: { ends: number[]; label: string }[];
}

export interface Layout extends Size {
  nodeSize: Size;
  /** The centre of each node. */
  nodes: Point[];
  /** For each edge, the points that it passes, in order along an axis, and the centre of its label. */
  edges: { points: Point[]; along: keyof Point; label: Point }[];
}

const nodeSize = { width: 204, height: 62 };
const gap = 28;
/** What a laptop's window has left for the graph, with a panel open. */
const room: Size = { width: 840, height: 540 };
const aspect = room.width / room.height;

const labelSize = (label: string): Size => ({ width: Math.min(7 * label.length + 12, 150), height: 18 });

/** The groups of nodes that edges connect, the largest first. */
function componentsOf({ nodes, edges }: Shape): number[][] {
  let groups = Array.from({ length: nodes }, (_, node) => [node]);
  for (const { ends } of edges) {
    const joined = groups.filter((group) => ends.some((end) => group.includes(end)));
    groups = groups.flatMap((group) => (group === joined[0] ? [joined.flat()] : joined.includes(group) ? [] : [group]));
  }
  return groups.sort((a, b) => b.length - a.length);
}

interface Piece extends Size {
  nodes: [index: number, Point][];
  edges: [index: number, Layout['edges'][number]][];
}

function pieceOf(members: number[], shape: Shape, along: keyof Point): Piece {
  const rankdir = along === 'x' ? 'LR' : 'TB';
  // The edges of a large group run far along its ranks, and need more room to be told apart.
  const ranksep = Math.min(Math.max(52, 6 * members.length), 480);
  const graph = new Dagre({ multigraph: true }).setGraph({ rankdir, nodesep: 24, edgesep: 12, ranksep });
  for (const node of members) graph.setNode(String(node), { ...nodeSize });
  const links = shape.edges.flatMap(({ ends: [v = -1, w = v], label }, index) =>
    members.includes(v) ? [{ index, label, key: { v: String(v), w: String(w), name: String(index) } }] : [],
  );
  for (const { key, label } of links) graph.setEdge(key, { ...labelSize(label), labelpos: 'c' });
  layout(graph);

  const { width, height }: Size = graph.graph();
  const edges = links.map(({ index, key }): Piece['edges'][number] => {
    const { points, x, y }: Point & { points: Point[] } = graph.edge(key);
    const ends: [Point, Point] = [graph.node(key.v), graph.node(key.w)];
    const inOrder = (a: Point, b: Point) => a[along] - b[along];
    const [first, last] = ends.sort(inOrder);
    // Dagre aims at a node's centre. Edges that leave from the middle of its side are easier to follow.
    const half = (along === 'x' ? nodeSize.width : nodeSize.height) / 2;
    const [from, to] = [
      { ...first, [along]: first[along] + half },
      { ...last, [along]: last[along] - half },
    ];
    return [index, { points: [from, ...points.slice(1, -1).sort(inOrder), to], along, label: { x, y } }];
  });
  return { width, height, nodes: members.map((node) => [node, graph.node(String(node))]), edges };
}

/** From left to right, unless that is too long for a window, and from top to bottom fits better. */
function fittingPieceOf(members: number[], shape: Shape): Piece {
  const across = pieceOf(members, shape, 'x');
  if (across.width <= Math.max(room.width, across.height * aspect)) return across;
  const down = pieceOf(members, shape, 'y');
  const excess = ({ width, height }: Size) => Math.max(width / room.width, height / room.height);
  return excess(down) < excess(across) ? down : across;
}

/** Dagre would stack unrelated applications in one column, so each connected group is laid out alone, and set in rows. */
export function layoutOf(shape: Shape): Layout {
  const pieces = componentsOf(shape).map((members) => fittingPieceOf(members, shape));
  const area = pieces.reduce((sum, { width, height }) => sum + (width + gap) * (height + gap), 0);
  const rowWidth = Math.max(Math.sqrt(area * aspect), 3 * (nodeSize.width + gap), ...pieces.map(({ width }) => width));
  const whole: Layout = { width: 0, height: 0, nodeSize, nodes: [], edges: [] };
  let corner = { x: 0, y: 0 };
  for (const piece of pieces) {
    if (corner.x + piece.width > rowWidth) corner = { x: 0, y: whole.height + gap };
    const moved = ({ x, y }: Point): Point => ({ x: Math.round(corner.x + x), y: Math.round(corner.y + y) });
    for (const [index, centre] of piece.nodes) whole.nodes[index] = moved(centre);
    for (const [index, { points, along, label }] of piece.edges) {
      whole.edges[index] = { points: points.map(moved), along, label: moved(label) };
    }
    whole.width = Math.max(whole.width, Math.ceil(corner.x + piece.width));
    whole.height = Math.max(whole.height, Math.ceil(corner.y + piece.height));
    corner = { x: corner.x + piece.width + gap, y: corner.y };
  }
  return whole;
}
