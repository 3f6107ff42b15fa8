"""Serve a strict NSX-T on a loopback port."""

from . import web
from .auth import PRINCIPAL
from .server import StrictNsx
from .world import Config


def main() -> None:
    args = web.options("strict_nsx", __doc__).parse_args()
    service, context = StrictNsx(Config(args.time_scale, args.latency, int(args.page_size))), None
    if args.tls:
        from . import tls  # Slow to import.

        context = tls.server_context(args.tls)
        service.gate.certificate = tls.ask_for_clients(context, args.tls, PRINCIPAL)
    web.serve(service, args.port, context, args.forks)


if __name__ == "__main__":
    main()
