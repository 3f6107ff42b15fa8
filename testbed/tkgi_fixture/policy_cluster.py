"""A cluster's network, by the Policy API.

NCP's objects follow what `nsx_policy_cleanup.py` (in yasensim/nsxt-ocp4) reads. TKGI's repeat manager_cluster.py.
"""

from strict_nsx.call import Json
from strict_nsx.kinds import PROFILES

from .builders import PEM, Nsx, Tags
from .cluster import NAMESPACES, UNTRANSLATED, Cluster
from .foundation import BLOCKS, DEFAULT_POLICY_PROFILE, FLOATING, TIER0


class PolicyNetwork:
    def __init__(self, nsx: Nsx, cluster: Cluster) -> None:
        self.nsx, self.cluster = nsx, cluster
        self.floating = self.read(FLOATING)
        self.addresses: list[str] = []

    def build(self) -> Json:
        nsx, it, pool = self.nsx, self.cluster, self.floating["id"]
        shared = TIER0, FLOATING, f"{BLOCKS}/nodes-policy", f"{BLOCKS}/pods-policy"
        it.mark_shared(nsx, [self.read(path) for path in shared])
        router = self.router(f"{it.name}-cluster-router", it.pks({"pks/t0_router": TIER0.rpartition("/")[2]}))
        self.shared = router if it.shared_tier1 else None
        self.top = self.shared or TIER0
        (_, cidr), api = self.pool(it.name, "nodes", it.pks()), self.address()
        marks = {
            "pks/nat": "true",
            "pks/node_ip_block": "nodes-policy",
            "pks/floating_ip": api,
            "pks/lb_fip_pool": pool,
        }
        segment = nsx.put(f"/infra/segments/{it.name}", it.pks(marks), connectivity_path=router)
        self.snat("USER", f"{it.name}-nat-rule", cidr, self.address(), it.pks({"pks/snat_fip_pool": pool}))
        for number, target in enumerate(UNTRANSLATED):
            path = f"{self.top}/nat/DEFAULT/nat-rules/{it.name}-no-snat-{number}"
            nsx.put(path, it.ncp(), action="NO_SNAT", destination_network=target)
        nsx.put(f"{self.top}/static-routes/{it.name}", it.ncp(), network=cidr, next_hops=[{"admin_distance": 1}])
        it.plug_nodes(nsx, segment)
        profiles = {kind: self.make(kind, it.name, it.ncp()) for kind in PROFILES}
        self.firewall([self.namespace(name, profiles) for name in NAMESPACES])
        self.balancer(api)
        self.make("certificates", it.name, it.pks(), pem_encoded=PEM)
        return {"tier0": TIER0, "pool": FLOATING, "switch": segment["key"]}

    def read(self, path: str) -> Json:
        return dict(self.nsx.call("GET", path), key=path)

    def make(self, collection: str, name: str, marks: Tags | None, **fields: object) -> str:
        return str(self.nsx.put(f"/infra/{collection}/{name}", marks, **fields)["path"])

    def address(self) -> str:
        self.addresses.append(self.nsx.allocate(self.floating))
        return self.addresses[-1]

    def router(self, name: str, marks: Tags) -> str:
        path = self.make("tier-1s", name, marks, tier0_path=TIER0)
        self.nsx.put(f"{path}/locale-services/default")
        return path

    def pool(self, name: str, block: str, marks: Tags) -> tuple[Json, str]:
        pool = self.nsx.put(f"/infra/ip-pools/{name}", marks)
        subnet = self.nsx.put(f"{pool['path']}/ip-subnets/{name}", ip_block_path=f"{BLOCKS}/{block}-policy", size=256)
        return pool, self.nsx.realized(subnet)

    def snat(self, section: str, name: str, source: str, address: str, marks: Tags) -> None:
        path = f"{self.top}/nat/{section}/nat-rules/{name}"
        self.nsx.put(path, marks, action="SNAT", source_network=source, translated_network=address)

    def namespace(self, namespace: str, profiles: dict[str, str]) -> str:
        nsx, it = self.nsx, self.cluster
        name, marks = f"{it.name}-{namespace}", it.ncp({"ncp/project": namespace})
        (pool, cidr), address = self.pool(name, "pods", marks), self.address()
        external = {"ncp/extpoolid": self.floating["id"]}
        router = self.shared or self.router(name, it.ncp(external | {"ncp/snat_ip": address}))
        config = {"address_pool_paths": [pool["path"]]}
        # One namespace has each kind of segment.
        if namespace == "pks-system":
            segment = nsx.put(f"{router}/segments/{name}", marks, advanced_config=config)
        else:
            segment = nsx.put(f"/infra/segments/{name}", marks, connectivity_path=router, advanced_config=config)
            nsx.put(
                f"{segment['path']}/segment-security-profile-binding-maps/default",
                spoofguard_profile_path=profiles["spoofguard-profiles"],
                segment_security_profile_path=profiles["segment-security-profiles"],
            )
        self.snat("DEFAULT", name, cidr, address, it.ncp(external | {"ncp/snat": "true"}))
        nsx.allocate(pool)
        nsx.port(segment, f"{name}-pod", marks, vif="CHILD")
        return str(segment["path"])

    def firewall(self, segments: list[str]) -> None:
        name, marks = self.cluster.name, self.cluster.ncp()
        self.make("domains", name, marks)
        service = self.make("services", f"{name}-dns", marks)
        for domain in name, "default":
            groups = f"domains/{domain}/groups"
            inner = self.make(groups, f"{name}-pods", marks, expression=members(segments))
            outer = self.make(groups, f"{name}-all", marks, expression=members([inner]))
            policy = self.make(f"domains/{domain}/security-policies", name, marks, scope=[outer])
            ends = {
                "source_groups": [inner],
                "destination_groups": ["ANY"],
                "services": [service, "/infra/services/HTTPS"],
            }
            self.nsx.put(f"{policy}/rules/kube-dns", None, action="ALLOW", **ends)

    def balancer(self, api: str) -> None:
        it, make = self.cluster, self.make
        name, pks, ncp = f"lb-{it.name}", it.pks(), it.ncp()
        router = self.shared or self.router(f"{name}-cluster-router", pks)
        if not self.shared:
            make("segments", name, pks, connectivity_path=router)
        service = make("lb-services", name, pks, connectivity_path=router)
        group = {"group_path": make("domains/default/groups", f"{name}-nsgroup", pks)}
        monitors = [make("lb-monitor-profiles", name, pks)]
        pool = make("lb-pools", f"{name}-lb-pool", pks, active_monitor_paths=monitors, member_group=group)
        own = {"ip_address": api, "pool_path": pool, "application_profile_path": DEFAULT_POLICY_PROFILE}
        make("lb-virtual-servers", f"{name}-virtual-server", pks, ports=["8443"], lb_service_path=service, **own)

        ingress = {
            "ip_address": self.address(),
            "lb_service_path": service,
            "pool_path": make("lb-pools", f"{name}-web", ncp),
            "lb_persistence_profile_path": make("lb-persistence-profiles", name, ncp),
            "application_profile_path": make("lb-app-profiles", name, ncp, resource_type="LBHttpProfile"),
        }
        marks = it.ncp({"ncp/ip_pool_id": self.floating["id"]})
        tls = {"default_certificate_path": make("certificates", f"{it.name}-ingress", ncp, pem_encoded=PEM)}
        make("lb-virtual-servers", f"{name}-http", marks, ports=["80"], **ingress)
        make("lb-virtual-servers", f"{name}-https", marks, ports=["443"], client_ssl_profile_binding=tls, **ingress)


def members(paths: list[str]) -> list[Json]:
    return [{"resource_type": "PathExpression", "paths": paths}]
