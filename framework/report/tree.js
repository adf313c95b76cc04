// The region tree: a click on a heading sorts each set of siblings.
const TIME = 1, IMBALANCE = 5, FIXED_COLUMNS = 8, OPEN_ROWS = 300;

function buildTree() {
  const path = [];
  data.regions.forEach(([depth, kind, name, ...cells], index) => {
    path[depth] = { depth, kind, name, cells, index, children: [], open: depth === 0 || data.regions.length <= OPEN_ROWS };
    if (depth > 0) path[depth - 1].children.push(path[depth]);
  });
  return path[0];
}

// Columns that are empty throughout are left out.
function treeColumns(self) {
  const unit = data.rankCount > 1 ? "rank" : "thread";
  const fixed = [
    ["calls", "finished calls"],
    ["time", unit === "rank" ? "the mean over ranks" : "how long any thread was there"],
    ["self", "time that is not in an inner region"],
    ["min", `time of the fastest ${unit}`],
    ["max", `time of the slowest ${unit}`],
    ["imbalance", "how far the slowest is above the mean"],
    ["slowest", `the slowest ${unit}`],
    ["bytes", "bytes moved"],
  ];
  const firstMetric = FIXED_COLUMNS + 2 * data.events.length;
  return [
    ...fixed.map(([name, help], at) => ({ name, help, at, key: at })),
    ...data.metrics.map(([name, help], i) => ({ name, help, at: firstMetric + i, key: firstMetric + i })),
    ...data.events.map(([name, help], i) => ({ name, help, at: FIXED_COLUMNS + 2 * i + self, key: FIXED_COLUMNS + i })),
  ].filter(({ at }) => data.regions.some((region) => region[3 + at][0] !== null && region[3 + at][1] !== ""));
}

function visibleRows(root, compare) {
  const rows = [];
  for (const stack = [root]; stack.length > 0; ) {
    const node = stack.pop();
    rows.push(node);
    if (node.open) [...node.children].sort(compare).reverse().forEach((child) => stack.push(child));
  }
  return rows;
}

function treeCell(node, root, at) {
  const [number, text, remark] = node.cells[at];
  const unknownForWhole = node === root && number === null;
  const cell = make("td", { title: remark }, unknownForWhole ? "" : text);
  const share = number / root.cells[TIME][0];
  if (at === TIME) {
    const percent = Math.min(100, 100 * share);
    cell.style.background = `linear-gradient(to right, var(--bar) ${percent}%, transparent ${percent}%)`;
  }
  if (at === IMBALANCE && number >= 0.2 && node.cells[TIME][0] >= 0.02 * root.cells[TIME][0]) cell.className = "warn";
  return cell;
}

function treeRow(node, root, columns, redraw) {
  const twist = node.children.length === 0 ? make("span", { className: "twist" })
    : make("button", { className: "twist", id: `twist-${node.index}`, ariaExpanded: node.open }, node.open ? "\u25be" : "\u25b8");
  const name = make("td", { title: node.name }, twist, node.name);
  name.dataset.kind = node.kind;
  twist.onclick = () => {
    node.open = !node.open;
    redraw(twist.id);
  };
  name.style.paddingLeft = `${4 + 16 * Math.min(node.depth, 16)}px`;
  return make("tr", {}, name, ...columns.map(({ at }) => treeCell(node, root, at)));
}

function treeHeading(column, order, redraw) {
  const button = make("button", { id: `sort-${column.key}`, title: column.help }, column.name);
  const heading = make("th", {}, button);
  if (order.key === column.key) heading.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
  button.onclick = () => {
    order.sign = order.key === column.key ? -order.sign : column.key === "name" ? 1 : -1;
    order.key = column.key;
    redraw(button.id);
  };
  return heading;
}

function showTree() {
  const root = buildTree(), order = { key: TIME, sign: -1 };
  const table = make("table", {}), self = make("input", { type: "checkbox", id: "self" });
  function redraw(focused) {
    const columns = treeColumns(self.checked ? 1 : 0);
    const at = columns.find(({ key }) => key === order.key)?.at;
    const value = (node) => (at === undefined ? node.name : node.cells[at][0] ?? -Infinity);
    const compare = (a, b) => order.sign * ((value(a) > value(b)) - (value(a) < value(b))) || a.index - b.index;
    const headings = [{ name: "region", help: "", key: "name" }, ...columns].map((column) => treeHeading(column, order, redraw));
    const body = make("tbody", {});
    for (const node of visibleRows(root, compare)) body.append(treeRow(node, root, columns, redraw));
    table.replaceChildren(make("thead", {}, make("tr", {}, ...headings)), body);
    document.getElementById(focused)?.focus();
  }
  self.onchange = () => redraw("self");
  redraw("none");
  const remark = "Counts are summed over threads and ranks. Click a heading to sort." +
    (data.leftOut ? ` ${countText(data.leftOut)} shorter call paths are left out.` : "");
  if (root.children.length === 0) addSection("tree", "Whole program", "", make("div", { className: "scroll" }, table));
  else addSection("tree", "Regions", remark, make("label", {}, self, " leave inner regions out of the counts"),
    make("div", { className: "scroll" }, table));
}
