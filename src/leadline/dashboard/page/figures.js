// The cards that hold the figures. A figure's `layout.meta` says how it may be fitted to a width.

const CONTROL_LABELS = { metric: "Result", by: "By", x: "x", y: "y" };
const TOUCH = matchMedia("(pointer: coarse)").matches; // there, a drag must scroll the page
const LEFT_OUT = {
  note: "The report leaves this choice out, to stay small. The live dashboard draws it.",
  data: [],
};
const cards = new Map();
const sections = new Map();

function template() {
  return templates[printing ? "light" : document.documentElement.dataset.theme];
}

function newCard(name) {
  const card = {
    title: element("h3"),
    controls: element("div", { class: "controls" }),
    note: element("p", { class: "note" }),
    plot: element("div", { class: "plot" }),
    picked: {},
    brushes: new Map(),
    isFirst: !cards.size, // it is drawn at once, before the trials are loaded
    wanted: () => `${question(card)} ${card.view.version}`,
    refresh: async () => {
      const asked = question(card);
      accept(card, asked, await ask(asked));
      await plotlyLoaded;
      await render(card);
    },
  };
  const toolbar = element("div", { class: "toolbar" }, card.title, card.controls);
  card.box = element(
    "figure",
    { id: name, "data-key": name },
    toolbar,
    card.note,
    element("div", { class: "scroller" }, card.plot),
  );
  onEach(card.controls, "change", "select", (select) => {
    card.picked[select.name] = card.view.controls[select.name][select.selectedIndex];
    refreshNow(card);
  });
  followPointer(card);
  followBrush(card);
  cards.set(name, card);
  return addPart(card);
}

function pickOf(card, option) {
  return Math.max(card.view.controls[option].indexOf(card.picked[option]), 0);
}

function question(card) {
  const picks = Object.keys(card.view.controls).map((option) => pickOf(card, option));
  return ["figure", card.view.name, ...picks].join("/");
}

function showControls(card) {
  const offered = Object.entries(card.view.controls).filter(([, choices]) => choices.length > 1);
  const labels = offered.map(([option, choices]) => {
    const unpicked = option === "metric" ? "all objectives" : "automatic";
    const select = element(
      "select",
      { name: option },
      ...choices.map((choice) => element("option", {}, choice ?? unpicked)),
    );
    return element("label", { "data-key": option }, CONTROL_LABELS[option], select);
  });
  patch(card.controls, ...labels);
  for (const select of card.controls.querySelectorAll("select")) {
    if (select.selectedIndex !== pickOf(card, select.name)) select.selectedIndex = pickOf(card, select.name);
  }
}

function sectionOf(title) {
  const id = title.toLowerCase().replaceAll(" ", "-");
  if (!sections.has(title)) {
    sections.set(
      title,
      element("section", { id, "data-key": id }, element("h2", {}, title), element("div", { class: "cards" })),
    );
  }
  return sections.get(title);
}

function layOutCards() {
  for (const view of state.views) {
    const card = cards.get(view.name) ?? newCard(view.name);
    card.view = view;
    card.box.className = view.wide ? "card wide" : "card";
    showControls(card);
  }
  const bySection = Map.groupBy(state.views, (view) => view.section);
  for (const [title, views] of bySection)
    patch(sectionOf(title).lastChild, ...views.map(({ name }) => cards.get(name).box));
  patch(byId("figures"), ...[...bySection.keys()].map(sectionOf));
}

// A zoom belongs to one choice of the menus, and outlasts the study's progress.
function accept(card, asked, figure) {
  if (card.asked !== asked) card.isZoomed = false;
  Object.assign(card, { asked, figure: figure ?? { ...LEFT_OUT, title: card.view.title } });
}

