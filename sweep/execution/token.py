"""The token that a Ray cluster asks for, from the places where Ray itself looks."""

import os
from pathlib import Path

from solvers.errors import InputError

TOKEN_ADVICE = (
    "Put the cluster's token in RAY_AUTH_TOKEN or in ~/.ray/auth_token; `ray get-auth-token` "
    "prints it on the head. Set RAY_AUTH_MODE=token with it, or RAY_AUTH_MODE=disabled for a "
    "cluster without one"
)


def find_token() -> str | None:
    if os.environ.get("RAY_AUTH_MODE", "").lower() == "disabled":
        return None
    token, path = os.environ.get("RAY_AUTH_TOKEN"), os.environ.get("RAY_AUTH_TOKEN_PATH")
    file = Path(path or "~/.ray/auth_token").expanduser()
    if not token and (path or file.exists()):
        try:
            token = file.read_text(encoding="latin-1")
        except OSError as error:
            raise InputError(f"the token in {file} cannot be read: {error.strerror}") from None
    token = (token or "").strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError(f"the token holds characters that no token has. {TOKEN_ADVICE}")
    return token or None
