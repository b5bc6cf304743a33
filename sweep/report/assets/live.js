// Follows the server, and says so when the sweep ends or can no longer be read.

const POLL_MILLISECONDS = 2000;
const NOTICE_MILLISECONDS = 15000;

function tell(message, kind) {
  const notice = byId("notice");
  if (notice.textContent !== message) notice.textContent = message;
  notice.className = kind;
}

// Returns null after telling the reader what went wrong.
async function fetchText(url) {
  let trouble = "The server is not answering.";
  try {
    const response = await fetch(url);
    const text = await response.text();
    if (response.ok) return text;
    trouble = parsed(text).getElementById("message")?.textContent ?? `The server failed (${response.status}).`;
  } catch {}
  if (!byId("message")) tell(`${trouble} This page shows what was last read.`, "trouble");
  return null;
}

function update(page) {
  const stateOf = (root) => root.getElementById("progress")?.dataset.state;
  const hasEnded = stateOf(document) === "running" && stateOf(page) !== "running";
  document.title = page.title;
  steadily(() => {
    morph(document.querySelector("main"), page.querySelector("main"));
    all("input[type=search]").forEach(filterRows);
    drawAll();
  });
  if (hasEnded) {
    tell(byId("progress").dataset.ending, "ended");
    setTimeout(() => byId("notice").matches(".ended") && tell("", ""), NOTICE_MILLISECONDS);
  }
}

async function follow(shown) {
  const began = Date.now();
  try {
    const html = document.hidden ? null : await fetchText(location.pathname + location.search);
    if (html === null) return;
    if (byId("message")) return location.reload(); // what was not available is there now
    if (byId("notice").matches(".trouble")) {
      tell("", "");
      shown = null; // a close look may have failed to load meanwhile
    }
    if (html !== shown) {
      update(parsed(html));
      shown = (await showCloseup()) ? html : null;
    }
  } finally {
    // A report that is slow to make is asked for less often, to leave the CPU to the sweep.
    setTimeout(follow, Math.max(POLL_MILLISECONDS, 4 * (Date.now() - began)), shown);
  }
}

if (isLive) setTimeout(follow, POLL_MILLISECONDS, null);
