//! Networks, roles and zones that others use too.

use crate::account::{Account, ID, Inventory, id_of, text};

/// Asserts that the way from a private subnet to the internet is exactly as it was.
#[track_caller]
fn assert_network_works(before: &Inventory, after: &Inventory, subnet: &str) {
    let name = text(&before[&format!("ec2:subnet {subnet}")]["tags"]["Name"]);
    let zone = name.strip_prefix(&format!("{ID}-private-")).unwrap();
    for (kind, name) in [
        ("ec2:vpc", "vpc".into()),
        ("ec2:dhcp-options", "dhcp".into()),
        ("ec2:subnet", format!("private-{zone}")),
        ("ec2:route-table", format!("private-{zone}")),
        ("ec2:natgateway", format!("nat-{zone}")),
        ("ec2:elastic-ip", format!("eip-{zone}")),
        ("ec2:subnet", format!("public-{zone}")),
        ("ec2:internet-gateway", "igw".into()),
    ] {
        let name = format!("{kind} {}", id_of(before, kind, &name));
        assert_eq!(after.get(&name), before.get(&name));
    }
    assert!(after.contains_key(&format!(
        "ec2:route-table {}",
        id_of(before, "ec2:route-table", "public")
    )));
}

#[test]
fn a_guest_cluster_in_our_vpc_keeps_working_whatever_the_flags() {
    let account = Account::with_cluster();
    let without_guest = account.inventory();
    let guest = account.scenario(&["guest-cluster"]);
    let before = account.inventory();
    account
        .destroy(&["--remove-blockers"])
        .exits(3)
        .says(text(&guest["guest_id"]));
    let after = account.inventory();
    for (name, item) in before
        .iter()
        .filter(|(name, _)| !without_guest.contains_key(*name))
    {
        assert_eq!(after.get(name), Some(item));
    }
    assert_network_works(&before, &after, text(&guest["subnet"]));
    assert_eq!(
        after
            .values()
            .filter(|item| item["kind"] == "ec2:instance")
            .count(),
        1
    );
    account.assert_no_refusals();
}

#[test]
fn a_subnet_that_another_cluster_marks_as_shared_keeps_working() {
    let account = Account::with_cluster();
    let guest = account.scenario(&["subnet-shared-with-guest"]);
    let before = account.inventory();
    let run = account
        .destroy(&["--remove-blockers"])
        .exits(3)
        .says(text(&guest["guest_id"]));
    assert_eq!(run.resource(text(&guest["subnet"]))["verdict"], "foreign");
    assert_network_works(&before, &account.inventory(), text(&guest["subnet"]));
    account.assert_no_refusals();
}

#[test]
fn in_a_borrowed_network_only_our_mark_and_our_records_go() {
    let mut account = Account::empty("us-east-1");
    account.scenario(&["byo-network", "--step", "before"]);
    account.baseline = account.inventory();
    let made = account.scenario(&["byo-network", "--step", "install"]);
    let run = account.destroy(&[]).exits(0).says("Removed our mark from");
    assert_eq!(run.resource(text(&made["role"]))["outcome"], "released");
    account.assert_at_baseline();
    account.assert_no_refusals();
}

#[test]
fn a_zone_in_another_account_is_cleaned_through_its_role() {
    let mut account = Account::empty("eu-west-1");
    let step = |account: &Account, step| {
        account.scenario(&[
            "byo-network",
            "--zone-account",
            "111122223333",
            "--step",
            step,
        ])
    };
    let role = step(&account, "before")["hosted_zone_role"].clone();
    let other_account = |account: &Account| account.inventory_with(&["--role-arn", text(&role)]);
    let other_before = other_account(&account);
    account.baseline = account.inventory();
    step(&account, "install");
    assert_ne!(other_account(&account), other_before);

    account.on_cluster(&["destroy", "cluster"]).run().exits(0);
    account.assert_at_baseline();
    assert_eq!(other_account(&account), other_before);
    account.assert_no_refusals();
}
