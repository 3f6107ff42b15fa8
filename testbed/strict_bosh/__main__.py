"""Serve a strict BOSH Director on a loopback port."""

from strict_nsx import web

from .server import StrictBosh
from .world import Config


def main() -> None:
    parser = web.options("strict_bosh", __doc__)
    parser.add_argument("--nsx", default="", metavar="URL", help="the strict_nsx that has the VMs' ports")
    parser.add_argument("--auth", choices=["uaa", "basic"], default="uaa")
    args, context = parser.parse_args(), None
    try:
        config = Config(args.time_scale, args.latency, nsx=args.nsx, auth=args.auth)
    except ValueError as error:
        parser.error(str(error))
    if args.tls:
        from strict_nsx import tls  # Slow to import.

        context = tls.server_context(args.tls)
    web.serve(StrictBosh(config), args.port, context, args.forks)


if __name__ == "__main__":
    main()
