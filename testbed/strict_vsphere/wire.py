"""SOAP and vAPI replies, and XML without its namespaces."""

import json
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element, fromstring, tostring
from xml.sax.saxutils import escape, quoteattr

SOAP = "http://schemas.xmlsoap.org/soap/envelope/"
XSI = "http://www.w3.org/2001/XMLSchema-instance"
TYPE = "xsi:type"


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    content_type: str = "text/xml; charset=utf-8"
    cookie: str = ""


@dataclass(frozen=True)
class Ref:
    """A managed object."""

    type: str
    id: str

    @staticmethod
    def of(element: Element) -> "Ref":
        return Ref(element.get("type", ""), element.text or "")

    def xml(self, tag: str) -> str:
        return f"<{tag} type={quoteattr(self.type)}>{escape(self.id)}</{tag}>"


@dataclass
class Fault(Exception):
    """A vSphere fault, or a vAPI error. `fields` is the XML inside it, and `status` matters only to REST."""

    kind: str
    message: str = ""
    fields: str = ""
    status: int = 400
    injected: bool = field(default=False, kw_only=True)

    def localized(self, tag: str) -> str:
        fault = f'<fault {TYPE}="{self.kind}">{self.fields}</fault>'
        return f"<{tag}>{fault}{text('localizedMessage', self.message)}</{tag}>"

    def soap(self) -> Reply:
        # PBM's own faults are in its namespace, and all others in vim25's.
        namespace = "pbm" if self.kind.startswith("Pbm") else "vim25"
        detail = f'<{self.kind}Fault xmlns="urn:{namespace}" {TYPE}="{self.kind}">{self.fields}</{self.kind}Fault>'
        head = f"<faultcode>ServerFaultCode</faultcode>{text('faultstring', self.message)}"
        return Reply(envelope(f"<soapenv:Fault>{head}<detail>{detail}</detail></soapenv:Fault>"), 500)

    def rest(self) -> Reply:
        messages = [{"args": [], "default_message": self.message, "id": f"strict.{self.kind}"}]
        error = {"type": f"com.vmware.vapi.std.errors.{self.kind}", "value": {"messages": messages}}
        return as_json(error, self.status)


class Gap(Fault):
    """The request is malformed, or asks for what the test bed lacks."""


def not_found(ref: Ref) -> Fault:
    return Fault("ManagedObjectNotFound", f"There is no {ref.type} {ref.id}.", ref.xml("obj"))


def not_authenticated(ref: Ref) -> Fault:
    return Fault("NotAuthenticated", "No session.", ref.xml("object") + text("privilegeId", "System.View"))


def invalid(name: str) -> Fault:
    return Fault("InvalidArgument", f"The parameter {name} is not correct.", text("invalidProperty", name))


def as_json(value: Any, status: int = 200) -> Reply:
    return Reply(json.dumps(value).encode(), status, "application/json")


def text(tag: str, value: object) -> str:
    return f"<{tag}>{escape(str(value))}</{tag}>"


def envelope(body: str) -> bytes:
    namespaces = f'xmlns:soapenv="{SOAP}" xmlns:xsd="http://www.w3.org/2001/XMLSchema" xmlns:xsi="{XSI}"'
    head = '<?xml version="1.0" encoding="UTF-8"?>\n'
    return f"{head}<soapenv:Envelope {namespaces}><soapenv:Body>{body}</soapenv:Body></soapenv:Envelope>".encode()


def parse(document: bytes) -> Element:
    return without_namespaces(fromstring(document))


def without_namespaces(root: Element) -> Element:
    """Leaves local names and a literal `xsi:type`, which `dump` writes back validly inside an `envelope`."""
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        if kind := element.attrib.pop(f"{{{XSI}}}type", None):
            element.set(TYPE, kind)
    return root


def dump(*elements: Element) -> str:
    return "".join(tostring(element, encoding="unicode") for element in elements)


def one(parent: Element, path: str) -> Element:
    found = parent.find(path)
    if found is None:
        raise LookupError(f"<{parent.tag}> has no {path}")
    return found


def texts(parent: Element, path: str) -> list[str]:
    return [element.text or "" for element in parent.findall(path)]


def truth(value: str | None) -> bool:
    return value in ("true", "1")
