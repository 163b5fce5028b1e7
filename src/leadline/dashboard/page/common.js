"use strict";
// What the scripts share. A study's text reaches the page only as text nodes, through `element`.

const { live, templates, answers } = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const plotlyLoaded = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
let state = answers.state;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A report holds every answer. A live page asks its server.
async function ask(question) {
  if (!live) return structuredClone(answers[question]);
  const response = await fetch(`${question}?study=${encodeURIComponent(state.name)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// Rebuilds a part only if what it shows has changed, so that focus and selected text survive a poll.
function update(part, content, build) {
  const key = JSON.stringify(content);
  if (part.shows !== key) part.replaceChildren(...build(content));
  part.shows = key;
}

function template() {
  return templates[document.documentElement.dataset.theme];
}
