//! Reads what `kubectl delete -f` takes. Only names are kept, since a manifest may hold secrets.

use std::{
    fmt, fs,
    io::Read,
    path::{Path, PathBuf},
    thread,
};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;
use serde_saphyr::{
    DuplicateKeyPolicy, Error as YamlError, NonFiniteFloatPolicy, budget::BudgetBreach,
};
use teardown_core::{StartError, input};

use crate::api::kind::kind_name;

const LARGEST: u64 = 64 << 20;
const DEEPEST: usize = 100;
const PARSER_STACK: usize = 32 << 20;
const MOST_ALIASES: usize = 10_000;
const MOST_DOCUMENTS: usize = 100_000;
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

/// The objects that a manifest lists, by kind, namespace and name. It displays as a JSON manifest of just those.
///
/// A file is YAML documents or JSON objects, of up to 64 MiB. YAML may nest 100 levels deep and have 10,000 aliases.
///
/// ```
/// # use teardown_k8s::{Manifest, Target};
/// let text = "{apiVersion: v1, kind: Secret, metadata: {name: token}}";
/// let target = Target::default().manifest(Manifest::from_reader("the example", text.as_bytes())?);
/// # Ok::<(), teardown_core::StartError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    pub(super) objects: Vec<Reference>,
}

/// One object, as a manifest names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reference {
    api_version: String,
    kind: String,
    /// Empty if it names none.
    pub(crate) namespace: String,
    pub(crate) name: String,
    /// Its annotation `helm.sh/resource-policy`.
    pub(crate) policy: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    api_version: Option<String>,
    kind: Option<String>,
    metadata: Option<Metadata>,
    items: Option<Vec<Option<Document>>>,
}

#[derive(Default, Deserialize)]
struct Metadata {
    name: Option<String>,
    namespace: Option<String>,
    annotations: Option<Annotations>,
}

#[derive(Deserialize)]
struct Annotations {
    #[serde(rename = "helm.sh/resource-policy")]
    policy: Option<String>,
}

impl Manifest {
    /// Reads a file, the `.json`, `.yaml` and `.yml` files directly in a directory, or what a glob matches.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, StartError> {
        let path = path.as_ref();
        let mut objects = Vec::new();
        for file in files(path).map_err(|cause| refusal(path.display(), &cause))? {
            let text = input::read_text_or_blank(&file, LARGEST)?;
            objects.extend(references(&text).map_err(|cause| refusal(file.display(), &cause))?);
        }
        Self::of(path.display(), objects)
    }

    /// Reads one stream to its end. `source` names it in errors.
    pub fn from_reader(source: &str, reader: impl Read) -> Result<Self, StartError> {
        let text = input::read_stream(source, reader, LARGEST)?;
        Self::of(
            source,
            references(&text).map_err(|cause| refusal(source, &cause))?,
        )
    }

    /// Refuses an empty manifest. It most likely comes from a command that failed, and must not look like a manifest
    /// whose objects are gone.
    fn of(source: impl fmt::Display, objects: Vec<Reference>) -> Result<Self, StartError> {
        if objects.is_empty() {
            return Err(refusal(source, "lists no object"));
        }
        Ok(Self { objects })
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.objects.iter().try_for_each(|it| {
            let metadata = json!({ "namespace": it.namespace, "name": it.name });
            writeln!(
                f,
                "{}",
                json!({ "apiVersion": it.api_version, "kind": it.kind, "metadata": metadata })
            )
        })
    }
}

impl Reference {
    /// Its kind as in a key. The version does not matter, since an object outlives the version that made it.
    pub(crate) fn kind_name(&self) -> String {
        let group = match (self.api_version.rsplit_once('/'), self.kind.as_str()) {
            (None, _) | (Some(("events.k8s.io", _)), "Event") => "",
            (Some(("extensions", _)), "DaemonSet" | "Deployment" | "ReplicaSet") => "apps",
            (Some(("extensions", _)), "Ingress" | "NetworkPolicy") => "networking.k8s.io",
            (Some((group, _)), _) => group,
        };
        kind_name(&self.kind, group)
    }
}

fn refusal(source: impl fmt::Display, cause: &str) -> StartError {
    StartError::Input(format!("{source}: {cause}"))
}

fn files(path: &Path) -> Result<Vec<PathBuf>, String> {
    let text = path.to_string_lossy();
    if text.contains("://") && !path.exists() {
        return Err("is a URL, which is not fetched; download it first".into());
    }
    let mut paths: Vec<PathBuf> = match path.exists() {
        true => Vec::new(),
        false => glob::glob(&text).into_iter().flatten().flatten().collect(),
    };
    if paths.is_empty() {
        paths.push(path.into());
    }
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            files.extend(files_in(&path).map_err(|error| format!("cannot be read: {error}"))?);
        } else {
            files.push(path);
        }
    }
    Ok(files)
}

