"""Serve a strict vCenter on a loopback port."""

import argparse
import contextlib
import sys
import threading
from pathlib import Path

from strict_gcp.config import amount

from . import tls
from .config import Config
from .listener import Listener
from .server import StrictVsphere
from .simulator import Simulator
from .world import World


def main() -> None:
    parser = argparse.ArgumentParser(prog="strict_vsphere", description=__doc__)
    parser.add_argument("--port", type=int, required=True, help="0 picks a free port")
    parser.add_argument("--tls", type=Path, required=True, metavar="DIR", help="where to write the certificates")
    parser.add_argument("--self-signed", action="store_true", help="serve a certificate that is its own CA")
    parser.add_argument("--time-scale", type=amount, default=1.0, help="multiplies task times; 0 is instant")
    parser.add_argument("--latency", type=amount, default=0.0, metavar="MS", help="added to every API call")
    parser.add_argument("--page-size", type=int, default=Config.page_size, metavar="N", help="0 is no cap")
    parser.add_argument("--until-eof", action="store_true", help="end when standard input closes")
    # By the venv, since tests pass on no environment that could name the cache.
    parser.add_argument("--vcsim", type=Path, default=Path(sys.prefix).parent / "vcsim/vcsim", metavar="PATH")
    args = parser.parse_args()
    if not args.vcsim.exists():
        parser.error(f"{args.vcsim} is missing: run testbed/install")
    try:
        config = Config(args.time_scale, args.latency, args.page_size)
    except ValueError as error:
        parser.error(str(error))

    app = StrictVsphere(World(Simulator(args.vcsim), config))
    api, control = Listener(args.port, app, tls.context(args.tls, args.self_signed)), Listener(0, app, None)
    for listener in (api, control):
        threading.Thread(target=listener.serve_forever, daemon=True).start()
    print(f"listening on https://127.0.0.1:{api.server_port}")
    print(f"control on http://127.0.0.1:{control.server_port}", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        if args.until_eof:
            sys.stdin.read()
        else:
            sys.exit(f"strict_vsphere: the simulator ended with {app.world.simulator.child.wait()}")


if __name__ == "__main__":
    main()
