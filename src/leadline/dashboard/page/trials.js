// The table, which sorts and filters all trials but shows one page of them, and one trial's details.

const PAGE_SIZE = 25;
const MOST_COLUMNS = 40; // of parameters, and of results; the details have all
const COMPARISONS = {
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
  "!=": (a, b) => a != b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "=": (a, b) => a == b,
};
const table = { trials: [], results: new Set(), mark: 0, sort: "trial", descending: true, page: 0, open: null };

function short(value) {
  if (typeof value !== "number" || Number.isSafeInteger(value)) return String(value ?? "");
  const rounded = Number(value.toPrecision(5));
  return Math.abs(value) < 1e-4 || Math.abs(value) >= 1e9 ? rounded.toExponential() : String(rounded);
}

function columns() {
  const own = (name, value, more) => ({ key: name, name, value, ...more });
  const results = [...new Set([...state.results, ...table.results])].slice(0, MOST_COLUMNS);
  return [
    own("trial", (trial) => trial.number),
    own("state", (trial) => trial.state, { text: true }),
    ...results.map((name) => ({ key: `result ${name}`, name, value: (trial) => trial.metrics.get(name) })),
    ...state.parameters.slice(0, MOST_COLUMNS).map((name, i) => ({ key: `parameter ${name}`, name, value: (trial) => trial.point[i] })),
    ...(results.includes("seconds") ? [] : [own("seconds", (trial) => trial.seconds, { digits: 3 })]),
    own("reason", (trial) => trial.reason, { text: true }),
  ];
}

// Every term must hold: a comparison with a column, such as lr<0.01, or a word that occurs anywhere in the trial.
function filter(all) {
  const tests = [];
  let text = byId("filter").value.toLowerCase().replace(/\s*(<=|>=|!=|<|>|=)\s*/g, (spaced, sign, at, whole) =>
    all.some(({ name }) => whole.slice(0, at).endsWith(name.toLowerCase())) ? sign : spaced,
  );
  while ((text = text.trimStart())) {
    const compared = all.flatMap((column) =>
      Object.keys(COMPARISONS).map((sign) => ({ column, sign, head: column.name.toLowerCase() + sign })),
    ).find(({ head }) => text.startsWith(head));
    const word = text.slice(compared?.head.length).match(/^\S*/)[0];
    text = text.slice((compared?.head.length ?? 0) + word.length);
    if (!word) continue;
    tests.push((trial) => {
      if (!compared) return (trial.words ??= wordsOf(trial, all)).includes(word);
      const value = compared.column.value(trial);
      return value != null && COMPARISONS[compared.sign](typeof value === "string" ? value.toLowerCase() : value, word);
    });
  }
  const wantedState = byId("state").value;
  return (trial) => (!wantedState || trial.state === wantedState) && tests.every((holds) => holds(trial));
}

function wordsOf(trial, all) {
  return [...all.map((column) => short(column.value(trial))), trial.remark, trial.worker].join(" ").toLowerCase();
}

// Blanks come last in both directions, and numbers before text.
function order(column) {
  const sign = table.descending ? -1 : 1;
  const kind = (value) => (value == null ? 2 : typeof value === "string" ? 1 : 0);
  return (first, second) => {
    const [a, b] = [column.value(first), column.value(second)];
    return kind(a) - kind(b) || sign * ((a > b) - (a < b));
  };
}

function badges(trial) {
  const remark = trial.remark ? [element("span", { className: "state" }, trial.remark)] : [];
  return [element("span", { className: `state ${trial.state}` }, trial.state), ...remark];
}

function cell(trial, column) {
  const value = column.value(trial);
  const text = short(column.digits && value ? Number(value.toPrecision(column.digits)) : value).slice(0, 300);
  const content =
    column.key === "state" ? badges(trial)
    : column.key === "trial" ? [element("button", { className: "plain" }, text)]
    : [text];
  return element("td", { className: column.text ? "text" : "" }, ...content);
}

function heading(column) {
  const sort = () => {
    Object.assign(table, { descending: table.sort === column.key && !table.descending, sort: column.key, page: 0 });
    renderTable();
  };
  return element("th", { className: column.text ? "text" : "", onclick: sort }, element("button", { className: "plain" }, column.name));
}

