"""HTTP/1.1 with keep-alive, which Werkzeug's server lacks, plain and over TLS on one loopback port."""

import argparse
import contextlib
import json
import socket
import socketserver
import ssl
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from strict_gcp.config import amount

from .call import Call
from .service import Service
from .settings import Settings

TLS_HANDSHAKE = b"\x16"
TICK = 0.02


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"

    def respond(self) -> None:
        secure = isinstance(self.request, ssl.SSLSocket)
        base = f"{'https' if secure else 'http'}://{self.headers.get('Host')}"
        peer = self.request.getpeercert(binary_form=True) if secure else None
        call = Call(self.command, self.path, self.headers, self.body(), base, peer)
        reply = self.server.service.handle(call, self.client_address)
        if call.drop:
            self.close_connection = True
            return
        is_text = isinstance(reply.body, str | None)
        data = ((reply.body or "") if is_text else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        if data:
            self.send_header("Content-Type", "text/plain" if is_text else "application/json")
        for name, value in (reply.headers | {"Content-Length": str(len(data))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        data = b""
        while size := int(self.rfile.readline(), 16):
            data += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return data

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = 1024

    def __init__(self, port: int, service: Service, tls: ssl.SSLContext | None) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.service, self.tls = service, tls
        self.greeting = f"listening on {'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"

    def finish_request(self, request: Any, client_address: Any) -> None:
        # Tests kill clients, and make them refuse the certificate.
        with contextlib.suppress(OSError):
            if self.tls and request.recv(1, socket.MSG_PEEK) == TLS_HANDSHAKE:
                request = self.tls.wrap_socket(request, server_side=True)
            with request:
                Handler(request, client_address, self)

    def service_actions(self) -> None:
        # Work ends although nobody asks, since the other server may be the one that is watched.
        with self.service.lock:
            self.service.settle()

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, args=[TICK], daemon=True).start()


def options(program: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program, description=description)
    parser.add_argument("--port", type=int, required=True, help="0 picks a free port")
    parser.add_argument("--time-scale", type=amount, default=1.0, help="multiplies durations; 0 is instant")
    parser.add_argument("--latency", type=amount, default=0.0, metavar="MS", help="added to every API call")
    parser.add_argument("--page-size", type=amount, default=Settings.page_size, metavar="N", help="0 is no cap")
    parser.add_argument("--tls", type=Path, metavar="DIR", help="also serve TLS, and write its files to DIR")
    parser.add_argument("--forks", action="store_true", help="also serve copies of this server; see forks.py")
    return parser


def serve(service: Service, port: int, tls: ssl.SSLContext | None, forks: bool) -> None:
    def serve_copy(connection: socket.socket) -> None:
        original.socket.close()
        service.forked()
        copy = Server(0, service, tls)
        copy.start()
        connection.sendall(f"{copy.greeting}\n".encode())
        connection.recv(1)

    original = Server(port, service, tls)
    print(original.greeting, flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        if forks:
            from forks import fork_on_demand  # It imports Werkzeug, which would double the time to start.

            original.start()
            fork_on_demand(serve_copy, service.lock)
        else:
            original.serve_forever(TICK)
