"""IAM: lists that page, permissions boundaries of users, and service-specific credentials."""

import secrets
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from moto.core.utils import utcnow
from moto.iam.models import AWSManagedPolicy, User
from werkzeug.wrappers import Response

from .call import JSON_SERVICES, AwsError, Call, Json, checks, handles, own
from .refusals import conflict, refuse_if


def boundary(user: Any) -> Json | None:
    arn = getattr(user, "permissions_boundary_arn", None)
    return {"PermissionsBoundaryType": "Policy", "PermissionsBoundaryArn": arn} if arn else None


User.permissions_boundary = property(boundary)  # type: ignore[attr-defined]


def page(call: Call, rows: dict[str, Any]) -> tuple[list[Any], Json]:
    """MaxItems is 100 unless given, and at most 1000. The marker is the last name, so it survives deletions."""
    if not 1 <= (limit := call.params.get("MaxItems", 100)) <= 1000:
        raise AwsError("ValidationError", f"Value '{limit}' at 'maxItems' must be between 1 and 1000")
    names = sorted(name for name in rows if name > call.params.get("Marker", ""))
    more = len(names) > limit
    return [rows[name] for name in names[:limit]], {"IsTruncated": more, "Marker": names[limit - 1] if more else None}


def summary(kind: str, entity: Any) -> Json:
    """ListUsers, ListRoles and ListInstanceProfiles give neither tags nor the permissions boundary."""
    row = {f"{kind}Name": entity.name, f"{kind}Id": entity.id, "Path": entity.path, "Arn": entity.arn}
    row["CreateDate"] = entity.create_date
    if kind == "Role":
        row |= {"AssumeRolePolicyDocument": quote(entity.assume_role_policy_document or "")}
        row |= {"Description": entity.description, "MaxSessionDuration": entity.max_session_duration}
    if kind == "InstanceProfile":
        row["Roles"] = [summary("Role", role) for role in entity.roles]
    return row


@handles("iam:ListUsers", "iam:ListRoles", "iam:ListInstanceProfiles")
def list_entities(call: Call) -> Json:
    iam, kind, prefix = call.backend("iam"), call.action[4:-1], call.params.get("PathPrefix", "/")
    entities = {"User": iam.users, "Role": iam.roles, "InstanceProfile": iam.instance_profiles}[kind].values()
    shown, more = page(call, {entity.name: entity for entity in entities if entity.path.startswith(prefix)})
    return {f"{kind}s": [summary(kind, entity) for entity in shown], **more}


def detail(kind: str, entity: Any) -> Any:
    if kind.endswith("Policy"):
        versions = [
            {"Document": quote(v.document), "VersionId": v.version_id, "IsDefaultVersion": v.is_default}
            for v in entity.versions
        ]
        fields = ("default_version_id", "attachment_count", "is_attachable", "update_date")
        return {**summary("Policy", entity), **{f: getattr(entity, f) for f in fields}, "PolicyVersionList": versions}
    row = summary(kind, entity)
    row[f"{kind}PolicyList"] = [{"PolicyName": n, "PolicyDocument": quote(d)} for n, d in entity.policies.items()]
    attached = entity.managed_policies.values()
    row["AttachedManagedPolicies"] = [{"PolicyName": policy.name, "PolicyArn": policy.arn} for policy in attached]
    if kind != "Group":
        row |= {"Tags": entity.tags or [], "PermissionsBoundary": boundary(entity)}
    if kind == "User":
        row["GroupList"] = entity.group_list
    if kind == "Role":
        row["InstanceProfileList"] = [summary("InstanceProfile", profile) for profile in entity.instance_profile_list]
    return row


@handles("iam:GetAccountAuthorizationDetails")
def authorization_details(call: Call) -> Json:
    """GetAccountAuthorizationDetails: MaxItems counts entities of all kinds together. Policies come without tags."""
    iam = call.backend("iam")
    policies = iam.managed_policies.values()
    sources: dict[str, Iterable[Any]] = {
        "User": iam.users.values(),
        "Group": iam.groups.values(),
        "Role": iam.roles.values(),
        "LocalManagedPolicy": (policy for policy in policies if not isinstance(policy, AWSManagedPolicy)),
        "AWSManagedPolicy": (p for p in policies if isinstance(p, AWSManagedPolicy) and p.attachment_count),
    }
    wanted = call.params.get("Filter") or list(sources)
    refuse_if(set(wanted) - set(sources), "ValidationError", f"'filter' takes only {list(sources)}")
    rows = {f"{i}/{e.name}": (kind, e) for i, kind in enumerate(sources) if kind in wanted for e in sources[kind]}
    shown, more = page(call, rows)
    result: Json = {"UserDetailList": [], "GroupDetailList": [], "RoleDetailList": [], "Policies": [], **more}
    for kind, entity in shown:
        result["Policies" if kind.endswith("Policy") else f"{kind}DetailList"].append(detail(kind, entity))
    return result