function render(card) {
  const { title, note, data, layout } = card.figure;
  patch(card.title, title);
  card.plot.hidden = !data.length;
  if (!data.length) return patch(card.note, note);

  const room = printing ? PRINTED_WIDTH : card.plot.parentElement.clientWidth;
  const isTooTall = printing && layout.grid && fitted(layout, room).height > PRINTED_HEIGHT;
  const width = Math.max(isTooTall ? 1.75 * room : room, layout.meta?.least_width ?? 0);
  const drawn = structuredClone({ ...fitted(layout, width), width, template: template(), uirevision: card.asked });
  if (TOUCH || layout.meta?.rails) drawn.dragmode = false;
  if (card.isZoomed) keepZoom(drawn, card.plot.layout);
  card.plot.style.zoom = printing ? Math.min(room / width, PRINTED_HEIGHT / drawn.height) : "";
  const brushed = applyBrushes(card, structuredClone(data), drawn);
  patch(card.note, note, ...brushed.remarks);

  const isNew = !card.plot.on;
  const done = Plotly.react(card.plot, brushed.data, drawn, {
    displaylogo: false,
    doubleClick: false,
    showTips: false,
    displayModeBar: TOUCH ? false : "hover",
    modeBarButtons: (card.buttons ??= buttonsOf(card)),
  });
  if (isNew) listenToPlot(card);
  return done;
}

function buttonsOf(card) {
  const save = { name: "save", title: "Save as a picture", icon: Plotly.Icons.camera, click: () => savePicture(card) };
  const reset = { name: "reset", title: "Reset axes", icon: Plotly.Icons.home, click: () => resetView(card) };
  return [[save, "autoScale2d", reset]];
}

function listenToPlot(card) {
  card.plot.on("plotly_relayout", (changes) => {
    card.isZoomed ||= Object.keys(changes).some((key) => /\.(auto)?range/.test(key));
  });
  card.plot.on("plotly_doubleclick", () => isBrushing(card) || setTimeout(resetView, 0, card));
  card.plot.on("plotly_hover", ({ points }) => (card.hovered = points[0].customdata));
  card.plot.on("plotly_unhover", () => (card.hovered = undefined));
}

function keepZoom(layout, zoomed) {
  for (const [key, axis] of Object.entries(zoomed)) {
    if (/^[xy]axis/.test(key) && axis.range) layout[key] = { ...layout[key], range: [...axis.range], autorange: false };
  }
}

// Plotly's own reset would go back to the first ranges that this element ever had.
function resetView(card) {
  card.isZoomed = false;
  card.brushes.clear();
  Plotly.purge(card.plot);
  render(card);
}

function savePicture(card) {
  const { data, layout } = card.plot;
  const text = card.figure.title.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  const room = 44;
  const titled = {
    ...layout,
    title: { text },
    margin: { ...layout.margin, t: (layout.margin?.t ?? layout.template.layout.margin.t) + room },
  };
  const filename = `${state.title} ${card.figure.title}`.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 120);
  const size = { width: layout.width, height: layout.height + room, scale: 2 };
  return Plotly.downloadImage({ data, layout: titled }, { format: "png", filename, ...size });
}

// As many panels side by side as there is room for, in rows that are evenly full.
function fitted(layout, width) {
  const wrappedLegend = width < 600 && (layout.grid || layout.showlegend) ? 40 : 0;
  if (!layout.grid || layout.meta.is_stacked) return { ...layout, height: layout.height + wrappedLegend };
  const { panels, panel_width, row_height, row_gap, column_gap } = layout.meta;
  const rows = Math.ceil(panels / Math.max(Math.floor(width / panel_width), 1));
  const columns = Math.ceil(panels / rows);
  const height = layout.height + (rows - layout.grid.rows) * (row_height + row_gap) + wrappedLegend;
  return { ...layout, height, grid: { ...layout.grid, rows, columns, xgap: (column_gap * columns) / width } };
}

function renderAll() {
  if (!window.Plotly) return;
  for (const card of cards.values()) if (card.figure && card.box.isConnected) render(card);
}
