"""Calls that one service makes to another. They meet the same refusals and delays as a client's."""

import contextlib
import re
from typing import Any
from urllib.parse import urlencode

from botocore.awsrequest import HeadersDict
from botocore.parsers import create_parser
from botocore.serialize import create_serializer
from moto.core.exceptions import ServiceException
from moto.core.utils import get_service_model
from werkzeug.test import EnvironBuilder
from werkzeug.wrappers import Request

from ..call import AwsError, Call, Json, MotoError, dispatch
from ..rights import PREFIXES

GONE = re.compile(r"NotFound|NoSuch|DoesNotExist|NonExistent")


def invoke(call: Call, name: str, /, **params: Any) -> Json:
    """Makes the call `service:Action` in the account and region of `call`. Raises AwsError."""
    service, action = name.split(":")
    model = get_service_model(service)
    operation, protocol = model.operation_model(action), model.protocol
    sent = create_serializer(protocol, include_validation=False).serialize_to_request(params, operation)
    scope = f"{call.key}/20200101/{call.region}/{model.signing_name}/aws4_request"
    path, _, query = sent["url_path"].partition("?")
    environ = EnvironBuilder(
        path,
        call.request.host_url,
        "&".join(filter(None, (query, urlencode(sent["query_string"] or {}, doseq=True)))),
        sent["method"],
        headers=sent["headers"] | {"Authorization": f"AWS4-HMAC-SHA256 Credential={scope}, Signature=inner"},
        data=urlencode(sent["body"]) if isinstance(sent["body"], dict) else sent["body"],
    ).get_environ()
    try:
        reply = dispatch(Call(Request(environ), call.clock))
    except MotoError as error:
        reply = error.reply
    except ServiceException as error:
        raise AwsError(error.code, error.message) from error
    answer = {"status_code": reply.status_code, "headers": HeadersDict(dict(reply.headers)), "body": reply.get_data()}
    result: Json = create_parser(protocol).parse(answer, operation.output_shape)
    if reply.status_code >= 400:
        raise AwsError(result["Error"]["Code"], result["Error"]["Message"], reply.status_code)
    return result


def attempt(call: Call, name: str, /, **params: Any) -> None:
    """A service's own tidying, whose failure nobody hears of."""
    with contextlib.suppress(AwsError):
        invoke(call, name, **params)


def require(call: Call, name: str) -> None:
    """For a call that a service makes with its caller's credentials."""
    service, action = name.split(":")
    if not call.allows(right := f"{PREFIXES.get(service, service)}:{action}"):
        raise AwsError("AccessDenied", f"The caller is not authorized to perform: {right}", 403)
