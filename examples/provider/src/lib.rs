//! Deletes a team's files and directories, contents first. A name that ends in `@TEAM` is that team's.

use std::{
    io,
    path::{Path, PathBuf},
};

use teardown_core::{
    Context, Item, Key, Observation, Provider, Resource, Result, Sink, Step, async_trait,
};
use tokio::fs;

/// Everything below one directory.
#[derive(Debug)]
pub struct Scratch(pub PathBuf);

/// The key of a path.
pub fn key(path: &Path) -> Key {
    Key::new("path", "", &path.to_string_lossy())
}

/// Only facts: the engine decides whose it is, and when it may go.
fn describe(path: &Path) -> Resource {
    let mut resource = Resource::new(key(path));
    if let Some((_, team)) = path
        .file_name()
        .and_then(|name| name.to_str()?.rsplit_once('@'))
    {
        resource = resource.tagged([("team", team)]);
    }
    // A directory cannot go before its contents.
    resource.uses(key(path.parent().unwrap_or(path)))
}

async fn list(dir: &Path) -> Result<Vec<(PathBuf, bool)>> {
    let (mut entries, mut found) = (fs::read_dir(dir).await?, Vec::new());
    while let Some(entry) = entries.next_entry().await? {
        found.push((entry.path(), entry.file_type().await?.is_dir()));
    }
    Ok(found)
}

/// An `io::Error` converts by itself: a missing file is `NotFound`, and a directory with contents is `InUse`.
async fn remove(path: &Path) -> Result<Step> {
    match fs::symlink_metadata(path).await?.is_dir() {
        true => fs::remove_dir(path).await?,
        false => fs::remove_file(path).await?,
    }
    Ok(Step::Gone)
}

async fn look(path: &Path) -> Result<Observation> {
    match fs::symlink_metadata(path).await {
        Ok(_) => Ok(Some(describe(path)).into()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Observation::Gone),
        Err(error) => Err(error.into()),
    }
}

#[async_trait]
impl Provider for Scratch {
    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        let mut dirs = vec![self.0.clone()];
        while let Some(dir) = dirs.pop() {
            for (path, is_dir) in cx.call("list", || list(&dir)).await? {
                sink.found(describe(&path));
                dirs.extend(is_dir.then_some(path));
            }
        }
        Ok(())
    }

    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        cx.call("remove", || remove(item.key.id().as_ref())).await
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        cx.call("look", || look(item.key.id().as_ref())).await
    }
}
