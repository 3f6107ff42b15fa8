"""Serve a strict Google Cloud on a loopback port."""

import argparse
import contextlib
import logging

from werkzeug.serving import make_server

from .config import IN_USE_FORMS, Config, amount
from .server import StrictGcp


def main() -> None:
    parser = argparse.ArgumentParser(prog="strict_gcp", description=__doc__)
    parser.add_argument("--port", type=int, required=True, help="0 picks a free port")
    parser.add_argument("--time-scale", type=amount, default=1.0, help="multiplies operation times; 0 is instant")
    parser.add_argument("--latency", type=amount, default=0.0, metavar="MS", help="added to every API call")
    parser.add_argument("--page-size", type=int, default=0, metavar="N", help="caps every page; 0 is no cap")
    parser.add_argument("--in-use", choices=IN_USE_FORMS, default="mixed", help="where Compute's in-use error shows")
    args = parser.parse_args()
    try:
        config = Config(args.time_scale, args.latency, args.page_size, args.in_use)
    except ValueError as error:
        parser.error(str(error))
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", args.port, StrictGcp(config), threaded=True)
    server.socket.listen(1024)
    print(f"listening on http://127.0.0.1:{server.port}", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
