"""A cluster's network, by the Manager API.

TKGI's objects, names and tags follow public copies of its Go packages `networkmanager`, `netprovisioner` and `nsx`
(pks-nsx-t-release, 2018). NCP's follow what `nsx_cleanup.py` of vmware-archive/nsx-integration-for-openshift reads.
"""

from ipaddress import ip_network

from strict_nsx.call import Json

from .builders import ZONE, Nsx, Tags, reference
from .cluster import NAMESPACES, UNTRANSLATED, Cluster
from .foundation import DEFAULT_PROFILE


class ManagerNetwork:
    def __init__(self, nsx: Nsx, cluster: Cluster) -> None:
        self.nsx, self.cluster = nsx, cluster
        self.tier0, self.floating = nsx.find("logical-routers", "t0"), nsx.find("pools/ip-pools", "floating")
        self.blocks = {name: nsx.find("pools/ip-blocks", name) for name in ("nodes", "pods")}
        self.addresses: list[str] = []

    def build(self) -> Json:
        nsx, it, pool = self.nsx, self.cluster, self.floating["id"]
        it.mark_shared(nsx, [self.tier0, self.floating, *self.blocks.values()])
        router = self.router(it.name, "-cluster-router", it.pks(), {"pks/t0_router": self.tier0["id"]})
        self.shared = router if it.shared_tier1 else None
        self.nat = f"{(self.shared or self.tier0)['key']}/nat/rules"
        cidr, api = self.subnet(f"{it.name}-subnet-block", "nodes", it.pks())["cidr"], self.address()
        marks = {"pks/nat": "true", "pks/node_ip_block": self.blocks["nodes"]["id"]}
        switch = self.switch(it.name, it.pks(marks | {"pks/floating_ip": api, "pks/lb_fip_pool": pool}))
        self.connect(switch, router, cidr, it.pks())
        self.snat(f"{it.name}-nat-rule", cidr, self.address(), it.pks({"pks/nat": "true", "pks/snat_fip_pool": pool}))
        for target in UNTRANSLATED:
            nsx.create(self.nat, it.name, it.ncp(), action="NO_SNAT", match_destination_network=target)
        it.plug_nodes(nsx, switch)
        profile = nsx.create("switching-profiles", f"{it.name}-spoofguard", it.ncp(), white_list_providers=[])
        self.firewall([self.namespace(name, profile) for name in NAMESPACES])
        self.balancer(api)
        nsx.certificate(it.name, it.pks())
        return {"tier0": self.tier0["key"], "pool": self.floating["key"], "switch": switch["key"]}

    def address(self) -> str:
        self.addresses.append(self.nsx.allocate(self.floating))
        return self.addresses[-1]

    def subnet(self, name: str, block: str, marks: Tags | None = None) -> Json:
        return self.nsx.create("pools/ip-subnets", name, marks, block_id=self.blocks[block]["id"], size=256)

    def snat(self, name: str, source: str, address: str, marks: Tags) -> None:
        self.nsx.create(self.nat, name, marks, action="SNAT", match_source_network=source, translated_network=address)

    def switch(self, name: str, marks: Tags, **fields: object) -> Json:
        return self.nsx.create("logical-switches", name, marks, transport_zone_id=ZONE, admin_state="UP", **fields)

    def router_port(self, name: str, kind: str, router: Json, marks: Tags, **fields: object) -> Json:
        fields |= {"resource_type": f"LogicalRouter{kind}", "logical_router_id": router["id"]}
        return self.nsx.create("logical-router-ports", name, marks, **fields)

    def router(self, name: str, suffix: str, marks: Tags, more: dict[str, str]) -> Json:
        own = marks + [{"scope": scope, "tag": tag} for scope, tag in more.items()]
        router = self.nsx.create("logical-routers", name + suffix, own, router_type="TIER1")
        section = {"section_type": "LAYER3", "stateful": True, "autoplumbed": True, "applied_tos": [reference(router)]}
        self.nsx.create("firewall/sections", "Default LR Layer3 Section", None, **section)
        top = reference(self.router_port(f"{name}-t0-to-t1-port", "LinkPortOnTIER0", self.tier0, marks))
        self.router_port(f"{name}-t1-to-t0-port", "LinkPortOnTIER1", router, marks, linked_logical_router_port_id=top)
        return router

    def connect(self, switch: Json, router: Json, cidr: str, marks: Tags) -> None:
        name = switch["display_name"]
        port = reference(self.nsx.port(switch, f"{name}-switch-to-t1-port", marks))
        subnets = [{"ip_addresses": [str(ip_network(cidr)[1])], "prefix_length": 24}]
        name = f"{name}-t1-to-switch-port"
        self.router_port(name, "DownLinkPort", router, marks, linked_logical_switch_port_id=port, subnets=subnets)

    def namespace(self, namespace: str, profile: Json) -> Json:
        nsx, it = self.nsx, self.cluster
        name, marks = f"{it.name}-{namespace}", it.ncp({"ncp/project": namespace})
        subnet, address = self.subnet(name, "pods"), self.address()
        cidr, external = subnet["cidr"], {"ncp/extpoolid": self.floating["id"]}
        ranges = [{"start": str(ip_network(cidr)[2]), "end": str(ip_network(cidr)[-2])}]
        pool_marks = it.ncp({"ncp/subnet": cidr, "ncp/subnet_id": subnet["id"]})
        pool = nsx.create("pools/ip-pools", name, pool_marks, subnets=[{"cidr": cidr, "allocation_ranges": ranges}])
        profiles = [{"key": profile["resource_type"], "value": profile["id"]}]
        switch = self.switch(name, marks, ip_pool_id=pool["id"], switching_profile_ids=profiles)
        self.connect(
            switch, self.shared or self.router(name, "", marks, external | {"ncp/snat_ip": address}), cidr, marks
        )
        self.snat(name, cidr, address, it.ncp(external | {"ncp/snat": "true"}))
        nsx.allocate(pool)
        return nsx.port(switch, f"{name}-pod", marks, vif="CHILD")

    def firewall(self, pods: list[Json]) -> None:
        nsx, name, marks = self.nsx, self.cluster.name, self.cluster.ncp()

        def member(target: Json) -> Json:
            fields = {"resource_type": "NSGroupSimpleExpression", "op": "EQUALS", "target_property": "id"}
            return fields | {"target_type": target["resource_type"], "value": target["id"]}

        sources = nsx.create("ip-sets", f"{name}-sources", marks, ip_addresses=["172.23.0.0/24"])
        inner = nsx.create("ns-groups", f"{name}-pods", marks, members=[member(pod) for pod in pods])
        outer = nsx.create("ns-groups", f"{name}-all", marks, members=[member(inner), member(sources)])
        fields = {"section_type": "LAYER3", "stateful": True, "applied_tos": [reference(outer)]}
        section = nsx.create("firewall/sections", name, marks, **fields)
        for rule in "kube-dns", "validator":
            ends = {"sources": [reference(sources)], "destinations": [reference(inner)]}
            nsx.create(f"{section['key']}/rules", rule, None, action="ALLOW", **ends)

    def balancer(self, api: str) -> None:
        nsx, it = self.nsx, self.cluster
        name, pks, ncp = f"lb-{it.name}", it.pks(), it.ncp()

        def make(kind: str, suffix: str, marks: Tags, **fields: object) -> str:
            return str(nsx.create(f"loadbalancer/{kind}", name + suffix, marks, **fields)["id"])

        router = self.shared or self.router(name, "-cluster-router", pks, {})
        if not self.shared:
            self.connect(self.switch(name, pks), router, "169.254.169.0/24", pks)
        criterion = {"resource_type": "NSGroupTagExpression", "target_type": "LogicalPort", "scope": "pks/k8smastervm"}
        masters = nsx.create("ns-groups", f"{name}-nsgroup", pks, membership_criteria=[criterion | {"tag": it.uuid}])
        monitors, group = [make("monitors", "", pks)], {"grouping_object": reference(masters)}
        pool = make("pools", "-lb-pool", pks, active_monitor_ids=monitors, member_group=group)
        default = nsx.find("loadbalancer/application-profiles", DEFAULT_PROFILE)["id"]
        own = {"ip_address": api, "port": "8443", "pool_id": pool, "application_profile_id": default}
        servers = [make("virtual-servers", "-virtual-server", pks, **own)]

        forward = {"type": "LbSelectPoolAction", "pool_id": make("pools", "-web", ncp)}
        ingress: Json = {
            "ip_address": self.address(),
            "rule_ids": [make("rules", "-web", ncp, phase="HTTP_FORWARDING", actions=[forward])],
            "persistence_profile_id": make("persistence-profiles", "-persistence", ncp),
            "application_profile_id": make("application-profiles", "-http", ncp, resource_type="LbHttpProfile"),
        }
        marks = it.ncp({"ext_pool_id": self.floating["id"]})
        tls = {"default_certificate_id": nsx.certificate(f"{it.name}-ingress", ncp)["id"]}
        servers.append(make("virtual-servers", "-http", marks, port="80", **ingress))
        servers.append(make("virtual-servers", "-https", marks, port="443", client_ssl_profile_binding=tls, **ingress))
        make("services", "", pks, attachment=reference(router), virtual_server_ids=servers)
