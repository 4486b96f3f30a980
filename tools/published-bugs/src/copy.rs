//! An annotated copy of one published version, outside the repository.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use support::{Result, cargo, output_of, repository};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table};

use crate::annotate;
use crate::effort::Effort;
use crate::target::Target;

/// A crate's own tests, examples and benchmarks use it in ways that the model does not describe.
const LEFT_OUT: [(&str, &str); 3] = [("tests", "test"), ("examples", "example"), ("benches", "bench")];

/// Gives the copy's folder, and how much of it is ours.
pub(crate) fn prepare(target: &Target, version: &str, work: &Path) -> Result<(PathBuf, Effort)> {
    let package = work.join(format!("{}-{version}", target.name));
    if package.exists() {
        fs::remove_dir_all(&package)?;
    }
    copy(&fetch(&target.name, version, work)?, &package)?;
    for (folder, _) in LEFT_OUT.into_iter().filter(|(folder, _)| package.join(folder).exists()) {
        fs::remove_dir_all(package.join(folder))?;
    }
    // A published lock file may pin versions that specula cannot use.
    _ = fs::remove_file(package.join("Cargo.lock"));
    add_dependencies(target, &package.join("Cargo.toml"))?;
    let mut effort = Effort::default();
    for edit in target.edits_of(version) {
        let path = package.join(&edit.file);
        let at_path = |error: &dyn Display| format!("{}: {error}", path.display());
        let text = fs::read_to_string(&path).map_err(|error| at_path(&error))?;
        let annotated = annotate::apply(edit, &text).map_err(|error| at_path(&error))?;
        effort.add_edit(&text, &annotated);
        fs::write(&path, annotated)?;
    }
    for ours in ["all", version].map(|name| target.folder.join(name)).iter().filter(|folder| folder.exists())
    {
        copy(ours, &package)?;
        effort.add_files(ours)?;
    }
    Ok((package, effort))
}

/// Has Cargo download the crate, and gives the folder to which it unpacked it.
fn fetch(name: &str, version: &str, work: &Path) -> Result<PathBuf> {
    let asker = work.join("asker");
    fs::create_dir_all(&asker)?;
    let package = "[package]\nname = \"asker\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[workspace]";
    fs::write(asker.join("Cargo.toml"), format!("{package}\n[dependencies]\n{name} = \"={version}\"\n"))?;
    let metadata: Value =
        serde_json::from_str(&output_of(cargo(&asker).args(["metadata", "--format-version=1"]))?)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let fetched = packages.find(|package| package["name"] == name && package["version"] == version);
    let folder = fetched.and_then(|package| Path::new(package["manifest_path"].as_str()?).parent());
    Ok(folder.ok_or(format!("Cargo did not fetch {name} {version}"))?.to_owned())
}

/// The copies are new files, so that Cargo builds them again.
fn copy(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        return Ok(fs::write(to, fs::read(from)?)?);
    }
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        copy(&from.join(&name), &to.join(&name))
    })
}

fn add_dependencies(target: &Target, path: &Path) -> Result<()> {
    let mut manifest: DocumentMut = fs::read_to_string(path)?.parse()?;
    LEFT_OUT.iter().for_each(|(_, table)| _ = manifest.remove(table));
    manifest.remove("dev-dependencies");
    for table in ["workspace", "lib", "dependencies", "dev-dependencies"] {
        manifest.entry(table).or_insert(Item::Table(Table::new()));
    }
    manifest["lib"]["test"] = false.into();
    manifest["package"]["autotests"] = true.into();
    let mut specula = InlineTable::new();
    specula.insert("path", repository().join("crates/specula").to_string_lossy().as_ref().into());
    manifest["dependencies"]["specula"] = specula.clone().into();
    let features = target.features.iter().map(String::as_str).chain(["record"]);
    specula.insert("features", Array::from_iter(features).into());
    manifest["dev-dependencies"]["specula"] = specula.into();
    for (name, version) in &target.dev_dependencies {
        manifest["dev-dependencies"][name] = version.as_str().into();
    }
    Ok(fs::write(path, manifest.to_string())?)
}
