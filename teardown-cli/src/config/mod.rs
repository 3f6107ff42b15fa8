//! Reads `teardown.toml` into a recipe.

mod file;
mod typos;

use std::{collections::BTreeMap, path::Path};

use teardown_core::input;

pub(crate) use file::Config;

use crate::{
    choices::Choices,
    failure::Failure,
    recipe::{Recipe, STEPS, Stage},
    targets::TargetFlags,
};

const SIZE_LIMIT: u64 = 1 << 20;
const KUBERNETES: &str = "kubernetes";
const CLOUD: &str = "cloud";
const DEFAULT_STAGES: [&str; 4] = [KUBERNETES, STEPS, CLOUD, "credentials"];

pub(crate) fn read(path: &Path) -> Result<Recipe, Failure> {
    let text = input::read_text(path, SIZE_LIMIT)?
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let dir = std::path::absolute(path)?
        .parent()
        .map(Path::to_owned)
        .unwrap_or_default();
    let config = toml::from_str::<Config>(&text).map_err(|error| typos::describe(&error, &text));
    config
        .and_then(|it| it.into_recipe(&dir))
        .map_err(|cause| Failure::usage(format!("{}: {cause}", path.display())))
}

impl Config {
    fn into_recipe(self, dir: &Path) -> Result<Recipe, String> {
        let mut stages = self.empty_stages()?;
        let targets = self.targets(dir)?;
        let has_commands = !self.step.is_empty() || !self.plugin.is_empty();
        if targets.is_empty() && !has_commands {
            return Err(
                "has no target: add [kubernetes], [cluster], [aws], [gcp], [[step]] or [[plugin]]"
                    .into(),
            );
        }
        if has_commands
            && self
                .name
                .as_deref()
                .is_none_or(|name| name.trim().is_empty())
        {
            return Err(
                "steps and plugins need a `name` at the top of the file, which says whose they are"
                    .into(),
            );
        }
        for (section, stage, target) in targets {
            stage_called(&mut stages, stage, section)?
                .targets
                .push(target);
        }
        for plugin in &self.plugin {
            let section = format!("the plugin {:?}", plugin.name);
            pairs(&format!("`tags` of {section}"), &plugin.tags)?;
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
            remove_blockers: self.remove_blockers,
            wait_for_blockers: self.wait_for_blockers,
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

    /// Each with its section and its stage.
    fn targets(&self, dir: &Path) -> Result<Vec<(&str, &str, TargetFlags)>, String> {
        let (mut targets, new) = (Vec::new(), TargetFlags::default);
        let path = |path: &Path| dir.join(path).display().to_string();
        if let Some(it) = &self.kubernetes {
            let blank = it
                .selector
                .as_ref()
                .map(|selector| selector.trim().is_empty());
            if blank.unwrap_or(it.namespaces.is_empty() && it.resources.is_empty()) {
                return Err("[kubernetes] has an empty selector: give `namespaces`, `selector` or `resources`".into());
            }
            let target = new()
                .with("namespace", &it.namespaces)
                .with("selector", &it.selector);
            let target = target
                .with("resource", &it.resources)
                .with("in-namespace", &it.in_namespace);
            let target = target
                .with("kubeconfig", it.kubeconfig.as_deref().map(path))
                .with("context", &it.context);
            let target = target
                .with_switch("only-terminating", it.only_terminating)
                .with("account", &it.account);
            targets.push((
                "[kubernetes]",
                it.stage.as_deref().unwrap_or(KUBERNETES),
                target,
            ));
        }
        if let Some(it) = &self.cluster {
            let target = new()
                .with("dir", [path(&it.dir)])
                .with("account", &it.account);
            targets.push(("[cluster]", it.stage.as_deref().unwrap_or(CLOUD), target));
        }
        if let Some(it) = &self.aws {
            if it.regions.is_empty() {
                return Err("`aws.regions` is empty".into());
            }
            let target = new()
                .with("aws-region", &it.regions)
                .with("tag", pairs("`aws.tags`", &it.tags)?);
            targets.push((
                "[aws]",
                it.stage.as_deref().unwrap_or(CLOUD),
                target.with("account", &it.account),
            ));
        }
        if let Some(it) = &self.gcp {
            let target = new()
                .with("gcp-project", [&it.project])
                .with("label", pairs("`gcp.labels`", &it.labels)?);
            targets.push(("[gcp]", it.stage.as_deref().unwrap_or(CLOUD), target));
        }
        Ok(targets)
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

/// Checks each `after`, and drops those that the order of the stages already keeps.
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

fn pairs(key: &str, tags: &BTreeMap<String, String>) -> Result<Vec<String>, String> {
    if tags.is_empty() {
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
    tags.iter().map(pair).collect()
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
