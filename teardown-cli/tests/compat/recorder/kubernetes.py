"""A real control plane, judged by kubectl."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .bed import TESTBED, Bed, Facts
from .desk import CWD, Desk, wait_until

FINALIZER = "example.com/cleanup"


class KubernetesBed(Bed):
    def __init__(self, desk: Desk, stack: ExitStack) -> None:
        self.desk = desk
        plane = desk.dir / "plane"
        subprocess.run([TESTBED / "k8s/k8s-up.sh", plane], check=True, stdout=subprocess.DEVNULL)
        stack.callback(subprocess.run, [TESTBED / "k8s/k8s-down.sh", plane], check=True)
        shutil.copyfile(plane / "kubeconfig", desk.dir / "kubeconfig")
        self.server = json.loads(self.kubectl("config view -o json"))["clusters"][0]["cluster"]["server"]

        self.namespace("lab")
        # Each would go if one of the stored flags were passed over.
        self.config_map("half-labelled", "lab", {"env": "ci"})
        self.config_map("elsewhere", "default", {"env": "ci", "job": "42"})
        self.config_map("named", "default", {})
        self.config_map("live", "lab", {"app": "old"})

    def plans(self) -> dict[str, tuple[str, Callable[[], Facts]]]:
        cluster = f"--kubeconfig {CWD}/kubeconfig --context local --account {self.server}"
        unsticking = f"--only-terminating --stuck-after 0s --allow k8s.remove-finalizer={FINALIZER}"
        return {
            "by-selector": (
                f"{cluster} --selector env=ci --selector job=42 --in-namespace lab",
                lambda: self.config_map("labelled", "lab", {"env": "ci", "job": "42"}),
            ),
            "by-resource": (f"{cluster} --resource configmap/named", lambda: self.config_map("named", "lab", {})),
            "terminating": (f"{cluster} --selector app=old {unsticking}", self.stuck_config_map),
            "by-namespace": (f"{cluster} --namespace shop", self.shop),
        }

    def record(self, written: Path) -> None:
        # A check leaves the context's namespace unset, so only the saved plan can say where a resource is.
        self.kubectl("config set-context local --namespace lab")
        super().record(written)

    def kubectl(self, line: str, stdin: str = "") -> str:
        command = [f"{os.environ['TEARDOWN_CACHE']}/k8s/bin/kubectl", *line.split()]
        env = {"HOME": str(self.desk.dir), "KUBECONFIG": str(self.desk.dir / "kubeconfig")}
        return subprocess.run(command, env=env, input=stdin, check=True, stdout=subprocess.PIPE, text=True).stdout

    def inventory(self) -> set[str]:
        items = json.loads(self.kubectl("get namespaces,configmaps --all-namespaces -o json"))["items"]
        found = {f"{it['metadata'].get('namespace', '')}/{it['metadata']['name']}" for it in items}
        # The control plane fills its own namespaces in its own time.
        return {name for name in found if not name.startswith("kube-") and not name.endswith("/kube-root-ca.crt")}

    def facts(self, objects: list[Any]) -> Facts:
        facts: Facts = {"server": {"id": self.server}}
        for it in (it["metadata"] for it in objects):
            facts[it["name"]] = {"id": it["name"], "incarnation": it["uid"], "created": it["creationTimestamp"]}
        return facts

    def create(self, kind: str, **metadata: Any) -> Facts:
        manifest = json.dumps({"apiVersion": "v1", "kind": kind, "metadata": metadata})
        return self.facts([json.loads(self.kubectl("create -f - -o json", manifest))])

    def config_map(self, name: str, namespace: str, labels: dict[str, str]) -> Facts:
        return self.create("ConfigMap", name=name, namespace=namespace, labels=labels)

    def stuck_config_map(self) -> Facts:
        facts = self.create("ConfigMap", name="stuck", namespace="lab", labels={"app": "old"}, finalizers=[FINALIZER])
        self.kubectl("delete configmap stuck --namespace lab --wait=false")
        return facts

    def namespace(self, name: str) -> Facts:
        """With the two objects that its controllers put in it."""
        facts = self.create("Namespace", name=name)
        query = f"get configmaps,serviceaccounts --namespace {name} -o json"
        wait_until(lambda: len(json.loads(self.kubectl(query))["items"]) == 2)
        return facts | self.facts(json.loads(self.kubectl(query))["items"])

    def shop(self) -> Facts:
        return self.namespace("shop") | self.config_map("settings", "shop", {})
