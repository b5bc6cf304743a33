"""A browser that fails a test on any console error, or request that leaves the page's site."""

import shutil
from contextlib import contextmanager

import pytest

_QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
_LOOPBACK_ONLY = "--host-resolver-rules=MAP * ^NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
_FASTER_POLLS = """
const wait = setTimeout;
window.setTimeout = (call, time, ...rest) => wait(call, time === 2000 ? 200 : time, ...rest);
"""
_CURVES = """plot => Object.fromEntries(
    plot.data.filter(t => t.showlegend !== false).map(t => [t.legendgroup, t.line.color]))"""


@contextmanager
def chromium(executable=None):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        path = executable or shutil.which("chromium")
        yield playwright.chromium.launch(
            executable_path=path, args=[*_QUIET.split(), _LOOPBACK_ONLY]
        )


@contextmanager
def visitor(browser):
    faults = []
    context = browser.new_context()
    context.add_init_script(_FASTER_POLLS)
    context.set_default_timeout(60_000)

    def visit(url, width=1280):
        site = url.rpartition("/")[0]

        def check(route):
            if route.request.url.startswith(site):
                route.continue_()
            else:
                faults.append(route.request.url)
                route.abort()

        def log(message):
            if message.type == "error" and "Failed to load resource" not in message.text:
                faults.append(message.text)

        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.route("**/*", check)
        page.on("console", log)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.goto(url)
        return page

    yield visit
    context.close()
    assert faults == []


def look_at(page, instance):
    """Open an instance's close look, and wait until it is drawn."""
    if page.is_enabled("#instance"):
        page.select_option("#instance", instance)
    is_drawn = "name => document.querySelector('#closeup .js-plotly-plot')?.dataset.name == name"
    page.wait_for_function(is_drawn, arg=f"distributions/{instance}")


def curves(page, kind="convergence"):
    """The colour of each setting that a figure of the close look draws, by its id."""
    return page.locator(f"#figure-{kind} .js-plotly-plot").evaluate(_CURVES)


def switch(page, setting_id):
    button = page.locator(f"#switch-{setting_id}")
    was_on = button.get_attribute("aria-pressed") == "true"
    button.click()
    page.wait_for_selector(f"#switch-{setting_id}[aria-pressed={str(not was_on).lower()}]")


def add(page, setting_id):
    page.select_option("#another", setting_id)
    page.wait_for_selector(f"#switch-{setting_id}[aria-pressed=true]")
