//! The second emulator's word on applications, and on Cloud Control.

use super::{BUILDERS, BY_TAG};
use crate::{ministack::Ministack, support::Run};

/// Beyond what it lacks for clusters.
const LACKING: [&str; 4] = [
    "describe_serverless_cache_snapshots",
    "describe_transit_gateway_vpc_attachments",
    "describe_transit_gateways",
    "list_fargate_profiles",
];

fn destroy(cloud: &Ministack, flags: &[&str]) -> Run {
    cloud
        .teardown(&["destroy", "--yes", "--deadline", "3m"])
        .args(BY_TAG)
        .args(flags)
        .run()
}

#[test]
fn an_application_goes_and_its_twin_is_unchanged() {
    let cloud = Ministack::start();
    let inventory = || cloud.inventory_with(&[&LACKING[..], &["--services"]].concat());
    let build = |env| cloud.script(&["aws_scenario.py", "application", "--plain", "--env", env]);
    build("pr-1234");
    let before = inventory();
    build("pr-123");
    destroy(&cloud, &["--data", "delete"]).exits(0);
    cloud.assert_only_its_own_leaks_are_new(inventory(), &before);
}

/// ministack's Cloud Control has a store of its own, which its tag index does not read. So each resource is made in
/// its service and in that store, and only the store shows the delete.
#[test]
fn cloud_control_deletes_several_types_and_never_one_whose_fresh_tags_differ() {
    let cloud = Ministack::start();
    let python = |code: &str| cloud.boto(&format!("{BUILDERS}{code}"));
    python(
        "def twin(kind, **state): aws.cloudcontrol.create_resource(TypeName=f'AWS::{kind}', DesiredState=json.dumps(state))\n\
         for name, fresh in {'orders': env, 'retagged': other, 'pinned': kept}.items():\n\
         \x20   twin('Events::EventBus', Name=name, Arn=event_bus(env, name), Tags=tag_list(fresh.tags))\n\
         twin('Events::EventBus', Name='untagged', Arn=event_bus(env, 'untagged'), Tags=[])\n\
         arn = aws.scheduler.create_schedule_group(Name='nightly', Tags=tag_list(env.tags))['ScheduleGroupArn']\n\
         twin('Scheduler::ScheduleGroup', Name='nightly', Arn=arn, Tags=tag_list(env.tags))\n\
         aws.glue.create_job(Name='etl', Role='etl', Command={'Name': 'glueetl'})\n\
         aws.glue.tag_resource(ResourceArn=env.arn('glue', 'job/etl'), TagsToAdd=env.tags)\n\
         twin('Glue::Job', Name='etl', Tags=env.tags)\n\
         arn = aws.backup.create_backup_vault(BackupVaultName='vault', BackupVaultTags=env.tags)['BackupVaultArn']\n\
         twin('Backup::BackupVault', Id='vault', BackupVaultArn=arn, BackupVaultTags=env.tags)",
    );
    let left = || {
        python(
            "kinds = 'Events::EventBus', 'Scheduler::ScheduleGroup', 'Glue::Job', 'Backup::BackupVault'\n\
             listed = (aws.cloudcontrol.list_resources(TypeName=f'AWS::{it}')['ResourceDescriptions'] for it in kinds)\n\
             print(*sorted(it['Identifier'] for some in listed for it in some))",
        )
    };
    destroy(&cloud, &["--data", "delete"]).exits(3);
    assert_eq!(left(), "etl nightly orders pinned retagged untagged vault");
    destroy(&cloud, &["--allow", "aws.cloud-control"]).exits(3);
    assert_eq!(left(), "pinned retagged untagged vault");
    destroy(
        &cloud,
        &["--allow", "aws.cloud-control", "--data", "delete"],
    )
    .exits(0);
    assert_eq!(left(), "pinned retagged untagged");
}