@handles("iam:CreateUser")
def create_user(call: Call) -> Json:
    iam, arn = call.backend("iam"), call.params.get("PermissionsBoundary")
    if arn:
        iam.get_policy(arn)
    call.forward()
    user = iam.get_user(call["UserName"])
    user.permissions_boundary_arn = arn
    return {"User": user}


@handles("iam:PutUserPermissionsBoundary", "iam:DeleteUserPermissionsBoundary")
def set_boundary(call: Call) -> Json:
    iam = call.backend("iam")
    user = iam.get_user(call["UserName"])
    if call.action.startswith("Put"):
        user.permissions_boundary_arn = iam.get_policy(call["PermissionsBoundary"]).arn
    else:
        refuse_if(not boundary(user), "NoSuchEntity", f"The user {user.name} has no permissions boundary.", 404)
        user.permissions_boundary_arn = None
    return {}


def service_credentials(call: Call) -> dict[str, Json]:
    return own(call.backend("iam").get_user(call["UserName"]), "service_credentials")


@handles("iam:CreateServiceSpecificCredential")
def create_service_credential(call: Call) -> Json:
    name, user = f"ACCA{secrets.token_hex(9).upper()}", call["UserName"]
    credential = service_credentials(call)[name] = {
        "ServiceSpecificCredentialId": name,
        "ServiceName": call["ServiceName"],
        "ServiceUserName": f"{user}-at-{call.account}",
        "UserName": user,
        "Status": "Active",
        "CreateDate": utcnow(),
    }
    return {"ServiceSpecificCredential": {**credential, "ServicePassword": secrets.token_urlsafe()}}


@handles("iam:ListServiceSpecificCredentials")
def list_service_credentials(call: Call) -> Json:
    service = call.params.get("ServiceName")
    rows = [row for row in service_credentials(call).values() if service in (None, row["ServiceName"])]
    return {"ServiceSpecificCredentials": rows, "IsTruncated": False}


@handles("iam:DeleteServiceSpecificCredential")
def delete_service_credential(call: Call) -> Json:
    name = call["ServiceSpecificCredentialId"]
    refuse_if(not service_credentials(call).pop(name, None), "NoSuchEntity", f"No such credential {name}.", 404)
    return {}


@handles("iam:DeleteAccessKey")
def delete_access_key(call: Call) -> Response:
    """Remembered, so that a caller who deletes its own key is locked out."""
    reply = call.forward()
    own(call.backend("iam"), "deleted_keys")[call["AccessKeyId"]] = True
    return reply


def authenticate(call: Call) -> None:
    if call.key in own(call.backend("iam"), "deleted_keys"):
        if call.service == "ec2":
            # As logged in https://github.com/hashicorp/terraform-provider-aws/issues/9597.
            raise AwsError("AuthFailure", "AWS was not able to validate the provided access credentials", 401)
        code = "InvalidAccessKeyId" if call.service == "s3" else "InvalidClientTokenId"
        code = "UnrecognizedClientException" if call.service in JSON_SERVICES else code
        raise AwsError(code, "The security token included in the request is invalid.", 403)


@checks("iam:DeleteVirtualMFADevice")
def device_in_use(call: Call) -> None:
    """DeleteVirtualMFADevice: "You must deactivate a user's virtual MFA device before you can delete it"."""
    device = call.backend("iam").virtual_mfa_devices.get(call["SerialNumber"])
    conflict(device and device.enable_date, "deactivate the MFA device")


@checks("iam:DeleteOpenIDConnectProvider")
def absent_provider(call: Call) -> None:
    """DeleteOpenIDConnectProvider lists NoSuchEntity among its errors."""
    call.backend("iam").get_open_id_connect_provider(call["OpenIDConnectProviderArn"])
