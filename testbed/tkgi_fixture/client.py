"""Calls NSX by path, through whichever operation of Broadcom's vcf-nsx has that path.

So the client chooses the URL and checks the types of each body and reply, and a path that it lacks fails.
"""

import gc
import importlib
import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from vmware.vapi.bindings.converter import TypeConverter
from vmware.vapi.bindings.error import VapiError
from vmware.vapi.data.serializers.cleanjson import DataValueConverter
from vmware.vapi.lib.connect import get_requests_connector
from vmware.vapi.stdlib.client.factories import StubConfigurationFactory

from strict_nsx.auth import PRINCIPAL
from strict_nsx.call import Json
from strict_nsx.kinds import locate

from .backstage import Backstage

REST = "SWAGGER_REST"


@cache
def load_models() -> None:
    """The models are 26 MB of source, and the collector would walk them again and again as they load."""
    gc.disable()
    importlib.import_module("vcf.nsx.model_client")
    gc.freeze()
    gc.enable()


def service_class(kind: str) -> Any:
    """The kind `pools/ip-pools` is the class `IpPools` in `pools_client`."""
    *packages, name = kind.replace("-", "_").split("/")
    root = "vcf.nsx.policy.api.v1" if kind.startswith("infra/") else "vcf.nsx.api.v1"
    module = importlib.import_module(".".join([root, *packages]) + "_client")
    return getattr(module, "".join(word.capitalize() for word in name.split("_")))


class Client(Backstage):
    def __init__(self, url: str, user: str = PRINCIPAL) -> None:
        super().__init__(url)
        load_models()
        self.session.headers["X-Strict-User"] = user
        connector = get_requests_connector(self.session, "rest", self.url, timeout=60)
        self.config = StubConfigurationFactory.new_std_configuration(connector)
        self.services: dict[str, Any] = {}

    def call(self, method: str, path: str, body: Json | None = None, **query: Any) -> Any:
        """`path` is a Policy path or what follows `/api/v1/`, with `?action=…` where that picks the operation."""
        place = locate(path.partition("?")[0])
        kind = place.kind.name if place else path.strip("/")
        if kind not in self.services:
            self.services[kind] = service_class(kind)(self.config)
        service, url = self.services[kind], f"/policy/api/v1{path}" if path.startswith("/") else f"/api/v1/{path}"
        stub = service._api_interface
        for name, rest in stub._rest_metadata.items():
            pattern = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/?]+)", re.escape(rest._url_template))
            if rest.http_method == method and (found := re.fullmatch(pattern, url)):
                types = stub._operations[name]["input_type"]
                arguments = dict.fromkeys(types.get_field_names()) | query
                arguments |= {argument: found[variable] for argument, variable in rest._path_variables.items()}
                if field := rest.request_body_parameter:
                    value = DataValueConverter.convert_to_data_value(json.dumps(body))
                    arguments[field] = TypeConverter.convert_to_python(value, types.get_field(field), None, REST)
                try:
                    return plain(service._invoke(name, arguments))
                except VapiError as error:
                    raise OSError(f"{method} {path}: {plain(error)}") from None
        raise LookupError(f"vcf-nsx has no {method} {url}")

    def each(self, collection: str, **query: Any) -> Iterator[Json]:
        while True:
            page = self.call("GET", collection, **query)
            yield from page["results"]
            if not page.get("cursor"):
                return
            query["cursor"] = page["cursor"]


def plain(model: Any) -> Any:
    return model and json.loads(DataValueConverter.convert_to_json(model.get_struct_value(), new_rest=True))
