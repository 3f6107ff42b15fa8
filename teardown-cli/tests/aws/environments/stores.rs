//! Managed stores: their protections, snapshots and keys.

use super::DELETE_DATA;
use crate::account::Account;

#[test]
fn protection_holds_each_store_and_a_clusters_members_until_the_remedy_is_allowed() {
    let account = Account::with(
        "table(env, 'orders', DeletionProtectionEnabled=True)\n\
         log_group(env, 'audit', deletionProtectionEnabled=True)\n\
         db_instance(env, 'lone', DeletionProtection=True)\n\
         db_cluster(env, 'aurora', DeletionProtection=True)",
    );
    account
        .destroy_tagged(&DELETE_DATA)
        .exits(3)
        .says("aws.disable-protection");
    assert_eq!(account.mutations(), [""; 0]);
    account
        .destroy_tagged(&["--data", "delete", "--allow", "aws.disable-protection"])
        .exits(0);
    account.assert_at_baseline();
    account.assert_no_refusals();
}

#[test]
fn with_snapshots_each_store_is_copied_first_and_a_later_run_spares_their_key() {
    let account = Account::with(
        "data = key(env, 'data')\n\
         table(env, 'orders', SSESpecification={'Enabled': True, 'SSEType': 'KMS', 'KMSMasterKeyId': data})\n\
         db_instance(env, 'lone')\n\
         db_cluster(env, 'aurora')\n\
         replication_group(env, 'redis')\n\
         serverless_cache(env, 'elastic')\n\
         secret(env, 'password')",
    );
    account
        .destroy_tagged(&["--data", "snapshot"])
        .exits(3)
        .says("its kind has no snapshot");
    account.assert_no_refusals();
    let copies = [
        "dynamodb:backup",
        "elasticache:serverless-snapshot",
        "elasticache:snapshot",
        "kms:alias",
        "kms:key",
        "rds:cluster-snapshot",
        "rds:snapshot",
    ];
    assert_eq!(
        account.kinds_left(),
        [&copies[..], &["secretsmanager:secret"]].concat()
    );
    account
        .destroy_tagged(&DELETE_DATA)
        .exits(3)
        .says("teardown-orders-");
    assert_eq!(account.kinds_left(), copies);
}

#[test]
fn kept_data_keeps_its_key_by_whatever_name_it_has_it() {
    let account = Account::with(
        "key(env, 'by-alias'); bucket(kept, 'ledger', key='alias/by-alias')\n\
         queue(kept, 'jobs', Attributes={'KmsMasterKeyId': key(env, 'by-id').split('/')[-1]})\n\
         db_instance(other, 'theirs', StorageEncrypted=True, KmsKeyId=key(env, 'by-arn'))\n\
         key(env, 'unused')",
    );
    account.destroy_tagged(&DELETE_DATA).exits(3);
    let mut aliases = account.left();
    aliases.retain(|it| it.starts_with("kms:"));
    assert_eq!(
        aliases,
        [
            "kms:alias alias/by-alias",
            "kms:alias alias/by-arn",
            "kms:alias alias/by-id",
            "kms:key",
            "kms:key",
            "kms:key"
        ]
    );
}

#[test]
fn keys_and_secrets_keep_their_recovery_window_and_no_value_is_read_or_shown() {
    let account = Account::with(
        "key(env, 'data'); secret(env, 'password', SecretString='hunter2'); parameter(env, 'plain', Value='hunter2')\n\
         function(env, 'api', role(env, 'api'), Environment={'Variables': {'TOKEN': 'hunter2'}})",
    );
    let run = account
        .destroy_tagged(&["--data", "delete", "--log-level", "debug"])
        .exits(0);
    assert!(!format!("{run}{}", run.report).contains("hunter2"));
    account.assert_at_baseline();
    account.build("aws.secretsmanager.restore_secret(SecretId='password')\naws.kms.cancel_key_deletion(KeyId=aws.kms.list_keys()['Keys'][0]['KeyId'])");
    assert_eq!(
        account.left(),
        ["kms:key", "secretsmanager:secret password"]
    );
}

#[test]
fn a_secret_with_a_replica_outside_the_target_is_held() {
    let account =
        Account::with("secret(env, 'password', AddReplicaRegions=[{'Region': 'eu-west-1'}])");
    account
        .destroy_tagged(&DELETE_DATA)
        .exits(3)
        .says("--aws-region eu-west-1");
    assert_eq!(account.mutations(), [""; 0]);
    account
        .destroy_tagged(&["--data", "delete", "--aws-region", "eu-west-1"])
        .exits(0);
    account.assert_at_baseline();
}

#[test]
fn a_stopped_cluster_and_our_own_snapshots_go() {
    let account = Account::with(
        "import time\n\
         db_cluster(env, 'aurora'); db_instance(env, 'lone')\n\
         db_snapshot(env, 'before', 'lone'); db_cluster_snapshot(env, 'earlier', 'aurora'); time.sleep(1.5)\n\
         aws.rds.stop_db_cluster(DBClusterIdentifier='aurora')",
    );
    account.destroy_tagged(&DELETE_DATA).exits(0);
    account.assert_at_baseline();
}

#[test]
fn data_keep_is_clean_and_a_strangers_replica_holds_its_source() {
    let account = Account::with(
        "db_instance(env, 'main'); db_replica(nobody, 'theirs', 'main'); topic(env, 'news')",
    );
    account.destroy_tagged(&["--data", "keep"]).exits(0);
    account.destroy_tagged(&DELETE_DATA).exits(3).says("theirs");
    assert_eq!(account.left(), ["rds:db main", "rds:db theirs"]);
}

#[test]
fn a_stopped_cluster_is_started_for_its_snapshot() {
    let account = Account::with(
        "db_cluster(env, 'aurora', instances=0); aws.rds.stop_db_cluster(DBClusterIdentifier='aurora')",
    );
    account.destroy_tagged(&["--data", "snapshot"]).exits(0);
    assert_eq!(account.kinds_left(), ["rds:cluster-snapshot"]);
}

#[test]
fn a_key_is_held_while_it_has_a_replica_outside_the_target() {
    let account = Account::with(
        "aws.kms.replicate_key(KeyId=key(env, 'data', MultiRegion=True), ReplicaRegion='us-west-2')",
    );
    account
        .destroy_tagged(&DELETE_DATA)
        .exits(3)
        .says("it is also in us-west-2");
    assert_eq!(account.mutations(), [""; 0]);
}
