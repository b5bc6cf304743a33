"""The live page of a sweep that runs on a Ray cluster and lies in object storage."""

import shlex
import shutil

from tests.cluster.stack import DASHBOARD, until
from tests.sweep.report.browsing import chromium, curves, look_at, visitor

_PROBE = "import socket; socket.create_connection(('127.0.0.1', 8051))"


def test_a_browser_follows_a_sweep_in_object_storage(stack, needs, tmp_path):
    needs("chromium")
    key, secret = stack.secrets["AWS_ACCESS_KEY_ID"], stack.secrets["AWS_SECRET_ACCESS_KEY"]
    root, client = f"s3://{key}:{secret}@sweeps/watched", stack.client
    stack.slow_down(True)
    stack.succeed("submit", "study/long.toml", "--address", DASHBOARD, "--out", f"{root}/long")
    client.start("sweep", "serve", root, "--port", "8051", log="serve.log")
    until(lambda: not client.run("python", "-c", _PROBE).returncode, "the page is served")

    # The browser joins the client's network, and is steered through pipes.
    launcher = tmp_path / "chromium"
    entry = ["nsenter", f"--target={client.holder.pid}", "--net", shutil.which("chromium")]
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(entry)} "$@"\n')
    launcher.chmod(0o700)
    with chromium(launcher) as browser, visitor(browser) as visit:
        page = visit("http://127.0.0.1:8051/")
        page.click(".sweep:has(.running)")
        look_at(page, "model")
        assert page.inner_text("#progress .badge") == "running"
        stack.slow_down(False)
        page.wait_for_selector("#notice:has-text('The sweep has finished.')")
        page.wait_for_selector(".switches button >> nth=1")
        assert len(curves(page, "distributions")) == 2
        assert "6,000 of 6,000 restarts" in page.inner_text("#progress")
        shown = page.content()

    shown += stack.succeed("report", f"{root}/long", "--out", f"{root}/shared/report.html")
    saved = (stack.download(f"{root}/shared") / "report.html").read_text()
    assert "6,000" in saved and not list(client.disk.glob("s3*"))
    for text in (shown, saved, (client.disk / "serve.log").read_text()):
        assert key not in text and secret not in text
