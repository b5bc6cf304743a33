// Draws and saves figures. Each plot holds the figure that `sweep figures` would save.

const ROW_PIXELS = 38;
const drawnAs = new WeakMap();

// The figure without the settings that are switched off.
function figureOf(plot) {
  const { data, layout } = JSON.parse(plot.dataset.figure);
  const buttons = plot.closest("#closeup") ? all('.legend [aria-pressed="false"]') : [];
  const off = new Set(buttons.map((button) => button.dataset.setting));
  const kept = data.filter((trace) => !off.has(trace.legendgroup));
  if (layout.meta.rows && off.size) {
    layout.annotations = layout.annotations.filter((label) => !off.has(label.name));
    layout.annotations.forEach((label, row) => {
      label.y = row;
      for (const trace of kept) if (trace.legendgroup === label.name) trace.y0 = row;
    });
    layout.yaxis.range[0] = layout.annotations.length - 0.5;
  }
  const fewEnough = inKey(kept).length <= layout.meta.bands_up_to;
  for (const trace of kept) if (trace.meta === "band") trace.visible = fewEnough;
  return { data: kept, layout };
}

const inKey = (traces) => traces.filter((trace) => trace.name && trace.showlegend !== false);

function plotHeight({ meta, annotations }) {
  return Math.max(meta.height, meta.rows ? 60 + ROW_PIXELS * annotations.length : 0);
}

function keyEntry(trace) {
  const entry = document.createElement("li");
  const swatch = entry.appendChild(document.createElement("i"));
  const isLine = trace.mode?.includes("lines");
  swatch.className = isLine ? trace.line.dash ?? "solid" : `mark ${trace.marker.symbol ?? "circle"}`;
  swatch.style.color = isLine ? trace.line.color : trace.marker.color;
  entry.append(parsed(trace.name).body.textContent);
  return entry;
}

function wrapped(text, width) {
  const fitting = Math.max(20, Math.floor((width - 70) / 6.4));
  return text.replace(new RegExp(`(.{1,${fitting}})(?: |$)`, "g"), "$1<br>").replace(/<br>$/, "");
}

// On the page the title and the key are text, which wraps on a narrow screen.
function draw(plot) {
  const { data, layout } = figureOf(plot);
  const width = plot.clientWidth;
  const signature = JSON.stringify([data, layout, width]);
  if (drawnAs.get(plot) === signature) return;
  drawnAs.set(plot, signature);

  const keyed = layout.showlegend ? inKey(data) : [];
  plot.nextElementSibling.replaceChildren(...keyed.map(keyEntry));
  Object.assign(layout, { title: {}, showlegend: false, width, height: plotHeight(layout) });
  layout.margin = { ...layout.margin, t: 8 };
  if (layout.xaxis?.title?.text) layout.xaxis.title.text = wrapped(layout.xaxis.title.text, width);
  layout.uirevision = plot.dataset.name; // keeps the zoom when new results arrive
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  plot.style.height = `${layout.height}px`;
  Plotly.react(plot, data, layout, { displayModeBar: false });
}

const drawAll = () => all(".plot:not(details:not([open]) .plot)").forEach(draw);

function save(plot, format) {
  const { data, layout } = figureOf(plot);
  const keyRows = layout.showlegend ? Math.ceil(inKey(data).length / layout.meta.key_columns) : 0;
  const height = layout.margin.t + plotHeight(layout) + keyRows * layout.meta.key_row;
  return Plotly.downloadImage({ data, layout }, {
    format,
    filename: plot.dataset.name.replace(/[^\p{L}\d_.-]+/gu, "-"),
    width: layout.width,
    height,
    scale: format === "png" ? 3 : 1,
  });
}

function filterRows(input) {
  const words = input.value.toLowerCase().split(/\s+/);
  for (const row of all("tbody tr", input.closest(".listing"))) {
    row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-format]");
  if (button) save(button.closest("figure").querySelector(".plot"), button.dataset.format);
});
document.addEventListener("input", ({ target }) => target.type === "search" && filterRows(target));
document.addEventListener("toggle", drawAll, true);
addEventListener("resize", drawAll);
drawAll();
