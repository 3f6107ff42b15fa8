"""The permissions in OpenShift's documented custom roles, without those that only create or use something.

From "Required permissions for installer-provisioned infrastructure" in openshift/openshift-docs:
`installer` is 4.22's, and `terraform` is modules/minimum-required-permissions-ipi-gcp.adoc at 03bc027d.
"""

TERRAFORM = {
    "compute.addresses": "get list delete deleteInternal",
    "compute.disks": "get list delete setLabels",
    "compute.firewalls": "get list delete",
    "compute.forwardingRules": "get list delete setLabels",
    "compute.globalOperations": "get",
    "compute.healthChecks": "get list delete",
    "compute.httpHealthChecks": "get list delete",
    "compute.images": "list",
    "compute.instanceGroups": "get list delete update",
    "compute.instances": "get list delete setLabels stop",
    "compute.networks": "get list delete updatePolicy",
    "compute.regionBackendServices": "get list delete update",
    "compute.regionOperations": "get",
    "compute.routers": "get list delete update",
    "compute.routes": "list",
    "compute.subnetworks": "get list delete",
    "compute.targetPools": "get list delete",
    "compute.zoneOperations": "get",
    "dns.changes": "get create",
    "dns.managedZones": "get list delete",
    "dns.resourceRecordSets": "list delete",
    "iam.serviceAccounts": "get list delete",
    "resourcemanager.projects": "get getIamPolicy setIamPolicy",
    "storage.buckets": "get list delete getIamPolicy",
    "storage.objects": "get list delete",
}
INSTALLER = TERRAFORM | {
    "compute.addresses": "get list delete deleteInternal setLabels",
    "compute.backendServices": "get list delete update",
    "compute.globalAddresses": "get list delete",
    "compute.globalForwardingRules": "get list delete setLabels",
    "compute.regionHealthChecks": "get list delete",
    "compute.targetTcpProxies": "get list delete",
}
# The lists "for deleting" alone, which can read no single Compute resource, operation or bucket.
DELETING = {
    resource: " ".join(
        verb for verb in verbs.split() if verb != "get" or not resource.startswith(("compute.", "storage."))
    )
    for resource, verbs in INSTALLER.items()
}
# In a shared VPC's host: those "for deleting firewalls", and what roles/compute.networkUser may read.
HOST = {"compute.firewalls": "get list delete", "compute.networks": "get list updatePolicy"}
ROLES = {"installer": INSTALLER, "terraform": TERRAFORM, "deleting": DELETING}


def permissions(role: dict[str, str]) -> list[str]:
    return [f"{resource}.{verb}" for resource, verbs in role.items() for verb in verbs.split()]
