"""Gives each test a copy of a process that has already done the slow work of starting."""

import gc
import os
import select
import signal
import socket
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NoReturn

from werkzeug.serving import BaseWSGIServer

Job = Callable[[socket.socket], None]


def fork_on_demand(job: Job, lock: AbstractContextManager[object] | None = None) -> None:
    """Prints the path of a Unix socket, and runs `job` in a fork for each connection, until standard input closes.

    `lock` is held during each fork, so that the copy has no change half made.
    """
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    # The directory is private, since whoever connects runs code as this user.
    with tempfile.TemporaryDirectory() as private:
        listener = socket.create_server(f"{private}/socket", family=socket.AF_UNIX)
        print(f"forking at {listener.getsockname()}", flush=True)
        while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
            connection, _ = listener.accept()
            with lock or nullcontext():
                # Otherwise each fork's collector would walk, and so copy, every loaded model.
                gc.freeze()
                is_copy = os.fork() == 0
            if is_copy:
                listener.close()
                run_and_exit(job, connection)
            connection.close()


def run_and_exit(job: Job, connection: socket.socket) -> NoReturn:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        job(connection)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def serve(
    listen: Callable[[int], BaseWSGIServer], port: int, lock: AbstractContextManager[object], forks: bool
) -> None:
    """Serves on `port`. With `forks`, each connection to the Unix socket gets its own copy until it closes."""

    def serve_copy(connection: socket.socket) -> None:
        original.socket.close()
        copy = listen(0)
        threading.Thread(target=copy.serve_forever, daemon=True).start()
        connection.sendall(f"{greeting(copy)}\n".encode())
        connection.recv(1)

    original = listen(port)
    print(greeting(original), flush=True)
    if forks:
        threading.Thread(target=original.serve_forever, daemon=True).start()
        fork_on_demand(serve_copy, lock)
    else:
        original.serve_forever()


def greeting(server: BaseWSGIServer) -> str:
    return f"listening on http://127.0.0.1:{server.port}"
