"""What predates any cluster."""

from .builders import NETWORK, Azure

DNS_GROUP, BASE_DOMAIN = "dns-rg", "example.test"
NETWORK_GROUP, SHARED_NETWORK = "net-rg", "corp-vnet"
STATE_GROUP, STATE_ACCOUNT = "state-rg", "kopsstate"


def prepare(az: Azure) -> None:
    az.group(DNS_GROUP)
    zone = az.zone(DNS_GROUP, BASE_DOMAIN)
    az.record(zone, "www", "A", "192.0.2.10")
    az.record(zone, "@", "TXT", "v=spf1 -all")
    az.record(zone, "api.legacy", "CNAME", "legacy.example.net")
    az.record(zone, "wiki.demo", "A", "192.0.2.11")

    tags = {"team": "network"}
    az.group(NETWORK_GROUP, tags)
    rules = az.put(NETWORK_GROUP, f"{NETWORK}/networkSecurityGroups", "corp-nsg", tags)
    routes = az.put(NETWORK_GROUP, f"{NETWORK}/routeTables", "corp-routes", tags)
    network = az.network(NETWORK_GROUP, SHARED_NETWORK, tags, ())
    endpoints = [{"service": "Microsoft.Storage"}]
    for name in ("control-plane", "compute"):
        az.subnet(network, name, networkSecurityGroup=rules, routeTable=routes, serviceEndpoints=endpoints)
    az.nic(NETWORK_GROUP, "corp-appliance-nic", az.subnet(network, "office"), tags)

    az.group(STATE_GROUP)
    az.storage_account(STATE_GROUP, STATE_ACCOUNT)
