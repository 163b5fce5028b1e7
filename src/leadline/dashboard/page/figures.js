// The cards. One is drawn only while it is near the screen, and only one at a time, to spare the machine's trials.

const CONTROL_LABELS = { metric: "Result", by: "By", x: "x", y: "y" };
const PANEL_WIDTH = 290;
const RAIL_WIDTH = 90; // of parallel coordinates, which scroll sideways on a narrow screen
const TOUCH = matchMedia("(pointer: coarse)").matches; // there, a drag must scroll the page
const cards = new Map();
let drawing = null;

const nearScreen = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) cards.get(target.id).near = isIntersecting;
    drawStale();
  },
  { rootMargin: "200px" },
);

function newCard(name) {
  const card = {
    title: element("h3"),
    controls: element("div", { className: "controls" }),
    note: element("p", { className: "note" }),
    plot: element("div", { className: "plot" }),
    picked: {},
    near: !cards.size, // the first is drawn before the browser has said what is on the screen
  };
  card.box = element(
    "figure",
    { id: name },
    element("div", { className: "toolbar" }, card.title, card.controls),
    card.note,
    element("div", { className: "scroller" }, card.plot),
  );
  cards.set(name, card);
  nearScreen.observe(card.box);
  return card;
}

function pickOf(card, option) {
  return Math.max(card.view.controls[option].indexOf(card.picked[option]), 0);
}

function control(card, option, choices) {
  const unpicked = option === "metric" ? "all objectives" : "automatic";
  const select = element("select", { name: option }, ...choices.map((choice) => new Option(choice ?? unpicked)));
  select.selectedIndex = pickOf(card, option);
  select.onchange = () => {
    card.picked[option] = choices[select.selectedIndex];
    drawStale();
  };
  return element("label", {}, CONTROL_LABELS[option], select);
}

function layOutCards() {
  const sections = Map.groupBy(state.views, (view) => view.section);
  for (const view of state.views) {
    const card = cards.get(view.name) ?? newCard(view.name);
    card.view = view;
    card.box.className = view.wide ? "card wide" : "card";
    const offered = Object.entries(view.controls).filter(([, choices]) => choices.length > 1);
    update(card.controls, offered, () => offered.map(([option, choices]) => control(card, option, choices)));
  }
  const anchor = (title) => title.toLowerCase().replace(" ", "-");
  update(byId("figures"), state.views.map((view) => view.name), () =>
    [...sections].map(([title, views]) =>
      element(
        "section",
        { id: anchor(title) },
        element("h2", {}, title),
        element("div", { className: "cards" }, ...views.map((view) => cards.get(view.name).box)),
      ),
    ),
  );
  update(byId("sections"), [...sections.keys(), "Trials"], (titles) =>
    titles.map((title) => element("a", { href: `#${anchor(title)}` }, title)),
  );
}

function question(card) {
  const picks = Object.keys(card.view.controls).map((option) => pickOf(card, option));
  return ["figure", card.view.name, ...picks].join("/");
}

function wanted(card) {
  return `${question(card)} ${state.opening} ${card.view.live ? state.mark : state.learned}`;
}

// Resolves once every card near the screen is up to date. A report draws them all, so that it can be printed.
function drawStale() {
  const isStale = (card) => card.drawn !== wanted(card);
  const next = () => {
    const stale = state.views.map((view) => cards.get(view.name)).filter(isStale);
    return stale.find((card) => card.near) ?? (live ? undefined : stale[0]);
  };
  const drawAll = async () => {
    for (let card; (card = next()); await new Promise((resolve) => setTimeout(resolve))) {
      const [version, asked] = [wanted(card), question(card)];
      card.figure = { ...(await ask(asked)), asked };
      await render(card);
      card.drawn = version;
    }
  };
  return (drawing ??= drawAll().catch(showTrouble).finally(() => (drawing = null)));
}

async function render(card) {
  const { title, note, data, layout, asked } = card.figure;
  card.title.textContent = title;
  card.note.textContent = note;
  await plotlyLoaded;
  card.plot.hidden = !data.length;
  if (!data.length) return;
  const rails = card.view.name === "parallel_coordinates" ? layout.xaxis.tickvals.length : 0;
  const width = Math.max(card.plot.parentElement.clientWidth, RAIL_WIDTH * rails);
  const first = !card.plot.on;
  const dragmode = rails ? "select" : "zoom";
  const kept = rails && card.brushed ? brushed(data, card.brushed) : data;
  if (rails && !TOUCH) card.note.append(" Drag a box on an axis to follow its trials, and double-click to clear.");
  await draw(card.plot, kept, { ...fitted(layout, width), width, dragmode, uirevision: asked });
  if (!first) return;
  card.plot.on("plotly_click", ({ points }) => showDetails(points[0].customdata));
  const brush = (trials) => {
    card.brushed = trials;
    setTimeout(render, 0, card);
  };
  card.plot.on("plotly_selected", (box) => box?.points.length && brush(new Set(box.points.map((p) => p.customdata))));
  card.plot.on("plotly_doubleclick", () => card.brushed && brush(null));
}

// Only these trials keep their lines.
function brushed(data, trials) {
  const kept = ({ y, customdata }) => y.map((height, i) => (!customdata || trials.has(customdata[i]) ? height : null));
  return data.map((trace) => ({ ...trace, y: kept(trace) }));
}

function draw(plot, data, layout) {
  const themed = { ...layout, template: template(), ...(TOUCH && { dragmode: false }) };
  return Plotly.react(plot, structuredClone(data), structuredClone(themed), {
    displaylogo: false,
    displayModeBar: TOUCH ? false : "hover",
    modeBarButtons: [["toImage", "autoScale2d", "resetScale2d"]],
  });
}

// As many panels side by side as there is room for, in rows that are evenly full.
function fitted(layout, width) {
  if (!layout.grid) return layout;
  const count = Object.keys(layout).filter((key) => key.startsWith("xaxis")).length;
  const rows = Math.ceil(count / Math.max(Math.floor(width / PANEL_WIDTH), 1));
  const columns = Math.ceil(count / rows);
  const height = (layout.height / layout.grid.rows) * rows + (width < 600 ? 40 : 0);
  return { ...layout, height, grid: { ...layout.grid, rows, columns, xgap: (62 * columns) / width } };
}

function renderAll() {
  for (const card of cards.values()) if (card.figure && card.box.isConnected) render(card);
}
