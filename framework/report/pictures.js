// The heat map, the communication matrix, the placement and the plots.
const NODES_AT_ONCE = 24, CPUS_MAX = 2048;
const AROUND_USUAL = [[84, 140, 200], [165, 197, 228], [232, 232, 228], [243, 160, 88], [190, 40, 28]];
const MORE = [[186, 212, 238], [84, 140, 200], [18, 52, 110]];

function colour(ramp, share) {
  const place = Math.min(Math.max(share, 0), 0.9999) * (ramp.length - 1), at = Math.floor(place);
  return `rgb(${ramp[at].map((from, i) => Math.round(from + (ramp[at + 1][i] - from) * (place - at)))})`;
}

// One pixel a cell; the style stretches it. `shareAt` gives null for an empty cell.
function paint(ramp, width, height, shareAt) {
  const canvas = make("canvas", { width, height }), context = canvas.getContext("2d");
  for (let i = 0; i < width * height; i++) {
    if (shareAt(i) === null) continue;
    context.fillStyle = colour(ramp, shareAt(i));
    context.fillRect(i % width, Math.floor(i / width), 1, 1);
  }
  return canvas;
}

const colourKey = (ramp, least, most) => make("div", { className: "key" }, least, paint(ramp, 64, 1, (i) => i / 63), most);

const rankAxis = (title, className) =>
  make("div", { className: `axis ${className}` }, ...["0", title, countText(data.jobSize - 1)].map((text) => make("span", {}, text)));

function binText(bin, step) {
  const first = bin * step, last = Math.min(first + step, data.jobSize) - 1;
  return first === last ? `rank ${first}` : `ranks ${first}-${last}`;
}

function showHeat() {
  const { step, rows } = data.heat;
  if (data.rankCount < 2 || rows.length === 0) return;
  const map = make("div", { className: "heat" });
  for (const { name, cells } of rows) {
    const [most, slowest] = cells.reduce((best, cell) => (cell && cell[0] > best[0] ? cell : best), [-1, 0]);
    const times = cells.filter(Boolean).map(([ns]) => ns), mean = times.reduce((sum, ns) => sum + ns) / times.length;
    const canvas = paint(AROUND_USUAL, cells.length, 1, (i) => cells[i] && (mean ? cells[i][0] / mean / 2 : 0.5));
    addTip(canvas, (x) => {
      const bin = Math.floor(x * cells.length), cell = cells[bin];
      return cell ? `rank ${cell[1]}: ${timeText(cell[0])}` : `${binText(bin, step)}: not run`;
    });
    map.append(make("div", { className: "label", title: name }, name), canvas, faint(`${timeText(most)} in rank ${slowest}`));
  }
  map.append(make("div", {}), rankAxis("rank", ""));
  addSection("heat", "Self time by rank", "The regions with the most self time, each against the mean of its row." +
    (step > 1 ? ` A cell shows the slowest of ${step} neighbouring ranks.` : ""), map, colourKey(AROUND_USUAL, "0", "twice the mean"));
}

function showMatrix() {
  const { step, bins, cells } = data.matrix;
  if (cells.length === 0) return;
  const byPlace = new Map(cells.map(([place, messages, bytes]) => [place, { messages, bytes }]));
  const most = cells.reduce((best, cell) => Math.max(best, cell[2]), 1);
  const least = Math.min(most / 10, cells.reduce((best, cell) => Math.min(best, cell[2] || 1), most));
  const level = (bytes) => Math.log(Math.max(bytes, least) / least) / Math.log(most / least);
  const canvas = paint(MORE, bins, bins, (i) => (byPlace.has(i) ? level(byPlace.get(i).bytes) : null));
  addTip(canvas, (x, y) => {
    const from = Math.floor(y * bins), to = Math.floor(x * bins), cell = byPlace.get(from * bins + to);
    return `${binText(from, step)} to ${binText(to, step)}: ` +
      (cell ? `${bytesText(cell.bytes)} in ${countText(cell.messages)} messages` : "nothing");
  });
  const key = colourKey(MORE, bytesText(least), bytesText(most));
  addSection("matrix", "Communication", "Point-to-point bytes, on a logarithmic scale." +
    (step > 1 ? ` A cell adds up ${step} senders and ${step} receivers.` : ""),
    make("div", { className: "matrix" }, rankAxis("sender", "down"), canvas, make("div", {}), rankAxis("receiver", "")), key);
}

function cpusOf(list) {
  const cpus = [];
  for (const part of list.split(",").filter(Boolean)) {
    const [first, last = first] = part.split("-").map(Number);
    for (let cpu = first; cpu <= last && cpus.length < CPUS_MAX; cpu++) cpus.push(cpu);
  }
  return cpus;
}