function renderTable() {
  const all = columns();
  const sorted = all.find((column) => column.key === table.sort) ?? all[0];
  const kept = table.trials.filter(filter(all)).sort(order(sorted));
  table.page = Math.max(Math.min(table.page, Math.ceil(kept.length / PAGE_SIZE) - 1), 0);
  const start = table.page * PAGE_SIZE;
  const shown = kept.slice(start, start + PAGE_SIZE);
  const [head, body] = byId("table").children;
  const keys = all.map((column) => column.key);
  update(head, keys, () => [element("tr", {}, ...all.map(heading))]);
  all.forEach((column, i) => {
    head.firstChild.children[i].ariaSort = column !== sorted ? null : table.descending ? "descending" : "ascending";
  });
  const leaders = new Set(state.leaders);
  update(body, [keys, shown.map((trial) => [trial.number, trial.version, leaders.has(trial.number)])], () =>
    shown.map((trial) => {
      const row = { className: leaders.has(trial.number) ? "leader" : "", onclick: () => showDetails(trial.number) };
      return element("tr", row, ...all.map((column) => cell(trial, column)));
    }),
  );
  const [from, to, of] = [start + 1, start + shown.length, kept.length].map((n) => n.toLocaleString("en"));
  byId("count").textContent = kept.length ? `${from}–${to} of ${of}` : "No trials";
  byId("previous").disabled = !start;
  byId("next").disabled = start + PAGE_SIZE >= kept.length;
}

async function loadTrials() {
  if (table.opening !== state.opening) Object.assign(table, { trials: [], results: new Set(), mark: 0 });
  if (table.mark === state.mark && table.opening === state.opening) return;
  const { mark, trials } = await ask(`trials/${table.mark}`);
  for (const trial of trials) {
    trial.metrics = new Map(Object.entries(trial.metrics ?? {}));
    trial.version = `${state.opening} ${mark}`;
    for (const name of trial.metrics.keys()) table.results.add(name);
    table.trials[trial.number] = trial;
  }
  Object.assign(table, { mark, opening: state.opening });
  renderTable();
  if (byId("details").open && trials.some((trial) => trial.number === table.open)) showDetails(table.open);
}

function showDetails(number) {
  const trial = table.trials[number];
  if (!trial) return;
  const list = (title, pairs) => {
    const entries = pairs.filter(([, value]) => value != null);
    const terms = entries.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, String(value))]);
    return entries.length ? [element("h3", {}, title), element("dl", {}, ...terms)] : [];
  };
  const errors = new Map(Object.entries(trial.standard_errors ?? {}));
  const plot = element("div");
  for (const old of byId("details").querySelectorAll(".js-plotly-plot")) Plotly.purge(old);
  byId("details-title").replaceChildren(`Trial ${number}`, ...badges(trial));
  byId("details-body").replaceChildren(
    ...(trial.reason ? [element("pre", {}, trial.reason)] : []),
    ...list("Results", [...trial.metrics].map(([name, value]) => [name, errors.has(name) ? `${value} ± ${errors.get(name)}` : value])),
    ...list("Parameters", state.parameters.map((name, i) => [name, trial.point[i]])),
    ...(trial.curve ? [element("h3", {}, `Learning curve of ${trial.curve[0]}`), plot] : []),
    ...list("Run", [
      ["started", trial.started && new Date(1000 * trial.started).toLocaleString()],
      ["seconds", trial.seconds && short(trial.seconds)],
      ...["worker", "origin", "seed"].map((name) => [name, trial[name]]),
    ]),
  );
  table.open = number;
  if (!byId("details").open) byId("details").showModal();
  if (trial.curve) {
    const curve = { x: trial.curve[1], y: trial.curve[2], mode: "lines+markers", marker: { size: 4 } };
    plotlyLoaded.then(() => draw(plot, [curve], { height: 190, xaxis: { title: { text: "step" } } }));
  }
}

function turnTo(page) {
  table.page = page;
  renderTable();
}

byId("filter").oninput = byId("state").onchange = () => turnTo(0);
byId("previous").onclick = () => turnTo(table.page - 1);
byId("next").onclick = () => turnTo(table.page + 1);
byId("close").onclick = () => byId("details").close();
