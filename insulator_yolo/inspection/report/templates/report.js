"use strict";
// Names from files and tower lists reach the page only as text nodes.
const PAGE = 60, MOST_LABELS = 30, MOST_ROWS = 2000;
const $ = (selector, root = document) => root.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const filters = $("#filters").elements;
const findings = data.views.flatMap((view) => view.findings.map((finding) => Object.assign(finding, { view })));
let shown = [], drawn = 0;

// Decisions: those in the folder, and later ones that this browser has kept.
const storageKey = `insulator-yolo ${data.store}`;
const decisions = { ...data.decisions };
let kept = true;
function remember(write) {
  try {
    for (const [id, entry] of Object.entries(JSON.parse(localStorage.getItem(storageKey)) ?? {})) {
      if (!decisions[id] || entry.time > decisions[id].time) decisions[id] = entry;
    }
    if (write) localStorage.setItem(storageKey, JSON.stringify(Object.fromEntries(unapplied())));
  } catch {
    kept = false;
  }
}
const unapplied = () => Object.entries(decisions).filter(([id, entry]) => entry.time !== data.decisions[id]?.time);
const review = (finding) => decisions[finding.id]?.verdict || "unreviewed";
const incomplete = (view) => decisions[view.id]?.verdict === "incomplete";
function decide(id, verdict) {
  const time = Math.max(Date.now(), (Date.parse(decisions[id]?.time) || 0) + 1); // even if this clock is behind
  decisions[id] = { verdict, time: new Date(time).toISOString() };
  remember(true);
}
function save() {
  remember(false);
  const file = new Blob([JSON.stringify({ format: 1, decisions }, null, 1)], { type: "application/json" });
  make("a", { href: URL.createObjectURL(file), download: "decisions.json" }).click();
}

