"""Holds requests to VMware's type definitions. The simulator's parser skips whatever it does not know."""

from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element

from pyVmomi import VmomiSupport

from .call import Call
from .wire import TYPE, Gap

vmodl: Any = VmomiSupport


def check(call: Call) -> None:
    if call.namespaces != {f"urn:{call.namespace}"}:
        raise refusal(f"not a SOAP call with every element in urn:{call.namespace}")
    action = call.headers.get("SOAPAction", "").strip('"')
    if call.namespace == "vim25" and call.name != "RetrieveServiceContent" and not action.startswith("urn:vim25/"):
        raise refusal("SOAPAction names no version")
    if len(call.request) == 0 or call.request[0].tag != "_this" or not call.this.type:
        raise refusal("the first element must be _this, with a type")
    # pyvmomi reads properties with this call, which has no public definition.
    if call.name == "Fetch":
        return
    try:
        method = vmodl.GuessWsdlMethod(call.name)
    except KeyError:
        raise refusal(f"no method {call.name}") from None
    check_sequence(call.name, call.request[1:], method.info.params)


def refusal(message: str) -> Gap:
    return Gap("InvalidRequest", message)


def check_sequence(where: str, elements: list[Element], fields: Sequence[Any]) -> None:
    rest = list(elements)
    for field in fields:
        many, count = issubclass(field.type, list), 0
        while rest and rest[0].tag == field.name and (many or count == 0):
            check_value(f"{where}.{field.name}", rest.pop(0), field.type.Item if many else field.type)
            count += 1
        if count == 0 and not field.flags & vmodl.F_OPTIONAL:
            raise refusal(f"{where} needs <{field.name}>" + (f" before <{rest[0].tag}>" if rest else ""))
    if rest:
        raise refusal(f"<{rest[0].tag}> is unknown or out of order in {where}")


def check_value(where: str, element: Element, declared: Any) -> None:
    named = element.get(TYPE, "").rpartition(":")[2]
    if declared is object:
        if not named:
            raise refusal(f"{where} needs xsi:type")
    elif issubclass(declared, vmodl.ManagedObject):
        if not element.get("type"):
            raise refusal(f"{where} needs the attribute type")
    elif issubclass(declared, vmodl.DataObject):
        try:
            actual = vmodl.GuessWsdlType(named) if named else declared
        except KeyError:
            raise refusal(f"{where} has the unknown type {named}") from None
        if not issubclass(actual, declared):
            raise refusal(f"{where} cannot be a {named}")
        check_sequence(where, list(element), actual._GetPropertyList())
    elif len(element) or (issubclass(declared, vmodl.Enum) and element.text not in declared.values):
        raise refusal(f"{where} has a bad value")
