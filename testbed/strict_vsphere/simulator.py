"""VMware's simulator as a child process, and the proxy's own calls to it."""

import http.client
import subprocess
from pathlib import Path
from xml.etree.ElementTree import Element

from .account import DATASTORE, PASSWORD, USER
from .call import COOKIE, NAMESPACES, session_in
from .wire import TYPE, Fault, Ref, Reply, dump, envelope, one, parse, text

COLLECTOR = Ref("PropertyCollector", "propertyCollector")
PATHS = {namespace: path for path, namespace in NAMESPACES.items()}


class Simulator:
    def __init__(self, program: Path) -> None:
        # It ends when its input closes, which happens however this process ends.
        login = {"VCSIM_USER": USER, "VCSIM_PASSWORD": PASSWORD}
        self.child = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=login, text=True)
        if not self.child.stdout or not (address := self.child.stdout.readline().strip()):
            raise OSError(f"{program} did not start")
        self.connection, self.session = http.client.HTTPConnection(address), ""
        credentials = text("userName", USER) + text("password", PASSWORD)
        self.session = session_in(self.post("Login", Ref("SessionManager", "SessionManager"), credentials).cookie)

        root = one(self.call("RetrieveServiceContent", Ref("ServiceInstance", "ServiceInstance")), "returnval")
        kinds = text("type", "VirtualMachine") + text("type", "ClusterComputeResource") + text("type", "Datastore")
        spec = Ref.of(one(root, "rootFolder")).xml("container") + kinds + text("recursive", "true")
        self.view = Ref.of(self.call("CreateContainerView", Ref.of(one(root, "viewManager")), spec)[0])
        self.datastore = Path(self.read(self.all("Datastore")[0], "summary.url").text or "")

    def send(self, method: str, url: str, body: bytes, headers: dict[str, str]) -> Reply:
        try:
            self.connection.request(method, url, body, headers)
            response = self.connection.getresponse()
            reply = Reply(response.read(), response.status, cookie=response.getheader("Set-Cookie", ""))
        except (OSError, http.client.HTTPException):
            # A handler that panics takes its connection along.
            self.connection.close()
            raise
        return reply

    def soap(self, namespace: str, body: bytes, session: str) -> Reply:
        """Raises the fault, if the reply is one."""
        reply = self.send("POST", PATHS[namespace], body, {"Cookie": f"{COOKIE}={session}"})
        if reply.status != 200:
            fault = one(parse(reply.body), "Body/Fault")
            raise as_fault(one(fault, "detail/*"), fault.findtext("faultstring", ""))
        return reply

    def post(self, method: str, this: Ref, arguments: str = "", namespace: str = "vim25") -> Reply:
        body = envelope(f'<{method} xmlns="urn:{namespace}">{this.xml("_this")}{arguments}</{method}>')
        return self.soap(namespace, body, self.session)

    def call(self, method: str, this: Ref, arguments: str = "", namespace: str = "vim25") -> Element:
        return one(parse(self.post(method, this, arguments, namespace).body), "Body/*")

    def run(self, method: str, this: Ref, arguments: str = "") -> None:
        """Runs a task, which the simulator ends before it answers, and raises its fault."""
        error = self.read(Ref.of(self.call(method, this, arguments)[0]), "info").find("error/fault")
        if error is not None:
            raise as_fault(error, "")

    def read(self, ref: Ref, path: str) -> Element:
        """A property's value, which is empty if it is unset."""
        wanted = f"<propSet>{text('type', ref.type)}{text('pathSet', path)}</propSet>"
        spec = f"<specSet>{wanted}<objectSet>{ref.xml('obj')}</objectSet></specSet><options/>"
        value = self.call("RetrievePropertiesEx", COLLECTOR, spec).find("returnval/objects/propSet/val")
        return Element("val") if value is None else value

    def all(self, kind: str) -> list[Ref]:
        return [ref for ref in map(Ref.of, self.read(self.view, "view")) if ref.type == kind]

    def disks(self, vm: Ref) -> list[str]:
        devices = self.read(vm, "config.hardware.device")
        return [it.findtext("backing/fileName", "") for it in devices if it.get(TYPE) == "VirtualDisk"]

    def file(self, datastore_path: str) -> Path:
        path = (self.datastore / datastore_path.removeprefix(f"[{DATASTORE}]").strip()).resolve()
        if not path.is_relative_to(self.datastore.resolve()):
            raise ValueError(f"{datastore_path} is outside the datastore")
        return path

    def make_disk(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        for part in parts(path):
            part.touch()

    def delete_disk(self, datastore_path: str) -> None:
        for part in parts(self.file(datastore_path)):
            part.unlink(missing_ok=True)


def parts(disk: Path) -> tuple[Path, Path]:
    return disk, disk.with_stem(f"{disk.stem}-flat")


def as_fault(element: Element, message: str) -> Fault:
    kind = element.get(TYPE, "SystemError")
    return Fault(kind, message or f"The call failed with {kind}.", dump(*element))
