// Lays a graph out in rows, from the top down. An edge gets a slot in each row that it crosses,
// so that neither it nor its label runs through a node.

const GAP = 22;
const ROW_GAP = 24;
const MARGIN = 16;
const SWEEPS = 12;
const EFFORT = 100_000; // how often slots are moved, in all
const INERTIA = 0.01; // holds a slot that nothing pulls on

/**
 * Nodes have `id`, `width` and `height`; edges have `source`, `target`, and the size of their label.
 * Gives each node's centre, and each edge's points and the centre of its label.
 */
export function layOut(nodes, edges) {
  const slots = new Map(nodes.map((node) => [node.id, { ...slot(node), isNode: true }]));
  const links = pointedDown(slots, edges);
  const rows = [];
  for (const each of slots.values()) (rows[each.row] ??= []).push(each);
  for (const link of links) thread(link, rows);
  const filled = rows.filter(Boolean);
  untangle(filled);
  const size = { width: spread(filled), height: stack(filled) };
  return { ...size, centres: slots, routes: links.map(route) };
}

function slot({ width, height }) {
  return { width, height, row: 0, x: 0, y: 0, above: [], below: [] };
}

/** Turns round the edges that close a cycle, and puts each node two rows below its sources. */
function pointedDown(slots, edges) {
  const links = edges.map((edge) => ({ edge, top: slots.get(edge.source), bottom: slots.get(edge.target) }));
  const [entered, finished] = [new Set(), new Set()];
  const visit = (node) => {
    if (entered.has(node)) return;
    entered.add(node);
    for (const link of links.filter((each) => each.top === node)) {
      if (entered.has(link.bottom) && !finished.has(link.bottom)) {
        Object.assign(link, { top: link.bottom, bottom: node, isTurned: true });
      } else {
        visit(link.bottom);
      }
    }
    finished.add(node);
  };
  slots.forEach(visit);
  for (const node of [...finished].reverse()) {
    for (const { top, bottom } of links) {
      if (top === node && bottom !== node) bottom.row = Math.max(bottom.row, node.row + 2);
    }
  }
  return links;
}

function thread(link, rows) {
  const { edge, top, bottom } = link;
  const last = Math.max(bottom.row - 1, top.row + 1); // an edge to itself hangs below its node
  const labelled = link.isTurned ? last : top.row + 1; // next to where the edge sets out
  link.chain = [top];
  for (let row = top.row + 1; row <= last; row++) {
    const crossing = slot(row === labelled ? edge : { width: 0, height: 0 });
    if (row === labelled) link.label = crossing;
    (rows[row] ??= []).push(crossing);
    link.chain.push(crossing);
  }
  if (top !== bottom) link.chain.push(bottom);
  link.chain.slice(1).forEach((lower, index) => {
    lower.above.push(link.chain[index]);
    link.chain[index].below.push(lower);
  });
}

function mean(slots, otherwise) {
  return slots.length ? slots.reduce((sum, each) => sum + each.x, 0) / slots.length : otherwise;
}

/** Sorts each row by where its neighbours stand, and keeps the order with the fewest crossings. */
function untangle(rows) {
  const number = (row) => row.forEach((each, index) => (each.x = index - row.length / 2));
  let best = { crossings: Infinity };
  rows.forEach(number);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const row of sweep % 2 ? rows.toReversed() : rows) {
      const wish = new Map(row.map((each) => [each, mean(sweep % 2 ? each.below : each.above, each.x)]));
      number(row.sort((one, other) => wish.get(one) - wish.get(other)));
    }
    const crossings = rows.reduce((sum, row) => sum + crossingsBelow(row), 0);
    if (crossings < best.crossings) best = { crossings, rows: rows.map((row) => [...row]) };
  }
  rows.splice(0, rows.length, ...best.rows);
  for (const row of rows) row.forEach((each, order) => (each.order = order));
}

function crossingsBelow(row) {
  const ends = row.flatMap((each) => each.below.map(({ x }) => x).sort((a, b) => a - b));
  return ends.reduce((sum, x, index) => sum + ends.slice(0, index).filter((left) => left > x).length, 0);
}

/** Draws each slot towards its neighbours, as far as those beside it allow. Returns the width. */
function spread(rows) {
  const all = rows.flat();
  const pulls = new Map(all.map((each) => [each, pullsOn(each)]));
  const rounds = Math.min(Math.ceil(EFFORT / all.length), 600);
  for (let round = 0; round < rounds; round++) {
    for (const row of round % 2 ? rows.toReversed() : rows) settle(row, pulls);
  }
  const left = all.reduce((least, each) => Math.min(least, each.x - each.width / 2), Infinity);
  for (const each of all) each.x += MARGIN - left;
  return all.reduce((most, each) => Math.max(most, each.x + each.width / 2), 0) + MARGIN;
}

/** Each would have its edge run straight down. A long edge's middle is the stiffest. */
function pullsOn(here) {
  const pull = (own, theirs) => (other) => ({
    other,
    shift: port(other, theirs, here) - port(here, own, other),
    strength: here.isNode || other.isNode ? 1 : 12,
  });
  return [...here.above.map(pull("above", "below")), ...here.below.map(pull("below", "above"))];
}

/** Slots that would overlap are joined into blocks, each of which moves to its members' mean wish. */
function settle(row, pulls) {
  const blocks = [];
  let offset = 0;
  row.forEach((each, index) => {
    if (index) offset += (row[index - 1].width + each.width) / 2 + GAP;
    const block = { members: [[each, offset]], sum: (each.x - offset) * INERTIA, weight: INERTIA };
    for (const { other, shift, strength } of pulls.get(each)) {
      block.sum += (other.x + shift - offset) * strength;
      block.weight += strength;
    }
    while (blocks.length && blocks.at(-1).sum / blocks.at(-1).weight > block.sum / block.weight) {
      const { members, sum, weight } = blocks.pop();
      Object.assign(block, { members: [...members, ...block.members], sum: sum + block.sum, weight: weight + block.weight });
    }
    blocks.push(block);
  });
  for (const { members, sum, weight } of blocks) {
    for (const [each, place] of members) each.x = sum / weight + place;
  }
}

function stack(rows) {
  let top = MARGIN;
  for (const row of rows) {
    const reach = Math.max(...row.map((each) => each.height)) / 2;
    for (const each of row) Object.assign(each, { y: top + reach, reach });
    top += 2 * reach + ROW_GAP;
  }
  return top - ROW_GAP + MARGIN;
}

function route({ edge, top, bottom, chain, label, isTurned }) {
  const [x, y] = [top.x + port(top, "below", chain[1]), top.y + top.height / 2];
  if (top === bottom) return { edge, label, points: [[x - 8, y], [label.x, label.y], [x + 8, y]] };
  // It runs straight past a row of nodes, and may slant through a row of labels.
  const crossings = chain
    .slice(1, -1)
    .flatMap((each, index) => (index % 2 ? [-each.reach, each.reach] : [0]).map((down) => [each.x, each.y + down]));
  const entry = [bottom.x + port(bottom, "above", chain.at(-2)), bottom.y - bottom.height / 2];
  const points = [[x, y], ...crossings, entry];
  return { edge, label, points: isTurned ? points.reverse() : points };
}

/** How far from a node's centre an edge meets it. They do so in the order of their other ends. */
function port(node, side, neighbour) {
  const place = node[side].filter((each) => each.order < neighbour.order).length;
  return node.width * ((place + 1) / (node[side].length + 1) - 0.5);
}
