//! `schema`, from the very types that read and write each format.

use schemars::generate::SchemaSettings;
use teardown_core::{Preview, Report, SweepReport};

use super::status::Status;
use crate::{
    args::Document, config, console, saved_plan::SavedPlan, saved_sweep::SavedSweep, stream::Line,
    targets::Platforms,
};

pub(super) fn run(document: Document, platforms: &Platforms) -> u8 {
    let written = SchemaSettings::draft2020_12()
        .for_serialize()
        .into_generator();
    let schema = match document {
        Document::Config => config::schema(platforms),
        Document::Plan => written.into_root_schema_for::<Preview>().into(),
        Document::SavedPlan => written.into_root_schema_for::<SavedPlan>().into(),
        Document::Events => written.into_root_schema_for::<Line<'_>>().into(),
        Document::Report => written.into_root_schema_for::<Report>().into(),
        Document::SweepReport => written.into_root_schema_for::<SweepReport>().into(),
        Document::SavedSweep => written.into_root_schema_for::<SavedSweep>().into(),
        Document::Status => written.into_root_schema_for::<Status>().into(),
    };
    console::print(format_args!(
        "{}\n",
        serde_json::to_string_pretty(&schema).unwrap_or_default()
    ));
    0
}
