"""IAM set-ups."""

from argparse import Namespace
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from ..account import policy, trust
from ..client import Json, count
from ..cluster import Cluster, prerequisites
from ..inventory import CROWD_PATH
from .registry import scenario

DOCUMENT = policy(Action="ec2:Describe*", Resource="*")


def certificate_and_ssh_key() -> tuple[str, str]:
    key, now = rsa.generate_private_key(65537, 2048), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=fixture")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    ssh = key.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode(), ssh.decode()


def owned_policy(cluster: Cluster, name: str, versions: int = 1) -> str:
    iam, spec = cluster.aws.iam, {"PolicyName": f"{cluster.id}-{name}", "Path": "/cluster/", "Tags": cluster.tags(name)}
    arn: str = iam.create_policy(PolicyDocument=DOCUMENT, **spec)["Policy"]["Arn"]
    for version in range(2, versions + 1):
        iam.create_policy_version(PolicyArn=arn, PolicyDocument=DOCUMENT, SetAsDefault=version == 2)
    return arn


@scenario(group={"default": "customer-admins", "help": "someone's group, made if missing"})
def user_with_everything(cluster: Cluster, args: Namespace) -> Json:
    """An owned user with all nine blockers; owned policies attached to, and bounding, it and an owned role."""
    iam, foreign = cluster.aws.iam, prerequisites(cluster.aws)[1]
    user, role = f"{cluster.id}-everything", f"{cluster.id}-everything-role"
    versioned, boundary = owned_policy(cluster, "versioned", versions=3), owned_policy(cluster, "boundary")
    common = {"Path": "/cluster/", "PermissionsBoundary": boundary, "Tags": cluster.tags("everything")}
    iam.create_role(RoleName=role, AssumeRolePolicyDocument=trust(), **common)
    iam.attach_role_policy(RoleName=role, PolicyArn=versioned)
    iam.create_user(UserName=user, **common)
    certificate, ssh_key = certificate_and_ssh_key()
    iam.create_login_profile(UserName=user, Password="Dummy-password-1")
    iam.create_access_key(UserName=user)
    iam.upload_signing_certificate(UserName=user, CertificateBody=certificate)
    iam.upload_ssh_public_key(UserName=user, SSHPublicKeyBody=ssh_key)
    iam.create_service_specific_credential(UserName=user, ServiceName="codecommit.amazonaws.com")
    device = iam.create_virtual_mfa_device(VirtualMFADeviceName=user)["VirtualMFADevice"]["SerialNumber"]
    iam.enable_mfa_device(
        UserName=user, SerialNumber=device, AuthenticationCode1="123456", AuthenticationCode2="654321"
    )
    iam.put_user_policy(UserName=user, PolicyName="inline", PolicyDocument=DOCUMENT)
    for arn in (foreign, versioned):
        iam.attach_user_policy(UserName=user, PolicyArn=arn)
    with suppress(iam.exceptions.EntityAlreadyExistsException):
        iam.create_group(GroupName=args.group)
    iam.add_user_to_group(GroupName=args.group, UserName=user)
    owned = {"user": user, "role": role, "policy": versioned, "boundary": boundary, "mfa_device": device}
    return {**owned, "foreign_group": args.group, "foreign_policy": foreign}


@scenario()
def caller_is_owned(cluster: Cluster, _: Namespace) -> Json:
    """An owned user whose keys can run the teardown."""
    iam, user = cluster.aws.iam, f"{cluster.id}-caller"
    arn = iam.create_user(UserName=user, Tags=cluster.tags("caller"))["User"]["Arn"]
    iam.put_user_policy(UserName=user, PolicyName="admin", PolicyDocument=policy(Action="*", Resource="*"))
    key = iam.create_access_key(UserName=user)["AccessKey"]
    return {"user": user, "arn": arn, "access_key_id": key["AccessKeyId"], "secret_access_key": key["SecretAccessKey"]}


@scenario(roles={"type": count, "default": 1000}, users={"type": count, "default": 1000})
def many_identities(cluster: Cluster, args: Namespace) -> Json:
    """Roles and users that belong to no cluster."""
    return cluster.aws.seed("identities", roles=args.roles, users=args.users, path=CROWD_PATH)
