"""Joins a running Ray cluster, and watches it. Ray's own calls wait for minutes, or for ever."""

import logging
import os
import socket
import time
from urllib.parse import urlsplit

import ray

from solvers.errors import InputError
from sweep.execution.ray_internals import Head, signals_left_alone, wants_token
from sweep.execution.token import TOKEN_ADVICE, find_token

_ANSWER_SECONDS = 5.0
_RECOUNT_SECONDS = 2.0
_ANSWERS_AWAITED = 4


def join(address: str) -> None:
    """`address` is the head's HOST:PORT, or "auto" for the cluster that this machine is in."""
    try:
        if address != "auto":
            _knock(address)
            _check_membership(address)
        with signals_left_alone():
            ray.init(address=address, logging_level=logging.ERROR)
    except ray.exceptions.AuthenticationError:
        reason = f"the token is missing or wrong. {TOKEN_ADVICE}"
    except Exception as error:
        reason = str(error).strip()
    else:
        return
    raise InputError(f"cannot join the Ray cluster at {address}: {reason}")


def _knock(address: str) -> None:
    place = urlsplit(f"//{address}")
    if "://" in address or not place.hostname or not place.port:
        raise InputError(
            "give the head's HOST:PORT (usually port 6379), or auto. "
            "From outside the cluster, use `sweep submit` with http://HOST:8265"
        )
    try:
        with socket.create_connection((place.hostname, place.port), _ANSWER_SECONDS) as line:
            # Ray's head speaks HTTP/2, and answers its opening with a frame of settings.
            line.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
            is_ray = os.environ.get("RAY_USE_TLS") or line.recv(9)[3:4] == b"\x04"
    except OSError as error:
        raise InputError(f"{error.strerror or error}. Is its head running there?") from None
    if not is_ray:
        raise InputError(
            "that port is not a Ray head's (usually 6379). "
            "For the dashboard's port, use `sweep submit`"
        )


def _check_membership(address: str) -> None:
    """A driver works through a node on its own machine, and Ray looks for one for a minute."""
    if wants_token() and not find_token():  # asking the head would abort the process
        raise ray.exceptions.AuthenticationError("no token")
    head = Head(address, _ANSWER_SECONDS)
    for _ in range(_ANSWERS_AWAITED):  # the node may be starting
        if any(node.socket.exists() for node in head.live_nodes()):
            return
        time.sleep(1)
    raise InputError(
        "this machine is not one of its nodes. From outside, use `sweep submit` with the "
        "dashboard's address, usually http://HOST:8265"
    )


def check_not_client() -> None:
    if ray.util.client.ray.is_connected():
        raise InputError(
            "a sweep cannot run through a ray:// connection, because its driver must be on a node "
            "of the cluster. Use sweep.submit with the dashboard's address, usually "
            "http://HOST:8265, or call ray.shutdown() to run on this machine"
        )


class Census:
    """Counts the CPUs of the cluster that this process has joined, and notices its end."""

    def __init__(self) -> None:
        self._address = ray.get_runtime_context().gcs_address
        self._head = Head(self._address, _ANSWER_SECONDS)
        self._nodes: set[bytes] = set()
        #: How many nodes have died or left.
        self.departures = 0
        self._cpus, self._counted, self._missed = 0, -float("inf"), 0

    @property
    def is_head_lost(self) -> bool:
        return self._missed >= _ANSWERS_AWAITED

    def cpus(self) -> int:
        if time.monotonic() - self._counted < _RECOUNT_SECONDS:
            return self._cpus
        try:
            nodes = self._head.live_nodes()
        except ray.exceptions.RayError:
            self._missed += 1
        else:
            self._cpus, self._missed = int(sum(node.cpus for node in nodes)), 0
            before, self._nodes = self._nodes, {node.id for node in nodes}
            self.departures += len(before - self._nodes)
        self._counted = time.monotonic()
        if self.is_head_lost:
            raise InputError(
                f"the Ray head at {self._address} no longer answers. Finished work is saved; "
                "once the cluster is back, the same command resumes"
            )
        return self._cpus
