//! A labelled environment with every managed kind.

use std::sync::LazyLock;

use serde_json::Value;

use crate::bed::{Bed, short};

pub(crate) const SHOP: &str = "env=shop";
pub(crate) const DELETE: [&str; 2] = ["--data", "delete"];

/// `shop`, beside `shop-eu` in the same network.
pub(crate) fn application() -> Bed {
    static TEMPLATE: LazyLock<Bed> = LazyLock::new(|| {
        let mut bed = Bed::original();
        bed.make("application", "shop-eu", "shop-eu");
        bed.baseline = bed.inventory();
        bed.make("application", "shop", "shop");
        bed
    });
    TEMPLATE.fork()
}

pub(crate) fn left(bed: &Bed, part: &str) -> Vec<String> {
    let all = bed.leftovers().into_iter().filter(|it| it.contains(part));
    all.map(|it| short(&it).to_owned()).collect()
}

pub(crate) fn post(bed: &Bed, path: &str, body: &Value) {
    bed.server.request("POST", path, &body.to_string());
}
