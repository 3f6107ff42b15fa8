"""For each provider: `size` times the usual resources on fresh servers, and the read-only commands that find them."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .measure import python
from .servers import Server, control_plane, strict

# A plan has one owner, so ten clusters take a sweep. Without --yes it only lists and plans.
SWEEP = ("sweep", "--include", "demo*", "--older-than", "0s")
APPS = 50


@dataclass
class Job:
    name: str
    args: Sequence[str | Path]
    env: dict[str, str]
    servers: Sequence[Server] = ()


Estate = Callable[[int, Path], AbstractContextManager[list[Job]]]


def infra_ids(size: int) -> list[str]:
    return [f"demo{number}-x7k2p" for number in range(size)]


@contextmanager
def aws(size: int, directory: Path) -> Iterator[list[Job]]:
    with strict("aws") as server:
        python("aws_cluster.py", "account", "--endpoint", server.url)
        for name in infra_ids(size):
            python("aws_cluster.py", "create", "--endpoint", server.url, "--infra-id", name, "--dir", directory)
        yield [Job("AWS", (*SWEEP, "--aws-region", "us-east-1"), {"AWS_ENDPOINT_URL": server.url}, [server])]


@contextmanager
def azure(size: int, directory: Path) -> Iterator[list[Job]]:
    subscription = ("--azure-subscription", "11111111-1111-4111-8111-111111111111")
    with strict("azure") as server:
        python("-m", "azure_fixture", "subscription", "--endpoint", server.url)
        for name in infra_ids(size):
            python("-m", "azure_fixture", "cluster", "--endpoint", server.url, "--infra-id", name, "--dir", directory)
        env = {"TEARDOWN_AZURE_ENDPOINT": server.url, "TEARDOWN_AZURE_TOKEN": "strict-azure-token"}
        yield [Job("Azure", (*SWEEP, *subscription), env, [server])]


@contextmanager
def gcp(size: int, directory: Path) -> Iterator[list[Job]]:
    with strict("gcp") as server:
        python("-m", "gcp_cluster", "project", "--endpoint", server.url)
        for name in infra_ids(size):
            python("-m", "gcp_cluster", "create", "--endpoint", server.url, "--infra-id", name, "--dir", directory)
        env = {"TEARDOWN_GCP_ENDPOINT": server.url, "CLOUDSDK_AUTH_ACCESS_TOKEN": "dummy"}
        yield [Job("Google Cloud", (*SWEEP, "--gcp-project", "acme-dev"), env, [server])]


@contextmanager
def kubernetes(size: int, directory: Path) -> Iterator[list[Job]]:
    app, manifest = Path(__file__).with_name("app.yaml").read_text(), directory / "apps.yaml"
    manifest.write_text("".join(app.replace("NAME", f"app-{number}") for number in range(APPS * size)))
    with control_plane(directory / "k8s") as plane:
        plane.kubectl("create", "namespace", "shop")
        plane.kubectl("create", "--namespace", "shop", "--validate=false", "--filename", manifest)
        yield [
            Job("Kubernetes", ("plan", "--namespace", "shop"), plane.env),
            Job("A manifest", ("plan", "--manifest", manifest, "--in-namespace", "shop"), plane.env),
        ]


@contextmanager
def tkgi(api: str, size: int, directory: Path) -> Iterator[list[Job]]:
    cluster, tls = str(uuid.uuid4()), ("--tls", str(directory))
    with strict("nsx", *tls) as nsx, strict("bosh", *tls, "--nsx", nsx.plain_url) as bosh:
        python("-m", "peers.sized_tkgi", nsx.plain_url, bosh.plain_url, api, cluster, str(size))
        env = {
            "BOSH_ENVIRONMENT": bosh.url,
            "BOSH_CLIENT": "ops_manager",
            "BOSH_CLIENT_SECRET": "strict-bosh-secret",
            "BOSH_CA_CERT": str(directory / "ca.crt"),
            "NSXT_MANAGER_HOST": nsx.url,
            "NSXT_CA_FILE": str(directory / "ca.crt"),
            "NSXT_CLIENT_AUTH_CERT_FILE": str(directory / "client.crt"),
            "NSXT_CLIENT_AUTH_KEY_FILE": str(directory / "client.key"),
        }
        yield [Job(f"TKGI, {api.title()} API", ("plan", "--tkgi-cluster", cluster), env, [nsx, bosh])]


@contextmanager
def vsphere(size: int, directory: Path) -> Iterator[list[Job]]:
    with strict("vsphere", "--tls", directory) as server:
        python("-m", "peers.sized_vsphere", server.url, directory, str(size))
        yield [Job("vSphere", ("plan", "--dir", directory), {"SSL_CERT_FILE": str(directory / "ca.crt")}, [server])]


ESTATES: list[Estate] = [aws, azure, gcp, kubernetes, partial(tkgi, "manager"), partial(tkgi, "policy"), vsphere]
