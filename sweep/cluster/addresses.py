"""Which cluster to ask about a folder or a job, where the user does not say.

The answer never comes from the results folder, whose author could then collect readers' tokens.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from sweep.store.location import is_uri, without_secrets


def folder_key(location: str) -> str:
    """One spelling of a results location, without its credentials and options."""
    if is_uri(location):
        location = without_secrets(location).partition("?")[0]
        if not location.startswith("file://"):
            return location.rstrip("/")
        location = unquote(location.removeprefix("file://"))
    return os.path.normpath(Path(location).expanduser().absolute())


def default_address() -> str | None:
    # RAY_ADDRESS may as well hold the address for drivers, which is of no use here.
    shared = os.environ.get("RAY_ADDRESS", "")
    is_dashboard = shared.startswith(("http://", "https://"))
    return os.environ.get("RAY_API_SERVER_ADDRESS") or (shared if is_dashboard else None)


def remember(key: str, address: str) -> None:
    with suppress(OSError):  # without the note, later commands ask for --address
        _note(key).parent.mkdir(parents=True, exist_ok=True)
        _note(key).write_text(address, encoding="utf-8")


def recall(key: str) -> str | None:
    """Where this user last submitted the folder or the job."""
    try:
        return _note(key).read_text(encoding="utf-8")
    except OSError:
        return None


def _note(key: str) -> Path:
    state = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    return state / "anneal-sweep" / "clusters" / hashlib.sha256(os.fsencode(key)).hexdigest()[:32]
