import shutil

import pytest

import sweep

_QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="session")
def hostile_names():
    return [
        "<script>window.broken=1</script><img src=x onerror=alert(1)>",
        "=1+1 '\"&amp; %{x} $a$",
    ]


@pytest.fixture(scope="session")
def results(tmp_path_factory, hostile_names):
    spec = {
        "restarts": 8,
        "problem": [
            {"kind": "tsp", "cities": 30, "name": hostile_names[0]},
            {"kind": "queens", "size": 12, "name": hostile_names[1]},
        ],
        "settings": {
            "steps": [2_000, 20_000],
            "t0": ["auto", "johnson"],
            "schedule": [{"kind": "geometric", "alpha": [0.9, 0.99]}],
        },
    }
    return sweep.run(spec, tmp_path_factory.mktemp("root") / "demo", workers=0, progress=False)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET.split())


@pytest.fixture
def visit(browser):
    """Open a URL, and fail the test on any console error or request that leaves its prefix."""
    faults = []
    context = browser.new_context()

    def open_page(url, width=1280):
        def check(route):
            if route.request.url.startswith(url):
                route.continue_()
            else:
                faults.append(route.request.url)
                route.abort()

        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.route("**/*", check)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert faults == []
