"""A read-only site that lists the sweeps under a folder and shows their reports live."""

import hashlib
import ipaddress
import logging
import os
import re
import socket
import sys
import threading
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import flask
import waitress
from plotly.offline import get_plotlyjs
from werkzeug.exceptions import HTTPException

from solvers.errors import InputError
from sweep.report.page import folder_name, render, report_page
from sweep.results import find, load
from sweep.store.folder import Folder
from sweep.verdict.comparison import compare

PAGES_KEPT = 8
_ADDRESS = re.compile(r"([\d.]+|\[[\da-f:.]+\])(:\d+)?")


def _location(root: str, name: str) -> str:
    """Return where a sweep lies. A URI's options stay at its end."""
    if name == ".":
        return root
    if "://" not in root:
        return f"{root}/{name}"
    path, mark, options = root.partition("?")
    return f"{path.rstrip('/')}/{quote(name)}{mark}{options}"


def _listed(root: str, name: str) -> dict[str, Any]:
    """Describe a sweep. One that cannot be read is listed with the reason."""
    try:
        results = load(_location(root, name))
        status = results.status()
    except (InputError, OSError) as error:
        return {"name": name, "status": None, "error": str(error), "updated": 0}
    return {
        "name": name,
        "status": status,
        "instances": list(results.manifest["instances"]),
        "updated": status.updated,
        "when": datetime.fromtimestamp(status.updated, UTC).astimezone().strftime("%b %d, %H:%M"),
    }


def _conditional(page: str) -> flask.Response:
    """Answer 304 to a browser that already shows this page."""
    response = flask.make_response(page)
    response.set_etag(hashlib.sha256(page.encode()).hexdigest())
    response.cache_control.no_cache = True
    response.make_conditional(flask.request)
    return response


def create_app(root: str, host: str = "localhost") -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    names = {"localhost", socket.gethostname().lower(), host.lower()}
    shown_root, known = folder_name(Folder(root)), set(find(root))
    # Several viewers of one large sweep share one rendering.
    rendering = threading.Lock()

    @lru_cache(PAGES_KEPT)
    def page_at(name: str, progress: tuple[Any, ...]) -> str:
        return report_page(compare(_location(root, name)), live=True)

    @app.before_request
    def refuse_other_names() -> None:
        # Otherwise any web page could read this one, by pointing its own DNS name here.
        asked = flask.request.host.lower()
        if not _ADDRESS.fullmatch(asked) and asked.partition(":")[0] not in names:
            flask.abort(400, "Use this machine's address, or give its name as --host.")

    @app.get("/")
    def index() -> flask.Response:
        sweeps = sorted((_listed(root, name) for name in find(root)), key=lambda s: -s["updated"])
        return _conditional(render("index.html", live=True, root=shown_root, sweeps=sweeps))

    @app.get("/report")
    def report() -> flask.Response:
        name = flask.request.args.get("sweep", "")
        # Only what the listing offers is opened, so no name leads outside the root.
        if name not in known:
            known.update(find(root))
        if name not in known:
            flask.abort(404, "There is no such sweep here.")
        status = load(_location(root, name)).status()
        with rendering:
            progress = (status.state, status.done, status.failed, status.planned, status.updated)
            return _conditional(page_at(name, progress))

    @app.get("/plotly.js")
    def plotly() -> flask.Response:
        headers = {"Cache-Control": "max-age=3600"}
        return flask.Response(get_plotlyjs(), mimetype="text/javascript", headers=headers)

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    @app.errorhandler(404)
    def unreadable(error: Exception) -> tuple[str, int]:
        message = error.description if isinstance(error, HTTPException) else str(error)
        return render("error.html", live=False, message=message), 404

    return app


def serve(root: str | os.PathLike[str] = ".", host: str = "127.0.0.1", port: int = 8050) -> None:
    """Serve the sweeps under a folder or URI until interrupted. Port 0 takes any free port."""
    folder = Folder(root)
    if folder.is_local and not Path(folder.root or "/").is_dir():
        raise InputError(f"{folder.location} is not a folder. Name one that holds sweeps.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"cannot listen on {host}, port {port}: {error}. Give another --host or --port."
        ) from error
    with listener:
        address, port = listener.getsockname()[:2]
        name = f"[{host}]" if family == socket.AF_INET6 else host
        private = ipaddress.ip_address(address).is_loopback
        app = create_app(os.fspath(root), host)
        print(f"Serving on http://{name}:{port}/ (Ctrl-C stops it)", flush=True)
        if not private:
            print("There is no login: whoever reaches this port can read.", file=sys.stderr)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Waiting is normal here.
        waitress.create_server(app, sockets=[listener]).run()
