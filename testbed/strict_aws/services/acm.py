"""ACM: which certificates are listed, and who uses them."""

import json
from functools import partial
from typing import Any

from werkzeug.wrappers import Response

from ..call import Call, Json, checks, follows, handles, own
from ..refusals import refuse_if
from .store import arn_of, loaded, page, pick

LISTENER_CHANGES = (
    *(f"elbv2:{verb}Listener" for verb in ("Create", "Modify", "Delete")),
    *(f"elbv2:{verb}ListenerCertificates" for verb in ("Add", "Remove")),
    *(f"elb:{verb}LoadBalancer{noun}" for verb in ("Create", "Delete") for noun in ("", "Listeners")),
    "elbv2:DeleteLoadBalancer",
)


def balancers(call: Call, arn: str) -> set[str]:
    found = {
        name
        for name, balancer in call.backend("elbv2").load_balancers.items()
        if any(arn in str([it.certificate, it.certificates]) for it in balancer.listeners.values())
    }
    return found | {
        arn_of(call, "elasticloadbalancing", f"loadbalancer/{name}")
        for name, balancer in call.backend("elb").load_balancers.items()
        if any(it.ssl_certificate_id == arn for it in balancer.listeners)
    }


def forget(call: Call, certificate: Any, user: str) -> None:
    if user not in balancers(call, certificate.arn):
        own(certificate, "users").pop(user, None)


@follows(*LISTENER_CHANGES)
def track_users(call: Call) -> None:
    """ACM hears at once of a new listener, and late of one that went."""
    for certificate in acm._certificates.values() if (acm := loaded(call, "acm")) else ():
        known, live = own(certificate, "users"), balancers(call, certificate.arn)
        for user in known.keys() - live:
            call.clock.later("certificate-use", partial(forget, call, certificate, user))
        known.update(dict.fromkeys(live))


def detail(certificate: Any) -> Json:
    certificate.check()
    fields: Json = certificate.describe()["Certificate"]
    return fields | own(certificate, "request") | {"InUseBy": sorted(own(certificate, "users"))}


@handles("acm:RequestCertificate")
def request(call: Call) -> Response:
    """moto ignores the key's algorithm."""
    reply = call.forward()
    certificate = call.backend("acm").get_certificate(json.loads(reply.get_data())["CertificateArn"])
    own(certificate, "request").update(pick(call.params, "KeyAlgorithm", "ManagedBy"))
    return reply


@handles("acm:DescribeCertificate")
def describe(call: Call) -> Response | Json:
    certificate = call.backend("acm")._certificates.get(call["CertificateArn"])
    return {"Certificate": detail(certificate)} if certificate else call.forward()


@handles("acm:ListCertificates")
def list_certificates(call: Call) -> Json:
    """ListCertificates: "Default filtering returns only RSA_2048 certificates"."""
    types = call.params.get("Includes", {}).get("keyTypes") or ["RSA_2048"]
    statuses = call.params.get("CertificateStatuses")
    rows = {
        it["CertificateArn"]: it | {"InUse": bool(it["InUseBy"])}
        for it in map(detail, call.backend("acm")._certificates.values())
        if it["KeyAlgorithm"] in types and (not statuses or it["Status"] in statuses)
    }
    return page(call, "CertificateSummaryList", rows)


@checks("acm:DeleteCertificate")
def in_use(call: Call) -> None:
    if certificate := call.backend("acm")._certificates.get(arn := call["CertificateArn"]):
        refuse_if(own(certificate, "users"), "ResourceInUseException", f"Certificate {arn} is in use.")
