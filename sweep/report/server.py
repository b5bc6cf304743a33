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
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import flask
import waitress
from plotly.offline import get_plotlyjs
from werkzeug.exceptions import HTTPException

from solvers.errors import InputError
from sweep.report.content import Content, folder_name
from sweep.report.page import live_closeup, render, report_page
from sweep.report.progress import progress
from sweep.results import Results, find, load
from sweep.store.folder import Folder

SWEEPS_KEPT, CLOSEUPS_KEPT = 4, 8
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
        updated, how_far = results.status().updated, progress(results)
    except (InputError, OSError) as error:
        return {"name": name, "progress": None, "error": str(error), "updated": 0}
    return {
        "name": name,
        "progress": how_far,
        "instances": list(results.manifest["instances"]),
        "updated": updated,
        "when": datetime.fromtimestamp(updated, UTC).astimezone().strftime("%b %d, %H:%M"),
    }


def _version(results: Results) -> tuple[Any, ...]:
    """Return what changes whenever a report does, and is quick to read."""
    written = results.folder.modified("") | results.folder.modified("runs")
    return results.status(), {name: at for name, at in written.items() if name[0] != "."}


class _Pages:
    """One sweep's pages, as of one version of its folder."""

    def __init__(self, results: Results, version: tuple[Any, ...]) -> None:
        self.version, content = version, Content(results)
        self.report = report_page(content, live=True)
        self.closeup = lru_cache(CLOSEUPS_KEPT)(partial(live_closeup, content))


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
    kept: dict[str, _Pages] = {}

    def pages() -> _Pages:
        name = flask.request.args.get("sweep", "")
        # Only what the listing offers is opened, so no name leads outside the root.
        if name not in known:
            known.update(find(root))
        if name not in known:
            flask.abort(404, "There is no such sweep here.")
        try:
            results = load(_location(root, name))
        except InputError:
            if name not in find(root):
                flask.abort(404, "This sweep's folder has been moved, renamed or deleted.")
            raise
        version = _version(results)
        with rendering:
            found = kept.pop(name, None)
            kept[name] = found if found and found.version == version else _Pages(results, version)
            if len(kept) > SWEEPS_KEPT:
                del kept[next(iter(kept))]
            return kept[name]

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
        return _conditional(pages().report)

    @app.get("/closeup")
    def closeup() -> flask.Response:
        asked, found = flask.request.args, pages()
        settings = frozenset(asked.get("settings", "").split())
        with rendering:
            return _conditional(found.closeup(asked.get("instance", ""), settings))

    @app.get("/plotly.js")
    def plotly() -> flask.Response:
        headers = {"Cache-Control": "max-age=3600"}
        return flask.Response(get_plotlyjs(), mimetype="text/javascript", headers=headers)

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    @app.errorhandler(404)
    def unreadable(error: Exception) -> tuple[str, int]:
        message = error.description if isinstance(error, HTTPException) else str(error)
        return render("error.html", live=True, message=message), 404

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