const ranksText = (ranks) => ranks.slice(0, 16).map(({ rank }) => rank).join(", ") + (ranks.length > 16 ? ", ..." : "");

function nodeCard({ host, ranks }) {
  const onCpu = new Map(cpusOf(ranks[0].nodeCpus).map((cpu) => [cpu, []]));
  const unbound = ranks.filter(({ binding }) => binding === "unbound");
  for (const rank of ranks)
    if (rank.binding !== "unbound") cpusOf(rank.cpus).forEach((cpu) => onCpu.set(cpu, [...(onCpu.get(cpu) ?? []), rank]));
  const boxes = [...onCpu].sort(([a], [b]) => a - b).map(([cpu, users]) => {
    const crowded = users.some(({ binding }) => binding === "shares-core");
    const text = users.length > 2 ? `${users[0].rank}+${users.length - 1}\u2026` : ranksText(users) || "\u00b7";
    return make("span", { className: crowded ? "warn" : users.length ? "used" : "", title: `CPU ${cpu}: ${ranksText(users) || "no rank"}` }, text);
  });
  return make("div", { className: "card" }, make("h3", {}, host), make("div", { className: "cpus" }, ...boxes),
    unbound.length ? make("div", { className: "warn" }, `unbound: ${ranksText(unbound)}`) : "");
}

function showPlacement() {
  const hosts = new Map();
  for (const [rank, host, binding, cpus, nodeCpus] of data.placement) {
    if (binding === "unknown" || data.jobSize < 2) continue;
    if (!hosts.has(host)) hosts.set(host, { host, ranks: [], troubled: false });
    hosts.get(host).ranks.push({ rank, binding, cpus, nodeCpus });
    hosts.get(host).troubled ||= binding !== "bound";
  }
  if (hosts.size === 0) return;
  const waiting = [...hosts.values()].sort((a, b) => b.troubled - a.troubled);
  const cards = make("div", { className: "cards" }), more = make("button", {});
  more.onclick = () => {
    cards.append(...waiting.splice(0, NODES_AT_ONCE).map(nodeCard));
    more.textContent = `Show more nodes (${countText(waiting.length)} left)`;
    more.hidden = waiting.length === 0;
  };
  more.onclick();
  addSection("placement", "Placement", "A box is a CPU, with the ranks that are bound to it. Nodes with a problem come first.", cards, more);
}

function draw(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function plotText({ unit, rate }, value) {
  const amount = unit === "ns" ? timeText(value) : unit === "bytes" ? bytesText(value)
    : inUnits(value, ["", "k", "M", "G", "T"]) + (unit === "1/s" ? "/s" : unit && ` ${unit}`);
  return rate ? `${amount}/s` : amount;
}

function plotCard(plot) {
  const WIDTH = 400, LEFT = 70, TOP = 8, BOTTOM = 108;
  const values = plot.points.map(([, value]) => value).filter((value) => value !== null);
  const title = make("h3", {}, plot.name, plot.quality === "exact" ? "" : faint(` ${plot.quality}`));
  if (values.length === 0) return make("div", { className: "card" }, title);
  const end = plot.points.at(-1)[0] || 1, low = Math.min(0, ...values), high = Math.max(0, ...values) || 1;
  const x = (time) => LEFT + (time / end) * (WIDTH - LEFT - 2);
  const y = (value) => BOTTOM - ((value - low) / (high - low)) * (BOTTOM - TOP);
  // A value holds for its whole interval, so the line is a staircase.
  const steps = plot.points.map(([time, value], i) => {
    const [since, before] = plot.points[i - 1] ?? [0, null];
    return value === null ? "" : `${before === null ? "M" : "L"}${x(since)},${y(value)}H${x(time)}`;
  });
  const levels = [low, (low + high) / 2, high].flatMap((value) => [
    draw("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
    draw("text", { x: LEFT - 6, y: y(value) + 3, "text-anchor": "end" }, plotText(plot, value))]);
  const picture = draw("svg", { viewBox: `0 0 ${WIDTH} 124` }, ...levels, draw("path", { d: steps.join("") }),
    draw("text", { x: LEFT, y: 121 }, "0"), draw("text", { x: WIDTH, y: 121, "text-anchor": "end" }, timeText(end * 1e9)));
  addTip(picture, (share) => {
    const [time, value] = plot.points.find(([at]) => x(at) >= share * WIDTH) ?? plot.points.at(-1);
    return `${timeText(time * 1e9)}: ${value === null ? "unavailable" : plotText(plot, value)}`;
  });
  return make("div", { className: "card" }, title, picture);
}

function showPlots() {
  if (data.plots.length > 0)
    addSection("plots", "Over time", data.plotCount > data.plots.length ? `The first ${data.plots.length} of ${data.plotCount} series.` : "",
      make("div", { className: "cards plots" }, ...data.plots.map(plotCard)));
}
