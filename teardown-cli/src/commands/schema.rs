//! `schema`, from the very types that read and write each format.

use schemars::generate::SchemaSettings;
use teardown_core::{Preview, Report, SweepReport};

use super::status::Status;
use crate::{args::Document, config::Config, console, saved_plan::SavedPlan, stream::Line};

pub(super) fn run(document: Document) -> u8 {
    let read = SchemaSettings::draft2020_12()
        .for_deserialize()
        .into_generator();
    let written = SchemaSettings::draft2020_12()
        .for_serialize()
        .into_generator();
    let schema = match document {
        Document::Config => read.into_root_schema_for::<Config>(),
        Document::Plan => written.into_root_schema_for::<Preview>(),
        Document::SavedPlan => written.into_root_schema_for::<SavedPlan>(),
        Document::Events => written.into_root_schema_for::<Line<'_>>(),
        Document::Report => written.into_root_schema_for::<Report>(),
        Document::SweepReport => written.into_root_schema_for::<SweepReport>(),
        Document::Status => written.into_root_schema_for::<Status>(),
    };
    console::print(format_args!(
        "{}\n",
        serde_json::to_string_pretty(&schema).unwrap_or_default()
    ));
    0
}