fn files_in(dir: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(dir)?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        !path.is_dir()
            && path
                .extension()
                .is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known))
    });
    paths.sort();
    Ok(paths)
}

/// The objects in one file's text. An error never quotes the text.
pub(crate) fn references(text: &str) -> Result<Vec<Reference>, String> {
    let mut references = Vec::new();
    for document in documents::<Document>(text)?.into_iter().flatten() {
        document.add_to(&mut references)?;
    }
    Ok(references)
}

/// Parses on a thread with a large stack, because the parser recurses and at the deepest nesting needs more stack than
/// a runtime's thread has.
pub(crate) fn documents<T: DeserializeOwned + Send>(text: &str) -> Result<Vec<Option<T>>, String> {
    thread::scope(|scope| {
        let parser = thread::Builder::new()
            .stack_size(PARSER_STACK)
            .spawn_scoped(scope, || parse(text));
        let parser = parser.map_err(|error| format!("cannot be parsed: {error}"))?;
        parser.join().map_err(|_| "cannot be parsed")?
    })
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<Vec<Option<T>>, String> {
    // Files that were joined may each have begun with a byte order mark.
    let text = &text.replace("\n\u{feff}", "\n");
    // A sequence of JSON objects is not valid YAML.
    if text.trim_start().starts_with('{')
        && let Ok(documents) = serde_json::Deserializer::from_str(text)
            .into_iter()
            .collect()
    {
        return Ok(documents);
    }
    // The file's size limits everything except the expansion of aliases.
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: DEEPEST,
            max_aliases: MOST_ALIASES,
            max_documents: MOST_DOCUMENTS,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            enforce_alias_anchor_ratio: false,
        },
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        emit_comments: false,
        with_snippet: false,
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let place = error
            .location()
            .map(|at| format!(" at line {}, column {}", at.line(), at.column()));
        format!("{}{}", fault(&error), place.unwrap_or_default())
    })
}

/// Describes the error without the parser's own message, which may quote a value.
fn fault(error: &YamlError) -> String {
    match error {
        YamlError::AliasError { error, .. } => fault(error),
        YamlError::Budget {
            breach: BudgetBreach::Depth { .. },
            ..
        } => format!("nests deeper than the limit of {DEEPEST} levels"),
        YamlError::Budget {
            breach: BudgetBreach::Documents { .. },
            ..
        } => format!("has more than the limit of {MOST_DOCUMENTS} documents"),
        YamlError::Budget { .. }
        | YamlError::AliasReplayLimitExceeded { .. }
        | YamlError::AliasReplayStackDepthExceeded { .. } => {
            format!(
                "has more than the limit of {MOST_ALIASES} aliases, or they expand to over a million values"
            )
        }
        _ => "is not YAML or JSON with Kubernetes objects".into(),
    }
}

impl Document {
    fn add_to(self, references: &mut Vec<Reference>) -> Result<(), String> {
        let given = |text: Option<String>| text.filter(|it| !it.trim().is_empty());
        let (api_version, kind) = (given(self.api_version), given(self.kind));
        let metadata = self.metadata.unwrap_or_default();
        let name = given(metadata.name);
        if let Some(of_items) = kind.as_deref().and_then(|it| it.strip_suffix("List"))
            && (self.items.is_some() || name.is_none())
        {
            // The items of a typed list need not repeat their kind.
            for mut item in self.items.into_iter().flatten().flatten() {
                item.kind = item.kind.or(Some(of_items.into()));
                item.api_version = item
                    .api_version
                    .or(api_version.clone().filter(|_| !of_items.is_empty()));
                item.add_to(references)?;
            }
            return Ok(());
        }
        let lacks = |field: &str| format!("object {} has no `{field}`", references.len() + 1);
        if kind.as_deref() == Some("Kustomization") && name.is_none() {
            return Err("is for Kustomize; pass the output of `kubectl kustomize` instead".into());
        }
        let reference = Reference {
            kind: kind.ok_or_else(|| lacks("kind"))?,
            api_version: api_version.ok_or_else(|| lacks("apiVersion"))?,
            name: name.ok_or_else(|| lacks("metadata.name"))?,
            namespace: given(metadata.namespace).unwrap_or_default(),
            policy: metadata.annotations.and_then(|it| it.policy),
        };
        references.push(reference);
        Ok(())
    }
}

#[cfg(test)]
mod tests;
