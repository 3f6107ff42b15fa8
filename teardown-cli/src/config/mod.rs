//! Reads `teardown.toml` into a recipe.

mod file;
mod table;
mod typos;

use std::{collections::BTreeMap, path::Path};

use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::Value;
use teardown_core::input;
use toml::de::{DeTable, Deserializer};

use file::Config;

use crate::{
    choices::Choices,
    failure::Failure,
    recipe::{Recipe, STEPS, Stage},
    targets::{Platforms, TargetFlags},
};

const SIZE_LIMIT: u64 = 1 << 20;
const KUBERNETES: &str = "kubernetes";
const CLOUD: &str = "cloud";
const DEFAULT_STAGES: [&str; 4] = [KUBERNETES, STEPS, CLOUD, "credentials"];

/// The target that one table names.
struct Section {
    name: &'static str,
    stage: String,
    target: TargetFlags,
}

pub(crate) fn read(path: &Path, platforms: &Platforms) -> Result<Recipe, Failure> {
    let text = input::read_text(path, SIZE_LIMIT)?
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let dir = std::path::absolute(path)?
        .parent()
        .map(Path::to_owned)
        .unwrap_or_default();
    parse(&text, &dir, platforms)
        .map_err(|cause| Failure::usage(format!("{}: {cause}", path.display())))
}

fn parse(text: &str, dir: &Path, platforms: &Platforms) -> Result<Recipe, String> {
    let with_tables = platforms.iter().filter(|it| table::has_keys(*it));
    let names: Vec<&str> = with_tables.map(|it| it.name()).collect();
    let describe = |error| typos::describe(&error, text, &names);
    let mut top = DeTable::parse(text).map_err(describe)?;
    let mut sections = Vec::new();
    for platform in platforms.iter() {
        if let Some(table) = top.get_mut().remove(platform.name()) {
            let section = table::read(platform, &table, dir);
            sections.push(section.map_err(|(span, cause)| typos::at(Some(span), text, cause))?);
        }
    }
    let config = Config::deserialize(Deserializer::from(top)).map_err(describe)?;
    if let Some(cluster) = &config.cluster {
        let mut flags = vec![format!("--dir={}", dir.join(&cluster.dir).display())];
        flags.extend(cluster.aws_role.iter().map(|it| format!("--aws-role={it}")));
        sections.insert(
            0,
            Section {
                name: "cluster",
                stage: cluster.stage.as_deref().unwrap_or(CLOUD).into(),
                target: TargetFlags::new(flags, cluster.account.as_deref()),
            },
        );
    }
    // Keep this order stable, because the record of a verified stage depends on the order of the last stage's
    // providers.
    sections.sort_by_key(|section| section.name != KUBERNETES);
    if sections.is_empty() && config.step.is_empty() && config.plugin.is_empty() {
        let tables: String = names.iter().map(|name| format!("[{name}], ")).collect();
        return Err(format!(
            "has no target: add {tables}[cluster], [[step]] or [[plugin]]"
        ));
    }
    config.into_recipe(sections, dir)
}

fn own_schema() -> Value {
    let generator = SchemaSettings::draft2020_12()
        .for_deserialize()
        .into_generator();
    generator.into_root_schema_for::<Config>().into()
}

pub(crate) fn schema(platforms: &Platforms) -> Value {
    let mut schema = own_schema();
    for platform in platforms.iter().filter(|it| table::has_keys(*it)) {
        schema["properties"][platform.name()] = table::schema(platform);
    }
    schema
}

/// Refuses a platform whose table or keys would hide others.
pub(crate) fn check_names(platforms: &Platforms) -> Result<(), Failure> {
    let mut keys = own_schema()["properties"].take();
    for platform in platforms.iter() {
        let name = platform.name();
        if !std::mem::replace(&mut keys[name], true.into()).is_null() {
            return Err(Failure::other(format!(
                "the platform {name} has a name that is taken"
            )));
        }
        if let Some(key) = table::reserved_key_of(platform) {
            return Err(Failure::other(format!(
                "the platform {name} has a field `{key}`, which every table has already"
            )));
        }
    }
    Ok(())
}

