"""What the server and the fixture agree on."""

USER = "teardown@vsphere.local"
PASSWORD = "strict<&>\"'vsphere-secret"
BACKSTAGE = "strict-backstage"
DATASTORE = "LocalDS_0"


def volume_disk(volume: str) -> str:
    """The datastore path of a container volume's disk."""
    return f"[{DATASTORE}] fcd/{volume.replace('-', '')}.vmdk"
