// The heading, the theme, and the loop that follows a running study.

const POLL_MILLISECONDS = 1000;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
let findingsOf = null;

function showState() {
  byId("aim").textContent = state.aim;
  update(byId("facts"), state.facts, (facts) =>
    facts.map(({ label, value, detail, trial }) => {
      const below = trial == null ? element("span", {}, detail) : element("button", { className: "plain", onclick: () => showDetails(trial) }, detail);
      return element("div", { className: "fact" }, element("span", {}, label), element("strong", {}, value), below);
    }),
  );
  const studies = state.studies ?? [];
  update(byId("studies"), studies, () => studies.map((name) => new Option(name, name, false, name === state.name)));
  byId("studies").hidden = studies.length < 2;
  const written = new Date(1000 * state.written).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  update(byId("status"), live ? "Live" : written, (text) => [text]);
  byId("status").className = live ? "live" : "";
  byId("trouble").hidden = true;
  layOutCards();
}

function showTrouble(error) {
  const gone = error instanceof TypeError && /fetch|load/i.test(error.message);
  update(byId("status"), "Not updating", (text) => [text]);
  byId("status").className = "lost";
  byId("trouble").textContent = gone ? "The dashboard has ended. This page goes on if you start it again." : error.message;
  byId("trouble").hidden = false;
}

async function loadFindings() {
  const version = `${state.opening} ${state.learned}`;
  if (findingsOf === version) return;
  const sentences = await ask("findings");
  update(byId("findings"), sentences, () => sentences.map((sentence) => element("li", {}, sentence)));
  byId("findings").hidden = !sentences.length;
  findingsOf = version;
}

// It rests for twice as long as a round took, so that a busy study keeps most of the machine.
async function follow(first) {
  const began = performance.now();
  try {
    if (first || !document.hidden) {
      if (!first) state = await ask("state");
      showState();
      if (first && live) await drawStale(); // the first view does not wait for thousands of rows
      await loadTrials();
      await loadFindings();
      await drawStale();
    }
  } catch (error) {
    showTrouble(error);
  }
  const rest = first ? 0 : Math.min(2 * (performance.now() - began), 4 * POLL_MILLISECONDS);
  if (live) setTimeout(follow, Math.max(rest, POLL_MILLISECONDS));
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  renderAll();
}

byId("theme").onclick = () => setTheme(document.documentElement.dataset.theme !== "dark");
byId("studies").onchange = ({ target }) => (location.search = new URLSearchParams({ study: target.value }));
prefersDark.onchange = () => setTheme(prefersDark.matches);
new ResizeObserver(([{ contentRect }]) => {
  if (byId("figures").drawnAt !== contentRect.width) renderAll();
  byId("figures").drawnAt = contentRect.width;
}).observe(byId("figures"));
setTheme(prefersDark.matches);
follow(true);
