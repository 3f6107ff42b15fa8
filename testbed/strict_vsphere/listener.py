"""HTTP on a loopback port. Unlike werkzeug's server it keeps connections, which saves a handshake on each call."""

import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .call import Call
from .server import StrictVsphere
from .wire import Reply, as_json

CONTROL = "/_strict/"


class Listener(ThreadingHTTPServer):
    """Without TLS it serves only the control API."""

    request_queue_size = 1024

    def __init__(self, port: int, app: StrictVsphere, tls: ssl.SSLContext | None) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.app, self.tls = app, tls

    def finish_request(self, request: Any, client_address: Any) -> None:
        # The handshake is in the connection's own thread, so a silent client stops no other.
        with self.tls.wrap_socket(request, server_side=True) if self.tls else request.dup() as connection:
            super().finish_request(connection, client_address)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Clients refuse the certificate, and are killed, on purpose.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    server: Listener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        reply = self.route(body) if len(body) == length else None
        if reply is None:
            self.close_connection = True
            return
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(reply.body)))
        if reply.cookie:
            self.send_header("Set-Cookie", reply.cookie)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_DELETE = do_PATCH = do_PUT = do_POST

    def route(self, body: bytes) -> Reply | None:
        if self.path.startswith(CONTROL):
            return self.server.app.control(self.command, self.path.removeprefix(CONTROL), body)
        if not self.server.tls:
            return as_json({"error": f"this port serves only {CONTROL}"}, 404)
        return self.server.app.serve(Call(self.command, self.path, self.headers, body))

    def log_message(self, format: str, *args: Any) -> None:
        pass
