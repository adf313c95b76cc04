// Builds the page from the run's data. Strings reach the document only as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const faint = (text, tag = "span") => make(tag, { className: "faint" }, text);

function addSection(id, title, remark, ...children) {
  const heading = [make("h2", {}, title), ...(remark ? [faint(remark, "p")] : [])];
  document.querySelector("main").append(make("section", { id }, ...heading, ...children));
}

function inUnits(amount, units) {
  let at = 0;
  for (; Math.abs(amount) >= 999.5 && at + 1 < units.length; at++) amount /= 1000;
  return `${Number(amount.toPrecision(3))}${units[at]}`;
}

const timeText = (ns) => inUnits(ns, [" ns", " us", " ms", " s"]);
const bytesText = (bytes) => inUnits(bytes, [" B", " kB", " MB", " GB", " TB", " PB"]);
const countText = (count) => count.toLocaleString("en-US");

// `describe` gets the pointer's place as shares of the element's width and height.
function addTip(element, describe) {
  const tip = document.getElementById("tip");
  const share = (at, size) => Math.min(Math.max(at / size, 0), 0.99999);
  element.onmouseleave = () => (tip.hidden = true);
  element.onmousemove = ({ clientX, clientY }) => {
    const box = element.getBoundingClientRect();
    tip.textContent = describe(share(clientX - box.left, box.width), share(clientY - box.top, box.height));
    tip.hidden = false;
    tip.style.left = `${Math.max(0, Math.min(clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${clientY + 16}px`;
  };
}

function showHeader() {
  const [[, command], ...facts] = data.facts;
  const list = make("dl", {});
  for (const [name, text] of facts) {
    const troubled = name === "State" && !text.startsWith("finished");
    list.append(make("dt", {}, name), make("dd", { className: troubled ? "warn" : "" }, text));
  }
  const cards = data.shares.map(([title, value, meaning, quality]) =>
    make("div", { className: "card" }, make("b", {}, value), quality ? `${title} (${quality})` : title,
      faint(meaning, "div")));
  document.title = `${command} - quipu report`;
  document.querySelector("main").append(make("h1", {}, command), list, make("div", { className: "cards" }, ...cards));
  if (data.notes.length > 0)
    addSection("notes", "Notes", "", make("ul", {}, ...data.notes.map(([text]) => make("li", {}, text))));
}

function showReport() {
  showHeader();
  showTree();
  showHeat();
  showMatrix();
  showPlacement();
  showPlots();
}