function make(tag, attributes = {}, ...children) {
  const drawing = ["rect", "circle", "text", "title"].includes(tag);
  const node = drawing ? document.createElementNS($("svg").namespaceURI, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function rankTowers() {
  const tallies = new Map(data.towers.map((tower) => [tower.name, { ...tower, confirmed: 0, unreviewed: 0, best: 0 }]));
  for (const view of data.views) if (incomplete(view) && tallies.has(view.tower)) tallies.get(view.tower).missed = true;
  const unjudged = (tower) => tower.coverage !== "no-finding";
  for (const finding of findings) {
    const tally = tallies.get(finding.view.tower), state = review(finding);
    if (!tally || state === "rejected") continue;
    tally[state] += 1;
    if (state === "unreviewed") tally.best = Math.max(tally.best, finding.score);
  }
  return [...tallies.values()].sort((a, b) =>
    b.confirmed - a.confirmed || b.best - a.best || b.unreviewed - a.unreviewed || unjudged(b) - unjudged(a));
}

// The class that colours a tower, and its status as in tower-status.csv.
function towerState(tower) {
  if (tower.confirmed) return ["confirmed", "findings"];
  if (tower.unreviewed) return ["unreviewed", "findings"];
  const status = tower.missed ? "incomplete" : tower.coverage;
  return [status, status];
}

function showTower(name) {
  filters.tower.value = `=${name}`;
  showFindings();
  $("#findings").scrollIntoView();
}

function showOverview() {
  const towers = rankTowers(), marks = document.createDocumentFragment(), rows = document.createDocumentFragment();
  const dots = new Map();
  for (const state of ["unreviewed", "confirmed"]) {
    const these = findings.filter((finding) => review(finding) === state);
    $(state === "confirmed" ? "#confirmed-count" : "#open-count").textContent = these.length;
    for (const { view } of these) if (view.at) dots.set(String(view.at), { class: state, cx: view.at[0], cy: view.at[1], r: 6 });
  }
  for (const dot of dots.values()) marks.append(make("circle", dot));
  const mapped = towers.filter((tower) => tower.at).reverse();
  for (const tower of mapped) {
    const [x, y] = tower.at, [state, words] = towerState(tower);
    const square = make("rect", { class: state, x: x - 9, y: y - 9, width: 18, height: 18 }, make("title", {}, `${tower.name}: ${words}`));
    square.onclick = () => showTower(tower.name);
    marks.append(square, mapped.length <= MOST_LABELS ? make("text", { x: x + 16, y: y + 20 }, tower.name) : "");
  }
  // A whole grid's list has many towers with no photo. All are named under "What was not inspected".
  for (const tower of towers.filter((tower) => tower.files || towers.length <= MOST_ROWS)) {
    const [state, words] = towerState(tower), link = make("a", { href: "#findings" }, tower.name);
    link.onclick = () => showTower(tower.name);
    const cells = [link, make("span", { class: `badge ${state}` }, words), tower.confirmed, tower.unreviewed, tower.best ? tower.best.toFixed(2) : "", `${tower.usable} of ${tower.files}`];
    rows.append(make("tr", {}, ...cells.map((cell) => make("td", {}, cell))));
    const reason = [tower.missed && data.missedDefect, ...tower.gaps].filter(Boolean).join("; ");
    if (reason && (tower.files || tower.confirmed)) rows.append(make("tr", { class: "reason" }, make("td", { colspan: 6 }, reason)));
  }
  $("#marks")?.replaceChildren(marks);
  $("#towers")?.replaceChildren(rows);
  const waiting = unapplied().length;
  $("#unapplied").hidden = !waiting;
  $("#unapplied").textContent = `Decisions that are not in the folder yet: ${waiting}. ${kept ? "" : "This browser cannot keep them. "}` +
    "Save them, then run: insulator-yolo review FOLDER decisions.json";
}

function outline([left, top, width, height], kind = "") {
  return make("i", { class: kind, style: `left:${left}%;top:${top}%;width:${width}%;height:${height}%` });
}

function describe({ view, seen, onString }) {
  const { latitude, longitude, source, time, heading } = view.place;
  return [
    view.tower && `${Math.round(view.distance)} m from ${view.tower}`,
    source ? `${source === "camera" ? "camera at" : "range finder's target at"} ${latitude.toFixed(6)}, ${longitude.toFixed(6)}` : "no position",
    heading !== null && `heading ${Math.round(heading)}°`,
    time.replace("T", " "),
    view.second !== null && `seen in ${seen} frames`,
    !onString && "on no detected string",
  ].filter(Boolean).join(" · ");
}

function card(finding) {
  const node = $("#card").content.firstElementChild.cloneNode(true), { view } = finding;
  const close = $(".close", node), whole = $(".whole", node), [width, height] = view.size;
  node.finding = finding;
  close.href = $("img", close).src = `${data.folder}/${finding.id}.jpg`;
  whole.href = $("img", whole).src = `${data.folder}/${view.id}.jpg`;
  whole.style.cssText = `aspect-ratio:${width}/${height};width:${Math.min(100, (100 * width) / height / 1.5)}%`;
  close.append(outline(finding.close));
  const others = view.findings.filter((other) => other !== finding).map((other) => outline(other.box, "other"));
  whole.append(...view.strings.map((box) => outline(box, "string")), ...others, outline(finding.box));
  $(".name", node).textContent = finding.name;
  $(".score", node).textContent = finding.score.toFixed(2);
  const clock = view.second === null ? "" : ` at ${Math.floor(view.second / 60)}:${(view.second % 60).toFixed(1).padStart(4, "0")}`;
  $(".file", node).textContent = view.file + clock;
  $(".earlier", node).textContent = view.earlier && `Not in this flight. From ${view.earlier}`;
  $(".where", node).textContent = describe(finding);
  return mark(node);
}

function mark(node) {
  node.className = $(".badge", node).textContent = review(node.finding);
  $("[value=m]", node).setAttribute("aria-pressed", incomplete(node.finding.view));
  return node;
}

function showMore(count = PAGE) {
  const end = Math.min(drawn + count, shown.length), nodes = document.createDocumentFragment();
  for (; drawn < end; drawn++) {
    const { tower } = shown[drawn].view;
    if (data.towers.length && tower !== shown[drawn - 1]?.view.tower) nodes.append(make("h3", {}, tower || "On no tower"));
    nodes.append(card(shown[drawn]));
  }
  $("#cards").append(nodes);
  $("#more").hidden = drawn === shown.length;
}

function showFindings() {
  const rank = new Map(rankTowers().map((tower, i) => [tower.name, i]));
  const order = ({ view }) => rank.get(view.tower) ?? rank.size;
  const [tower, kind, state, score, file] = ["tower", "kind", "review", "score", "file"].map((name) => filters[name].value);
  shown = findings.filter((finding) =>
    (!tower || `=${finding.view.tower}` === tower) && (!kind || finding.name === kind) && (!state || review(finding) === state) &&
    finding.score >= Number(score) && finding.view.file.toLowerCase().includes(file.trim().toLowerCase()));
  shown.sort((a, b) => order(a) - order(b) || b.score - a.score);
  drawn = 0;
  $("#cards").replaceChildren();
  $("#shown").textContent = `${shown.length} of ${findings.length} sightings.`;
  showMore();
}

function move(node, step) {
  if (step > 0 && node === $("#cards").lastElementChild) showMore();
  const cards = [...document.querySelectorAll("#cards article")];
  cards[node ? cards.indexOf(node) + step : 0]?.focus();
}

function act(key, node) {
  if (key === "s") return save();
  if (key === "j" || key === "k") return move(node, key === "j" ? 1 : -1);
  if (!node) return move(null, 1);
  const { id, view } = node.finding;
  if (key === "m") decide(view.id, incomplete(view) ? "" : "incomplete");
  else decide(id, { c: "confirmed", r: "rejected", u: "" }[key]);
  for (const other of document.querySelectorAll("#cards article")) if (other.finding.view.id === view.id) mark(other);
  if (key === "c" || key === "r") move(node, 1);
  showOverview();
}

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select") || !/^[jkcrums]$/.test(key)) return;
  event.preventDefault();
  act(key, event.target.closest("article"));
});
$("#cards").onclick = ({ target }) => target.matches("button") && act(target.value, target.closest("article"));
$("#filters").oninput = showFindings;
$("#filters").onsubmit = (event) => event.preventDefault();
$("#save").onclick = save;
$("#more").onclick = () => showMore();
new IntersectionObserver(([entry]) => entry.isIntersecting && showMore(), { rootMargin: "800px" }).observe($("#more"));
addEventListener("beforeunload", (event) => !kept && unapplied().length && event.preventDefault());
addEventListener("beforeprint", () => {
  showMore(Infinity);
  for (const image of document.images) image.loading = "eager";
  for (const list of document.querySelectorAll("details")) list.open = true;
});

for (const { name, files } of data.towers) if (files || data.towers.length <= MOST_ROWS) filters.tower.append(new Option(name, `=${name}`));
filters.tower.append(new Option("On no tower", "="));
for (const name of new Set(findings.map((finding) => finding.name))) filters.kind.append(new Option(name, name));
remember(false);
showOverview();
showFindings();
