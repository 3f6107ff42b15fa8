"""Builders of DNS zones and records."""

from strict_azure.ids import parse

from .client import Clients, Json, Tags

# By type of record: its field in a public zone, in a private one, and the field of one value.
RECORDS = {
    "A": ("ARecords", "aRecords", "ipv4Address"),
    "AAAA": ("AAAARecords", "aaaaRecords", "ipv6Address"),
    "CNAME": ("CNAMERecord", "cnameRecord", "cname"),
    "NS": ("NSRecords", "", "nsdname"),
    "TXT": ("TXTRecords", "txtRecords", "value"),
}


class Zones(Clients):
    def zone(self, group: str, name: str, tags: Tags = None) -> str:
        return str(self.dns.zones.create_or_update(group, name, {"location": "global", "tags": tags or {}}).id)

    def private_zone(self, group: str, name: str, tags: Tags = None) -> str:
        body = {"location": "global", "tags": tags or {}}
        return str(self.private_dns.private_zones.begin_create_or_update(group, name, body, polling=False).result().id)

    def zone_link(self, zone: str, name: str, network: str, tags: Tags = None) -> str:
        properties = {"virtualNetwork": {"id": network}, "registrationEnabled": False}
        body, at = {"location": "global", "tags": tags or {}, "properties": properties}, parse(zone)
        begin = self.private_dns.virtual_network_links.begin_create_or_update
        return str(begin(at.group, at.name, name, body, polling=False).result().id)

    def record(self, zone: str, name: str, type: str, *values: str, metadata: Tags = None) -> str:
        """In a public or a private zone. A resource's id as the value makes an alias."""
        at, (public_field, private_field, field) = parse(zone), RECORDS[type]
        private = at.kind.endswith("privatednszones")
        properties: Json = {"ttl" if private else "TTL": 300, **({"metadata": metadata} if metadata else {})}
        if values[0].startswith("/subscriptions/"):
            properties["targetResource"] = {"id": values[0]}
        else:
            entries = [{field: [value] if type == "TXT" else value} for value in values]
            properties[private_field if private else public_field] = entries[0] if type == "CNAME" else entries
        client = self.private_dns if private else self.dns
        where = {"relative_record_set_name": name, "record_type": type}
        return str(
            client.record_sets.create_or_update(at.group, at.name, parameters={"properties": properties}, **where).id
        )
