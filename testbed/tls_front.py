#!/usr/bin/env python3
"""tls_front.py URL DIR: serves a loopback server over TLS, with DIR/front.crt, until its input closes."""

import logging
import sys
import threading

from werkzeug.exceptions import NotFound
from werkzeug.middleware.http_proxy import ProxyMiddleware
from werkzeug.serving import make_server, make_ssl_devcert

from aws_fixture.client import loopback

logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
proxy = ProxyMiddleware(NotFound(), {"/": {"target": loopback(sys.argv[1])}})
# The middleware writes the prefix "/" as "//".
proxy.targets = {"/": proxy.targets["//"]}
certificate = make_ssl_devcert(f"{sys.argv[2]}/front", host="localhost")
server = make_server("127.0.0.1", 0, proxy, threaded=True, ssl_context=certificate)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"https://localhost:{server.port}", flush=True)
sys.stdin.read()
