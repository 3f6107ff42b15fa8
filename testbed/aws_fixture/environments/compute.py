"""Functions, containers, and what drives and watches them."""

import io
import json
import zipfile
from typing import Any

from ..client import Json
from .base import Env, Network


def function(env: Env, name: str, role: str, net: Network | None = None, **extra: Any) -> str:
    with zipfile.ZipFile(code := io.BytesIO(), "w") as archive:
        archive.writestr("main.py", "def handle(event, context): pass\n")
    params: Json = {"Role": role, "Runtime": "python3.12", "Handler": "main.handle"}
    params |= {"Code": {"ZipFile": code.getvalue()}, **env.mapped("Tags")}
    if net:
        params["VpcConfig"] = {"SubnetIds": net.private, "SecurityGroupIds": [net.group]}
    return str(getattr(env.aws, "lambda").create_function(FunctionName=name, **params | extra)["FunctionArn"])


def event_source_mapping(env: Env, function: str, source: str, **extra: Any) -> str:
    params = {"FunctionName": function, "EventSourceArn": source, **env.mapped("Tags"), **extra}
    made = getattr(env.aws, "lambda").create_event_source_mapping(**params)
    return env.arn("lambda", f"event-source-mapping:{made['UUID']}")


def ecs_tags(env: Env) -> Json:
    return env.listed("tags", "key", "value")


def ecs_cluster(env: Env, name: str, **extra: Any) -> str:
    return str(env.aws.ecs.create_cluster(clusterName=name, **ecs_tags(env) | extra)["cluster"]["clusterArn"])


def task_definition(env: Env, name: str, container: Json | None = None, **extra: Any) -> str:
    params: Json = {"networkMode": "awsvpc", "requiresCompatibilities": ["FARGATE"], "cpu": "256", "memory": "512"}
    params["containerDefinitions"] = [{"name": "app", "image": "app:v1", **(container or {})}]
    made = env.aws.ecs.register_task_definition(family=name, **params | ecs_tags(env) | extra)
    return str(made["taskDefinition"]["taskDefinitionArn"])


def placement(env: Env, cluster: str, definition: str, net: Network) -> Json:
    where = {"awsvpcConfiguration": {"subnets": net.private, "securityGroups": [net.group]}}
    params = {"cluster": cluster, "taskDefinition": definition, "launchType": "FARGATE"}
    return params | {"networkConfiguration": where} | ecs_tags(env)


def ecs_service(env: Env, name: str, cluster: str, definition: str, net: Network, **extra: Any) -> str:
    params = placement(env, cluster, definition, net) | {"desiredCount": 1} | extra
    return str(env.aws.ecs.create_service(serviceName=name, **params)["service"]["serviceArn"])


def ecs_task(env: Env, cluster: str, definition: str, net: Network, **extra: Any) -> str:
    return str(env.aws.ecs.run_task(**placement(env, cluster, definition, net) | extra)["tasks"][0]["taskArn"])


def alarm(env: Env, name: str, **extra: Any) -> str:
    params: Json = {"Namespace": "app", "MetricName": "errors", "Statistic": "Sum", "Period": 60, "Threshold": 1}
    params |= {"EvaluationPeriods": 1, "ComparisonOperator": "GreaterThanThreshold"}
    env.aws.cloudwatch.put_metric_alarm(AlarmName=name, **params | env.listed() | extra)
    return env.arn("cloudwatch", f"alarm:{name}")


def composite_alarm(env: Env, name: str, *children: str, **extra: Any) -> str:
    condition = " OR ".join(f'ALARM("{child}")' for child in children) or "FALSE"
    env.aws.cloudwatch.put_composite_alarm(AlarmName=name, AlarmRule=condition, **env.listed() | extra)
    return env.arn("cloudwatch", f"alarm:{name}")


def rule(env: Env, name: str, *targets: str, **extra: Any) -> str:
    params = {"EventPattern": json.dumps({"source": ["app"]}), **env.listed(), **extra}
    arn: str = env.aws.events.put_rule(Name=name, **params)["RuleArn"]
    if targets:
        listed = [{"Id": f"target-{i}", "Arn": target} for i, target in enumerate(targets)]
        env.aws.events.put_targets(Rule=name, Targets=listed, EventBusName=extra.get("EventBusName", "default"))
    return arn


def event_bus(env: Env, name: str, **extra: Any) -> str:
    return str(env.aws.events.create_event_bus(Name=name, **env.listed() | extra)["EventBusArn"])


def state_machine(env: Env, name: str, role: str, **extra: Any) -> str:
    definition = json.dumps({"StartAt": "Done", "States": {"Done": {"Type": "Succeed"}}})
    params = {"definition": definition, "roleArn": role, **env.listed("tags", "key", "value"), **extra}
    return str(env.aws.stepfunctions.create_state_machine(name=name, **params)["stateMachineArn"])


def stack(env: Env, name: str, template: Json | str, **extra: Any) -> str:
    """`template` is a template, its text, or only its Resources."""
    if not isinstance(template, str):
        template = json.dumps(template if "Resources" in template else {"Resources": template})
    client = env.aws.cloudformation
    params = {"TemplateBody": template, "Capabilities": ["CAPABILITY_NAMED_IAM"], **env.listed(), **extra}
    arn: str = client.create_stack(StackName=name, **params)["StackId"]
    client.get_waiter("stack_create_complete").wait(StackName=arn, WaiterConfig={"Delay": 0.1, "MaxAttempts": 300})
    return arn


def nested(env: Env, bucket: str, name: str, template: Json) -> Json:
    """Uploads a template to an existing bucket, and gives the member that nests it."""
    body = json.dumps(template if "Resources" in template else {"Resources": template})
    env.aws.s3.put_object(Bucket=bucket, Key=name, Body=body.encode())
    url = f"{env.aws.endpoint.rstrip('/')}/{bucket}/{name}"
    return {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url}}
