"""Service accounts, and each project's IAM policy."""

import base64
import hashlib
import json
import re

from .call import Call, handles
from .config import Json
from .errors import ApiError
from .paging import page
from .world import World, project_number

MEMBER = re.compile(r"allUsers|allAuthenticatedUsers|(deleted:)?(user|group|domain|serviceAccount|principal(Set)?):.+")


def bad(message: str) -> ApiError:
    return ApiError(400, "INVALID_ARGUMENT", message)


@handles("iam:serviceAccounts.create")
def create_account(call: Call) -> Json:
    short = call.body.get("accountId", "")
    if not re.fullmatch(r"[a-z][-a-z0-9]{4,28}[a-z0-9]", short):
        raise bad(f'The account ID "{short}" must be 6 to 30 lower-case letters, digits or dashes.')
    # A project DOMAIN:NAME has its accounts at NAME.DOMAIN.
    home = ".".join(reversed(call.project.split(":")))
    if (email := f"{short}@{home}.iam.gserviceaccount.com") in call.world.accounts:
        raise ApiError(409, "ALREADY_EXISTS", f"Service account {short} already exists within project {call.project}.")
    unique = f"10{call.world.new_id()}"
    account: Json = {"name": f"projects/{call.project}/serviceAccounts/{email}", "projectId": call.project}
    account |= {"email": email, "uniqueId": unique, "oauth2ClientId": unique, "etag": "MDEwMjE5MjA="}
    call.world.accounts[email] = call.body.get("serviceAccount", {}) | account
    return call.world.accounts[email]


def account_of(call: Call) -> Json:
    for account in call.world.accounts.values():
        named = call.labels["serviceAccountsId"] in (account["email"], account["uniqueId"])
        if named and call.project in ("-", account["projectId"]):
            return account
    if call.project == "-":  # Without a project, IAM will not say whether the account exists.
        message = f"Permission 'iam.{call.action}' denied on resource (or it may not exist)."
        raise ApiError(403, "PERMISSION_DENIED", message)
    raise ApiError(404, "NOT_FOUND", "Unknown service account")


handles("iam:serviceAccounts.get")(account_of)


@handles("iam:serviceAccounts.list")
def list_accounts(call: Call) -> Json:
    return page(call, "accounts", {k: v for k, v in call.world.accounts.items() if v["projectId"] == call.project})


@handles("iam:serviceAccounts.delete")
def delete_account(call: Call) -> Json:
    """Its bindings stay behind, as `deleted:` members."""
    account = call.world.accounts.pop(account_of(call)["email"])
    member = f"serviceAccount:{account['email']}"
    for policy in call.world.policies.values():
        for binding in policy["bindings"]:
            if member in binding["members"]:
                binding["members"][binding["members"].index(member)] = f"deleted:{member}?uid={account['uniqueId']}"
                policy["etag"] = new_etag(call.world)
    return {}


def new_etag(world: World) -> str:
    # The prefix makes the two base64 alphabets differ, as they do for real etags.
    return base64.b64encode(b"\x07\x0f\xff" + next(world.serials).to_bytes(5)).decode()


def policy_of(world: World, project: str) -> Json:
    if project not in world.policies:
        world.policies[project] = {"bindings": [], "auditConfigs": [], "etag": new_etag(world)}
    return world.policies[project]


def conditional(bindings: list[Json]) -> bool:
    return any(binding.get("condition") for binding in bindings)


def condition_key(binding: Json) -> str:
    return json.dumps(binding["condition"], sort_keys=True) if binding.get("condition") else ""


def normalised(bindings: list[Json]) -> list[Json]:
    """One sorted binding for each role and condition, and none without members."""
    merged: dict[tuple[str, str], Json] = {}
    for binding in bindings:
        key = (binding["role"], condition_key(binding))
        members = {*merged.get(key, {}).get("members", []), *(binding.get("members") or [])}
        merged[key] = {name: value for name, value in binding.items() if value} | {"members": sorted(members)}
    return [binding for _, binding in sorted(merged.items()) if binding["members"]]


def shown(policy: Json, version: int) -> Json:
    """Below version 3, conditions are hidden behind altered role names."""
    bindings = []
    for binding in policy["bindings"]:
        if version < 3 and "condition" in binding:
            digest = hashlib.sha256(condition_key(binding).encode()).hexdigest()[:20]
            binding = {"role": f"{binding['role']}_withcond_{digest}", "members": binding["members"]}
        bindings.append(binding)
    result = policy | {"bindings": bindings, "version": 3 if conditional(bindings) else 1}
    return {key: value for key, value in result.items() if value}


def rival_edit(world: World, project: str, member: str) -> None:
    """Someone else's write, between a client's read and its own."""
    policy = policy_of(world, project)
    policy["bindings"] = normalised([*policy["bindings"], {"role": "roles/viewer", "members": [member]}])
    policy["etag"] = new_etag(world)


@handles("cloudresourcemanager:projects.get")
def get_project(call: Call) -> Json:
    return {"name": f"projects/{project_number(call.project)}", "projectId": call.project, "state": "ACTIVE"}


@handles("cloudresourcemanager:projects.getIamPolicy")
def get_policy(call: Call) -> Json:
    version = call.body.get("options", {}).get("requestedPolicyVersion", 0)
    if version not in (0, 1, 3):
        raise bad(f"Invalid policy version {version}.")
    return shown(policy_of(call.world, call.project), version)


def check_binding(world: World, binding: Json) -> None:
    if not binding.get("role") or "_withcond_" in binding["role"]:
        raise bad(f"Role {binding.get('role')} is not supported for this resource.")
    for member in binding.get("members") or []:
        if not MEMBER.fullmatch(member):
            raise bad(f"The member {member} is of an unknown type.")
        kind, _, email = member.partition(":")
        user_made = email.endswith(".iam.gserviceaccount.com") and not email.startswith("service-")
        if kind == "serviceAccount" and user_made and email not in world.accounts:
            raise bad(f"Service account {email} does not exist.")


@handles("cloudresourcemanager:projects.setIamPolicy")
def set_policy(call: Call) -> Json:
    policy, wanted = policy_of(call.world, call.project), call.body.get("policy")
    if wanted is None:
        raise bad("Request contains no policy.")
    etag, bindings = wanted.get("etag"), wanted.get("bindings") or []
    if etag and etag.replace("-", "+").replace("_", "/").rstrip("=") != policy["etag"].rstrip("="):
        message = "There were concurrent policy changes. Please retry the whole read-modify-write with backoff."
        raise ApiError(409, "ABORTED", message)
    # Without an etag the write is blind, and may wipe out conditions.
    if wanted.get("version") != 3 and (conditional(bindings) or (etag and conditional(policy["bindings"]))):
        raise bad("Specified policy version (1) must be at least 3 based on the policy's contents.")
    for binding in bindings:
        check_binding(call.world, binding)
    mask = (call.body.get("updateMask") or "bindings").replace(" ", "").split(",")
    if "bindings" in mask:
        policy["bindings"] = normalised(bindings)
    if "auditConfigs" in mask:
        policy["auditConfigs"] = wanted.get("auditConfigs", [])
    policy["etag"] = new_etag(call.world)
    return shown(policy, 3)


@handles("oauth2:oauth2.tokeninfo")
def token_info(call: Call) -> Json:
    """A token that spells an account's email stands for that account. It has no email scope, so only an id shows."""
    account = call.world.accounts.get(call.query.get("access_token", ""))
    client = account["oauth2ClientId"] if account else "1234.apps.googleusercontent.com"
    return {"issued_to": client, "audience": client, "scope": "https://www.googleapis.com/auth/cloud-platform"}
