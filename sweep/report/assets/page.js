"use strict";

const POLL_MILLISECONDS = 2000;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function figureOf(plot) {
  const figure = JSON.parse(plot.dataset.figure);
  const off = all('.legend [aria-pressed="false"]', plot.closest(".closeup") ?? plot);
  const hidden = new Set(off.map((button) => button.dataset.group));
  figure.data = figure.data.filter((trace) => !hidden.has(trace.legendgroup));
  return figure;
}

// On the page the title and the shared legend are text, which wraps on a narrow screen.
function draw(plot) {
  const { data, layout } = figureOf(plot);
  delete layout.title;
  delete layout.height;
  layout.margin = { ...layout.margin, t: 8 };
  if (plot.closest(".closeup")) layout.showlegend = false;
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  return Plotly.react(plot, data, layout, { displayModeBar: false, responsive: true });
}

function save(plot, format) {
  const figure = figureOf(plot);
  return Plotly.downloadImage(figure, {
    format,
    filename: plot.dataset.name.replace(/[^\w.-]+/g, "-"),
    width: figure.layout.showlegend === false ? 700 : 900,
    height: figure.layout.height,
    scale: format === "png" ? 3 : 1,
  });
}

function drawVisible() {
  const chosen = document.getElementById("instance")?.value;
  for (const closeup of all(".closeup")) closeup.hidden = closeup.dataset.instance !== chosen;
  return Promise.all(all(".plot").filter((plot) => plot.offsetParent).map(draw));
}

function filterRows(input) {
  const words = input.value.toLowerCase().split(/\s+/);
  for (const row of all("tbody tr", input.closest(".listing"))) {
    row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.format) {
    save(button.closest("figure").querySelector(".plot"), button.dataset.format);
  } else if (button?.dataset.group) {
    button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") === "false");
    all(".plot", button.closest(".closeup")).forEach(draw);
  }
});

document.addEventListener("input", ({ target }) => {
  if (target.id === "instance") drawVisible();
  else if (target.type === "search") filterRows(target);
});

// Swap in new results, and keep what the reader chose, typed, opened and scrolled to.
function replaceContent(html) {
  const old = document.querySelector("main");
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("main");
  const keyOf = (button) => button.closest(".closeup").dataset.instance + button.dataset.setting;
  const hidden = new Set(all('.legend [aria-pressed="false"]', old).map(keyOf));
  const kept = all("[id]", old).map(({ id, value, open, scrollTop, scrollLeft }) => (
    { id, value, open, scrollTop, scrollLeft }
  ));
  const focused = document.activeElement.id;
  const scrolled = scrollY;
  all(".js-plotly-plot", old).forEach((plot) => Plotly.purge(plot));
  old.replaceWith(fresh);
  for (const { id, ...state } of kept) Object.assign(document.getElementById(id) ?? {}, state);
  for (const button of all(".legend button")) button.setAttribute("aria-pressed", !hidden.has(keyOf(button)));
  all("input[type=search]").forEach(filterRows);
  document.getElementById(focused)?.focus({ preventScroll: true });
  drawVisible();
  scrollTo(scrollX, scrolled);
}

async function follow(shown) {
  const began = Date.now();
  if (!document.hidden) {
    const response = await fetch(location.href).catch(() => null);
    document.getElementById("offline").hidden = Boolean(response?.ok);
    const html = response?.ok ? await response.text() : shown;
    if (html !== shown) replaceContent(html);
    shown = html;
  }
  // A report that is slow to make is asked for less often, to leave the CPU to the sweep.
  setTimeout(follow, Math.max(POLL_MILLISECONDS, 4 * (Date.now() - began)), shown);
}

drawVisible();
if ("live" in document.body.dataset) setTimeout(follow, POLL_MILLISECONDS, null);
