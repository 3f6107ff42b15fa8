"""Serve a strict Google Cloud on a loopback port."""

import argparse
import contextlib
import logging

from werkzeug.serving import BaseWSGIServer, make_server

import forks

from .config import IN_USE_FORMS, Config, amount
from .server import StrictGcp


def main() -> None:
    parser = argparse.ArgumentParser(prog="strict_gcp", description=__doc__)
    parser.add_argument("--port", type=int, required=True, help="0 picks a free port")
    parser.add_argument("--time-scale", type=amount, default=1.0, help="multiplies operation times; 0 is instant")
    parser.add_argument("--latency", type=amount, default=0.0, metavar="MS", help="added to every API call")
    parser.add_argument("--page-size", type=int, default=0, metavar="N", help="caps every page; 0 is no cap")
    parser.add_argument("--in-use", choices=IN_USE_FORMS, default="mixed", help="where Compute's in-use error shows")
    parser.add_argument("--forks", action="store_true", help="also serve copies of this server; see forks.py")
    args = parser.parse_args()
    try:
        config = Config(args.time_scale, args.latency, args.page_size, args.in_use)
    except ValueError as error:
        parser.error(str(error))
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    app = StrictGcp(config)

    def listen(port: int) -> BaseWSGIServer:
        server = make_server("127.0.0.1", port, app, threaded=True)
        server.socket.listen(1024)
        return server

    with contextlib.suppress(KeyboardInterrupt):
        forks.serve(listen, args.port, app.lock, args.forks)


if __name__ == "__main__":
    main()
