"""The WSGI application, and the control API."""

import json
import logging
import socket
import threading
import time
from typing import Any

from werkzeug.wrappers import Request, Response

from . import arm, graph, login, rights
from .call import Call, Reply
from .config import Config
from .errors import ApiError, Gap
from .faults import Faults, Rule
from .stats import Stats
from .world import World, guid

log = logging.getLogger(__name__)
SERVICES = {"arm": arm.answer, "graph": graph.answer, "login": login.answer}


class StrictAzure:
    def __init__(self, config: Config) -> None:
        self.lock, self.config = threading.Lock(), config
        self.reset()

    def reset(self) -> None:
        self.world, self.faults, self.stats = World(self.config), Faults([]), Stats()

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Any:
        request = Request(environ)
        request.get_data()  # A slow sender must not hold the lock.
        if request.path.startswith("/_strict/"):
            with self.lock:
                try:
                    response = encode(self.control(request))
                except (KeyError, TypeError, ValueError) as error:
                    response = encode(Reply({"error": str(error)}, 400))
        else:
            response = self.serve(request)
        return response(environ, start_response)

    def control(self, request: Request) -> Reply:
        self.world.clock.settle()
        match request.method, request.path.removeprefix("/_strict/"):
            case "GET", "stats":
                return Reply(self.stats.report())
            case "POST", "reset-stats":
                self.stats = Stats()
            case "POST", "reset":
                self.reset()
            case "POST", "faults":
                self.faults = Faults(json.loads(request.get_data()))
            case "POST", "rights":
                self.world.rights = rights.parse(json.loads(request.get_data()))
            case "POST", "certificate":
                self.world.certificate = str(json.loads(request.get_data())["pem"])
            case "POST", "config":
                self.config.update(json.loads(request.get_data()))
            case _:
                return Reply({"error": f"no {request.method} {request.path}"}, 404)
        return Reply({})

    def serve(self, request: Request) -> Response:
        with self.lock:
            call = Call(request, self.world)
            if call.backstage:
                return self.answer(call, None)
            fault = self.faults.pick(call)
            self.stats.calls[call.name] += 1
            if fault:
                self.stats.count("faults", call.name, fault.label)
        time.sleep(self.config.latency / 2000 + (fault.hang if fault else 0))
        with self.lock:
            response = self.answer(call, fault)
        time.sleep(self.config.latency / 2000)
        if fault and fault.drop:
            request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
            raise ConnectionAbortedError
        return response

    def answer(self, call: Call, fault: Rule | None) -> Response:
        injected = failure = None
        try:
            call.world.clock.settle()
            if call.service != "login":
                login.authenticate(call)
            if fault and (injected := inject(call, fault)):
                raise injected
            reply = SERVICES[call.service](call)
        except ApiError as error:
            failure = error
        except Exception as error:
            log.exception("%s crashed", call.name)
            failure = Gap(500, "InternalServerError", repr(error))
        if not call.backstage:
            self.stats.answered(call, failure, injected=failure is injected)
        return encode(Reply(failure.body(), failure.status, failure.headers) if failure else reply)


def inject(call: Call, fault: Rule) -> ApiError | None:
    """The error to answer at once. Other effects are left on the call, for the handler to meet."""
    call.stall, call.base = fault.stall, fault.elsewhere.rstrip("/") or call.base
    if fault.operation_error:
        call.doom = fault.failure(call)
        return None
    return fault.failure(call)


def encode(reply: Reply) -> Response:
    headers = reply.headers | {"x-ms-request-id": guid()}
    if reply.body is None:
        response = Response(b"", reply.status, headers)
        del response.headers["Content-Type"]
        return response
    return Response(json.dumps(reply.body), reply.status, headers, content_type="application/json; charset=utf-8")
