//! Applications, stacks and EKS clusters.

mod application;
mod cloud_control;
mod eks;
mod on_ministack;
mod selection;
mod stacks;
mod stores;
mod strangers;
mod upgrades;

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::{
    account::{Account, Inventory, warm_server},
    support::{Run, Server, Teardown},
};

const BY_TAG: [&str; 4] = ["--aws-region", "us-east-1", "--tag", "env=pr-123"];
const DELETE_DATA: [&str; 2] = ["--data", "delete"];

/// What each snippet of Python begins with: the builders, and an environment of ours, of a neighbour and of nobody.
const BUILDERS: &str = "import json\n\
    from aws_fixture.client import tag_list\n\
    from aws_fixture.environments import eks\n\
    from aws_fixture.environments.base import *\n\
    from aws_fixture.environments.compute import *\n\
    from aws_fixture.environments.databases import *\n\
    from aws_fixture.environments.stores import *\n\
    env, other, nobody, kept = Env(aws, 'pr-123'), Env(aws, 'pr-1234'), Env(aws, None), Env(aws, 'pr-123')\n\
    kept.tags['teardown-keep'] = 'true'\n\
    def member(kind, **more): return {'Type': f'AWS::{kind}', **more}\n";

/// An account that tests get copies of.
struct Template {
    server: Server,
    baseline: Inventory,
}

impl Template {
    fn build(before: impl FnOnce(&Account), after: impl FnOnce(&Account)) -> Self {
        let mut account = Account::on(warm_server(), "us-east-1");
        account.has_services = true;
        before(&account);
        let baseline = account.inventory();
        after(&account);
        Self {
            server: account.server,
            baseline,
        }
    }

    fn copy(&self) -> Account {
        let mut account = Account::on(self.server.fork(), "us-east-1");
        account.has_services = true;
        account.baseline = self.baseline.clone();
        account
    }
}

impl Account {
    /// An account with nothing in it but what `code` builds.
    fn with(code: &str) -> Self {
        static EMPTY: LazyLock<Template> = LazyLock::new(|| Template::build(|_| {}, |_| {}));
        let account = EMPTY.copy();
        account.build(code);
        account
    }

    /// The application `pr-123`. Its twin `pr-1234` is in the baseline.
    fn with_application() -> Self {
        static BOTH: LazyLock<Template> = LazyLock::new(|| {
            let application = |env| {
                move |account: &Account| drop(account.scenario(&["application", "--env", env]))
            };
            Template::build(application("pr-1234"), application("pr-123"))
        });
        BOTH.copy()
    }

    fn build(&self, code: &str) -> String {
        self.boto(&format!("{BUILDERS}{code}"))
    }

    fn on_target(&self, command: &str, target: &[&str], flags: &[&str]) -> Teardown {
        let yes = (command == "destroy").then_some("--yes");
        self.teardown(&[command, "--deadline", "4m"])
            .args(yes)
            .args(target)
            .args(flags)
    }

    fn destroy_tagged(&self, flags: &[&str]) -> Run {
        self.on_target("destroy", &BY_TAG, flags).run()
    }

    fn plan_tagged(&self, flags: &[&str]) -> Run {
        self.on_target("plan", &BY_TAG, flags).run()
    }

    fn destroy_named(&self, flag: &str, name: &str, flags: &[&str]) -> Run {
        self.on_target("destroy", &["--aws-region", "us-east-1", flag, name], flags)
            .run()
    }

    /// The leftovers as `kind id`, without the parts of roles and buckets. A key, whose id is random, is just `kms:key`.
    #[track_caller]
    fn left(&self) -> Vec<String> {
        let is_part = |name: &String| {
            ["iam:role-", "s3:object-"]
                .iter()
                .any(|it| name.starts_with(it))
        };
        let plain = |name: String| {
            if name.starts_with("kms:key") {
                "kms:key".into()
            } else {
                name
            }
        };
        self.leftovers()
            .into_keys()
            .filter(|it| !is_part(it))
            .map(plain)
            .collect()
    }

    fn deny(&self, actions: &[&str]) {
        let denial = |action| json!({ "action": action, "error": "AccessDenied", "status": 403 });
        self.server
            .faults(&Value::from_iter(actions.iter().map(denial)));
    }
}
