"""Clusters and environments as their own makers leave them. Each module cites what it was built from."""

from collections.abc import Callable

from ..spec import Spec
from . import application, cluster_api, kops, openshift

MAKERS: dict[str, Callable[[Spec], None]] = {
    "installer": openshift.current,
    "terraform": openshift.terraform,
    "failed": openshift.failed,
    "own-zone": openshift.with_own_zone,
    "cluster-api": cluster_api.create,
    "kops": kops.create,
    "application": application.create,
    "private-database": application.private_database,
}
