"""Serve a strict Azure on a loopback port."""

import argparse
import contextlib
import logging

from werkzeug.serving import BaseWSGIServer, make_server

import forks
from strict_gcp.config import amount

from .config import Config
from .server import StrictAzure


def main() -> None:
    parser = argparse.ArgumentParser(prog="strict_azure", description=__doc__)
    parser.add_argument("--port", type=int, required=True, help="0 picks a free port")
    parser.add_argument("--time-scale", type=amount, default=1.0, help="multiplies operation times; 0 is instant")
    parser.add_argument("--latency", type=amount, default=0.0, metavar="MS", help="added to every API call")
    parser.add_argument("--page-size", type=int, default=Config.page_size, metavar="N", help="0 is no cap")
    parser.add_argument("--forks", action="store_true", help="also serve copies of this server; see forks.py")
    args = parser.parse_args()
    try:
        config = Config(args.time_scale, args.latency, args.page_size)
    except ValueError as error:
        parser.error(str(error))
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    app = StrictAzure(config)

    def listen(port: int) -> BaseWSGIServer:
        server = make_server("127.0.0.1", port, app, threaded=True)
        server.socket.listen(1024)
        return server

    with contextlib.suppress(KeyboardInterrupt):
        forks.serve(listen, args.port, app.lock, args.forks)


if __name__ == "__main__":
    main()