impl Config {
    fn into_recipe(self, sections: Vec<Section>, dir: &Path) -> Result<Recipe, String> {
        let mut stages = self.empty_stages()?;
        let has_commands = !self.step.is_empty() || !self.plugin.is_empty();
        if has_commands
            && self
                .name
                .as_deref()
                .is_none_or(|name| name.trim().is_empty())
        {
            return Err(
                "steps and plugins need a `name` at the top of the file, which names their owner"
                    .into(),
            );
        }
        for Section {
            name,
            stage,
            target,
        } in sections
        {
            stage_called(&mut stages, &stage, &format!("[{name}]"))?
                .targets
                .push(target);
        }
        for plugin in &self.plugin {
            let section = format!("the plugin {:?}", plugin.name);
            pairs(&format!("`tags` of {section}"), plugin.tags.iter())?;
            stage_called(
                &mut stages,
                plugin.stage.as_deref().unwrap_or(CLOUD),
                &section,
            )?
            .plugins
            .push(plugin.clone());
        }
        for step in &self.step {
            let section = format!("the step {:?}", step.name);
            stage_called(
                &mut stages,
                step.stage.as_deref().unwrap_or(STEPS),
                &section,
            )?
            .steps
            .push(step.clone());
        }
        settle_order(&mut stages)?;
        let choices = Choices {
            keep: (1..)
                .zip(&self.keep)
                .map(|(number, rule)| keep_rule(number, rule))
                .collect::<Result<_, _>>()?,
            skip_kinds: self.skip_kinds,
            only_kinds: self.only_kinds,
            preflight: self.preflight,
            remove_blockers: self.remove_blockers,
            wait_for_blockers: self.wait_for_blockers,
            data: self.data,
            allow: self.allow,
        };
        let (name, limits) = (
            self.name.unwrap_or_default(),
            self.limits.unwrap_or_default(),
        );
        Ok(Recipe {
            name,
            dir: dir.into(),
            stages,
            limits,
            choices,
            log_file: self.log_file.map(|it| dir.join(it)),
        })
    }

    fn empty_stages(&self) -> Result<Vec<Stage>, String> {
        let stage = |name: &str, optional| Stage {
            name: name.into(),
            optional,
            ..Stage::default()
        };
        if self.stage.is_empty() {
            return Ok(DEFAULT_STAGES.map(|name| stage(name, false)).into());
        }
        let mut names = std::collections::HashSet::new();
        match self.stage.iter().find(|it| !names.insert(&it.name)) {
            Some(twice) => Err(format!("the stage {:?} is given twice", twice.name)),
            None => Ok(self
                .stage
                .iter()
                .map(|it| stage(&it.name, it.optional))
                .collect()),
        }
    }
}

fn stage_called<'a>(
    stages: &'a mut [Stage],
    name: &str,
    section: &str,
) -> Result<&'a mut Stage, String> {
    match stages.iter().position(|stage| stage.name == name) {
        Some(at) => Ok(&mut stages[at]),
        None => Err(format!(
            "{section} is in the {}",
            typos::unknown("stage", name, stages.iter().map(|it| &*it.name))
        )),
    }
}

/// Checks each `after`, and drops those that the order of the stages already guarantees.
fn settle_order(stages: &mut [Stage]) -> Result<(), String> {
    let mut stage_of = BTreeMap::new();
    for (at, step) in stages
        .iter()
        .enumerate()
        .flat_map(|(at, stage)| stage.steps.iter().map(move |it| (at, it)))
    {
        if stage_of.insert(step.name.clone(), at).is_some() {
            return Err(format!("the step {:?} is given twice", step.name));
        }
    }
    let optional: Vec<_> = stages.iter().map(|stage| stage.optional).collect();
    for (at, stage) in stages.iter_mut().enumerate() {
        for step in &mut stage.steps {
            for name in &step.after {
                let cause = match stage_of.get(name) {
                    None => format!(
                        "the {}",
                        typos::unknown("step", name, stage_of.keys().map(String::as_str))
                    ),
                    Some(&other) if other > at => format!("{name:?}, whose stage comes later"),
                    Some(&other) if other < at && optional[other] => {
                        format!("{name:?}, whose stage is optional")
                    }
                    Some(_) if *name == step.name => "itself".into(),
                    Some(_) => continue,
                };
                return Err(format!("the step {:?} is after {cause}", step.name));
            }
            step.after.retain(|name| stage_of.get(name) == Some(&at));
        }
    }
    Ok(())
}

fn pairs<'t>(
    key: &str,
    tags: impl ExactSizeIterator<Item = (&'t String, &'t String)>,
) -> Result<Vec<String>, String> {
    if tags.len() == 0 {
        return Err(format!("{key} is empty, which would match everything"));
    }
    let pair = |(name, value): (&String, &String)| match name.trim().is_empty()
        || value.trim().is_empty()
    {
        true => Err(format!("{key} has an empty key or value")),
        false if name.contains('=') => Err(format!(
            "{key} has the key {name:?}, but a key may not have `=`"
        )),
        false => Ok(format!("{name}={value}")),
    };
    tags.map(pair).collect()
}

fn keep_rule(number: usize, rule: &file::Keep) -> Result<String, String> {
    // A rule with a stray space would match nothing, and so keep nothing.
    let trimmed = |text: &Option<String>| text.as_deref().map(|text| text.trim().to_owned());
    let halves = rule.tag.as_ref().map(|tag| {
        tag.split_once('=')
            .map(|(key, value)| (key.trim(), value.trim()))
    });
    match (trimmed(&rule.kind), trimmed(&rule.name), halves) {
        (Some(kind), Some(name), None) if !kind.is_empty() && !name.is_empty() => {
            Ok(format!("{kind}/{name}"))
        }
        (None, None, Some(Some((key, value)))) if !key.is_empty() && !value.is_empty() => {
            Ok(format!("{key}={value}"))
        }
        _ => Err(format!(
            r#"[[keep]] number {number} needs either `kind` and `name`, or `tag = "KEY=VALUE"`"#
        )),
    }
}
