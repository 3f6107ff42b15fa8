"""The Cloud Storage JSON API: buckets, and the metadata of object versions."""

import re

from .call import Call, handles, merge
from .clock import timestamp
from .config import Json
from .errors import ApiError, invalid, unimplemented
from .paging import page
from .world import Bucket, project_number

BASE = "https://www.googleapis.com/storage/v1/b/"


def bucket_of(call: Call) -> Bucket:
    if call.labels["bucket"] not in call.world.buckets:
        raise ApiError(404, "notFound", "The specified bucket does not exist.")
    return call.world.buckets[call.labels["bucket"]]


def check_conditions(call: Call, item: Json) -> None:
    for member in ("generation", "metageneration"):
        actual, prefix = item.get(member, "0"), f"if{member.title()}"
        if call.query.get(f"{prefix}Match", actual) != actual or call.query.get(f"{prefix}NotMatch") == actual:
            raise ApiError(412, "conditionNotMet", "At least one of the pre-conditions you specified did not hold.")


@handles("storage:buckets.insert")
def create_bucket(call: Call) -> Json:
    name = call.body["name"]
    if not re.fullmatch(r"[a-z0-9][-_.a-z0-9]{1,61}[a-z0-9]", name):
        raise invalid(f"Invalid bucket name: '{name}'")
    if name in call.world.buckets:
        raise ApiError(409, "conflict", "The requested bucket name is not available.")
    item = merge({"storageClass": "STANDARD"}, call.body) | {"location": call.body.get("location", "US").upper()}
    item |= {"kind": "storage#bucket", "id": name, "selfLink": BASE + name, "metageneration": "1"}
    item |= {"projectNumber": project_number(call.project), "timeCreated": timestamp()}
    call.world.buckets[name] = Bucket(call.project, item)
    return item


@handles("storage:buckets.get")
def get_bucket(call: Call) -> Json:
    check_conditions(call, item := bucket_of(call).resource)
    return item


@handles("storage:buckets.patch")
def patch_bucket(call: Call) -> Json:
    bucket = bucket_of(call)
    check_conditions(call, old := bucket.resource)
    bucket.resource = merge(old, call.body) | {
        "name": old["name"],
        "metageneration": str(int(old["metageneration"]) + 1),
    }
    return bucket.resource


@handles("storage:buckets.list")
def list_buckets(call: Call) -> Json:
    items = {
        name: bucket.resource
        for name, bucket in call.world.buckets.items()
        if bucket.project == call.project and name.startswith(call.query.get("prefix", ""))
    }
    return {"kind": "storage#buckets", **page(call, "items", items)}


@handles("storage:buckets.delete")
def delete_bucket(call: Call) -> None:
    bucket = bucket_of(call)
    check_conditions(call, bucket.resource)
    if bucket.versions:
        raise ApiError(409, "conflict", "The bucket you tried to delete is not empty.")
    del call.world.buckets[call.labels["bucket"]]


def version(bucket: Bucket, name: str, generation: str | None = None) -> Json | None:
    """That generation, or else the live one."""
    for item in bucket.versions:
        if item["name"] == name and (item["generation"] == generation if generation else "timeDeleted" not in item):
            return item
    return None


def retire(bucket: Bucket, item: Json) -> None:
    if bucket.resource.get("versioning", {}).get("enabled"):
        item["timeDeleted"] = timestamp()
    else:
        bucket.versions.remove(item)


@handles("storage:objects.insert")
def upload(call: Call) -> Json:
    if not call.route.upload or call.query.get("uploadType") != "media":
        raise unimplemented("uploads other than uploadType=media")
    bucket, name = bucket_of(call), call.query.get("name")
    if not name:
        raise ApiError(400, "required", "Required parameter: name")
    check_conditions(call, (live := version(bucket, name)) or {})
    if live:
        retire(bucket, live)
    generation, home = str(17 * 10**14 + next(call.world.serials)), call.labels["bucket"]
    item = {"kind": "storage#object", "id": f"{home}/{name}/{generation}", "bucket": home, "name": name}
    item |= {"generation": generation, "metageneration": "1", "timeCreated": timestamp()}
    item["size"] = str(len(call.request.get_data()))
    bucket.versions.append(item)
    return item


def object_of(call: Call) -> Json:
    if not (item := version(bucket_of(call), call.labels["object"], call.query.get("generation"))):
        raise ApiError(404, "notFound", f"No such object: {call.labels['bucket']}/{call.labels['object']}")
    check_conditions(call, item)
    return item


handles("storage:objects.get")(object_of)


@handles("storage:objects.list")
def list_objects(call: Call) -> Json:
    if "filter" in call.query:
        raise unimplemented("filters on objects")
    items = {
        f"{item['name']}\0{item['generation']}": item
        for item in bucket_of(call).versions
        if item["name"].startswith(call.query.get("prefix", ""))
        and (call.flag("versions") or "timeDeleted" not in item)
    }
    return {"kind": "storage#objects", **page(call, "items", items)}


@handles("storage:objects.delete")
def delete_object(call: Call) -> None:
    bucket, item = bucket_of(call), object_of(call)
    if "generation" in call.query:
        bucket.versions.remove(item)
    else:
        retire(bucket, item)
