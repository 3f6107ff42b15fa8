"""Runs the test bed's scripts without paying again for their imports and service models.

Each connection sends Python's arguments as one line of JSON: a script, `-m MODULE` or `-c CODE`, and what follows.
The answer is `{"stdout": ..., "failure": ...}`, where the failure is null if the script ended well.
"""

import io
import json
import runpy
import socket
import sys
import traceback
from contextlib import redirect_stdout

import azure_fixture  # noqa: F401  (loaded once, for every fork)
import gcp_cluster.client  # noqa: F401
import tkgi_fixture  # noqa: F401
import vsphere_fixture  # noqa: F401
from aws_fixture.client import load_models
from forks import fork_on_demand


def run(arguments: list[str]) -> None:
    match arguments:
        case ["-c", code, *rest]:
            sys.argv = ["-c", *rest]
            exec(code, {"__name__": "__main__"})
        case ["-m", *rest]:
            sys.argv = rest
            runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
        case _:
            sys.argv = arguments
            runpy.run_path(arguments[0], run_name="__main__")


def answer(connection: socket.socket) -> None:
    arguments = json.loads(connection.makefile(encoding="utf-8").readline())
    failure = None
    with redirect_stdout(io.StringIO()) as stdout:
        try:
            run(arguments)
        except SystemExit as ended:
            if ended.code not in (None, 0):
                failure = f"exit: {ended.code}"
        except Exception:
            failure = traceback.format_exc()
    connection.sendall(json.dumps({"stdout": stdout.getvalue(), "failure": failure}).encode())


if __name__ == "__main__":
    load_models()
    fork_on_demand(answer)
