"""Sessions with the four APIs of a strict_vsphere server."""

import argparse
import re
import ssl
import time
import warnings
from typing import Any

import pyVmomi
import requests
from urllib3.exceptions import InsecureRequestWarning

from strict_vsphere.account import BACKSTAGE, PASSWORD, USER

# pyvmomi makes its types as they are first used, so a checker cannot follow them.
sdk: Any = pyVmomi
vim, vmodl, pbm = sdk.vim, sdk.vmodl, sdk.pbm
Query = vmodl.query.PropertyCollector
Json = dict[str, Any]
VSAN = "vsan.version.version16"


def loopback(url: str) -> str:
    if not re.fullmatch(r"https://127\.0\.0\.1:[0-9]+", url):
        raise argparse.ArgumentTypeError("must be a loopback URL such as https://127.0.0.1:5003")
    return url


class Client:
    def __init__(self, endpoint: str, agent: str = BACKSTAGE) -> None:
        self.endpoint, self.agent = loopback(endpoint), agent
        self.address = endpoint.removeprefix("https://")
        # Loopback only, so the certificate goes unchecked and callers need not pass it around.
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.tls.check_hostname, self.tls.verify_mode = False, ssl.CERT_NONE
        warnings.simplefilter("ignore", InsecureRequestWarning)

        self.stub = self.connect("/sdk", "vim.version.version11")
        # This endpoint also serves CNS's tasks, whose results pyvmomi reads only under a vSAN version.
        self.stub.requestModifierList.append(lambda request: request.replace(b'"urn:vsan"', b'"urn:vim25"'))
        self.stub.version = VSAN
        self.content = vim.ServiceInstance("ServiceInstance", self.stub).RetrieveContent()
        self.content.sessionManager.Login(USER, PASSWORD)

        policies = self.connect("/pbm", "pbm.version.version11")
        policies.requestContext = {"vcSessionCookie": self.stub.cookie.split('"')[1]}
        self.pbm = pbm.ServiceInstance("ServiceInstance", policies).RetrieveContent().profileManager
        volumes = self.connect("/vsanHealth", VSAN)
        volumes.cookie = self.stub.cookie
        self.cns = vim.cns.VolumeManager("cns-volume-manager", volumes)

        self.http = requests.Session()
        self.http.trust_env, self.http.verify = False, False
        self.http.headers["User-Agent"] = agent
        self.http.headers["vmware-api-session-id"] = self.rest("POST", "session", auth=(USER, PASSWORD))

    def connect(self, path: str, version: str) -> Any:
        headers = {"User-Agent": self.agent}
        url = self.endpoint + path
        return sdk.SoapStubAdapter(url=url, version=version, sslContext=self.tls, customHeaders=headers)

    def rest(self, method: str, path: str, body: Json | None = None, auth: tuple[str, str] | None = None) -> Any:
        response = self.http.request(method, f"{self.endpoint}/rest/com/vmware/cis/{path}", json=body, auth=auth)
        response.raise_for_status()
        return response.json()["value"] if response.content else None

    def wait(self, task: Any) -> Any:
        # Not all of `info`: the simulator names managers as a task's entity, which pyvmomi refuses.
        wanted = Query.PropertySpec(type=vim.Task, pathSet=["info.state", "info.error", "info.result"])
        while (info := self.collect(Query.ObjectSpec(obj=task), wanted)[task])["info.state"] in ("queued", "running"):
            time.sleep(0.02)
        if "info.error" in info:
            raise info["info.error"]
        return info.get("info.result")

    def read(self, kind: Any, *paths: str) -> dict[Any, Json]:
        """These properties of every object of a kind."""
        view = self.content.viewManager.CreateContainerView(self.content.rootFolder, [kind], True)
        inside = Query.TraversalSpec(type=vim.view.ContainerView, path="view")
        start = Query.ObjectSpec(obj=view, skip=True, selectSet=[inside])
        found = self.collect(start, Query.PropertySpec(type=kind, pathSet=list(paths)))
        view.Destroy()
        return found

    def collect(self, start: Any, wanted: Any) -> dict[Any, Json]:
        collector, spec = self.content.propertyCollector, Query.FilterSpec(objectSet=[start], propSet=[wanted])
        found: dict[Any, Json] = {}
        page = collector.RetrievePropertiesEx([spec], Query.RetrieveOptions())
        while page:
            found |= {it.obj: {prop.name: prop.val for prop in it.propSet} for it in page.objects}
            page = collector.ContinueRetrievePropertiesEx(page.token) if page.token else None
        return found

    def tagging(self, noun: str) -> list[Json]:
        """Every `tag`, or every `category`."""
        return [self.rest("GET", f"tagging/{noun}/id:{key}") for key in self.rest("GET", f"tagging/{noun}")]

    def policies(self) -> list[Any]:
        keys = self.pbm.PbmQueryProfile(pbm.profile.ResourceType(resourceType="STORAGE"), "REQUIREMENT")
        return list(self.pbm.PbmRetrieveContent(keys)) if keys else []
