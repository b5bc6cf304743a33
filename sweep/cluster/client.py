"""Ray's Jobs API over HTTP.

Ray's own client has no time limits, and lets RAY_ADDRESS override the address that it is given.
"""

from typing import Any
from urllib.parse import urlsplit

import requests

from solvers.errors import InputError
from sweep.execution.token import TOKEN_ADVICE, find_token
from sweep.store.location import without_secrets

_DEFAULT_PORT = 8265
_CONNECT_SECONDS, _ANSWER_SECONDS = 4.0, 60.0
_ADDRESS_ADVICE = f"Give the address of the head's dashboard, such as http://HOST:{_DEFAULT_PORT}"


class ClusterError(InputError):
    """A cluster cannot be reached, or has refused."""


class Cluster:
    """Connects at once, so that a wrong address or token shows before any work is done."""

    def __init__(self, address: str) -> None:
        self.address = _as_url(address)
        self._token = find_token()
        about = self.call("GET", "version", seconds=2 * _CONNECT_SECONDS)
        if not isinstance(about, dict) or "ray_version" not in about:
            raise self._not_ray()
        self.ray_version = str(about["ray_version"])

    def call(self, method: str, path: str, seconds: float = _ANSWER_SECONDS, **body: Any) -> Any:
        """The answer's JSON; None if it is empty, or if there is no such thing."""
        try:
            answer = requests.request(
                method,
                f"{self.address}/api/{path}",
                auth=self._sign,
                timeout=(_CONNECT_SECONDS, seconds),
                allow_redirects=False,
                **body,
            )
        except requests.RequestException as error:
            raise ClusterError(
                f"no Ray cluster answers at {self.address} ({_root_cause(error)}). "
                f"{_ADDRESS_ADVICE}"
            ) from None
        if answer.status_code in (401, 403):
            fault = "refuses the token" if self._token else "needs a token, and none was found"
            raise ClusterError(f"the cluster at {self.address} {fault}. {TOKEN_ADVICE}")
        if answer.status_code == 404 or (answer.ok and not answer.content):
            return None
        if answer.status_code != 200:
            reason = answer.text.strip().rpartition("\n")[2][:300]
            raise ClusterError(f"{self.address} answers {answer.status_code}: {reason}")
        try:
            return answer.json()
        except ValueError:
            raise self._not_ray() from None

    def _sign(self, request: Any) -> Any:
        if self._token:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _not_ray(self) -> ClusterError:
        return ClusterError(f"what answers at {self.address} is not Ray. {_ADDRESS_ADVICE}")


def _as_url(address: str) -> str:
    try:
        url = urlsplit(address if "://" in address else f"http://{address}")
        port = "" if url.port or "://" in address else f":{_DEFAULT_PORT}"
        if url.scheme in ("http", "https") and url.hostname and not url.username:
            return f"{url.scheme}://{url.netloc}{port}{url.path.rstrip('/')}"
    except ValueError:
        pass
    raise ClusterError(f"{without_secrets(address)!r} is not a Jobs address. {_ADDRESS_ADVICE}")


def _root_cause(error: BaseException) -> str:
    while error.__context__ is not None:
        error = error.__context__
    if not isinstance(error, OSError):
        return "the reply is not HTTP"
    return error.strerror or str(error)
