// The close look at one instance. The reader's choice is kept in the link, after the #.

const isLive = "live" in document.body.dataset;
let latestRequest = 0;
let shownInstance = byId("instance")?.value;

function choice() {
  const link = new URLSearchParams(location.hash.slice(1));
  const settings = link.get("settings")?.split(/[ ,]/).filter(Boolean);
  return { instance: link.get("instance"), settings };
}

function choose(change) {
  const { instance, settings } = { ...choice(), instance: byId("instance").value, ...change };
  const link = new URLSearchParams({ instance, ...(settings && { settings: settings.join(" ") }) });
  history.replaceState(null, "", `#${link}`);
  return showCloseup(byId("instance"));
}

const pressed = () => all('.legend [aria-pressed="true"]').map((button) => button.dataset.setting);

async function fetchedCloseup(instance, settings) {
  const query = new URLSearchParams(location.search);
  query.set("instance", instance);
  query.set("settings", settings.join(" "));
  return fetchText(`closeup?${query}`);
}

// A saved report holds each close look compressed, which makes room for four times as many.
function storedCloseup(instance) {
  const { textContent } = all("script[data-instance]").find((s) => s.dataset.instance === instance);
  const bytes = Uint8Array.from(atob(textContent), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

function markChosen(settings) {
  const buttons = all(".legend [data-setting]");
  for (const button of buttons) {
    const { setting } = button.dataset;
    const isOn = settings ? settings.includes(setting) : "usual" in button.dataset;
    button.setAttribute("aria-pressed", isOn);
    button.hidden = !isOn && !("listed" in button.dataset) && button !== document.activeElement;
  }
  const held = new Set(buttons.map((button) => button.dataset.setting));
  if (byId("absent")) byId("absent").hidden = (settings ?? []).every((id) => held.has(id));
  if (byId("another")) byId("another").value = "";
}

// Returns false if the server failed, so that the next poll tries again.
async function showCloseup(anchor) {
  const picker = byId("instance");
  if (!picker) return true;
  const { instance, settings } = choice();
  const names = [...picker.options].map((option) => option.value);
  shownInstance = [instance, shownInstance, names[0]].find((name) => names.includes(name));
  picker.value = shownInstance;
  byId("unknown-instance").hidden = instance === null || names.includes(instance);

  const request = ++latestRequest;
  const html = await (isLive ? fetchedCloseup : storedCloseup)(picker.value, settings ?? []);
  if (html === null || request !== latestRequest) return html !== null;
  steadily(() => {
    morphChildren(byId("closeup"), parsed(html).body);
    markChosen(settings);
    drawAll();
  }, anchor && anchor.getBoundingClientRect().top > 0 ? anchor : undefined);
  return true;
}

document.addEventListener("click", ({ target }) => {
  const { setting, preset } = target.closest(".legend button")?.dataset ?? {};
  if (setting) {
    const others = pressed().filter((id) => id !== setting);
    choose({ settings: pressed().includes(setting) ? others : [...others, setting] });
  } else if (preset) {
    const listed = all(".legend [data-listed]").map((button) => button.dataset.setting);
    const leaders = all(".legend [data-leader]").map((button) => button.dataset.setting);
    choose({ settings: { all: listed, leaders, none: [] }[preset] });
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.id === "instance") choose({});
  if (target.id === "another" && target.value) {
    choose({ settings: [...new Set([...pressed(), target.value])] });
  }
});

addEventListener("hashchange", () => showCloseup());
showCloseup().then(() => choice().instance && byId("close-look")?.scrollIntoView());
