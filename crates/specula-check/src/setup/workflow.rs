//! `init --ci`: workflows for GitHub Actions.

use super::Installation;
use super::git::{Place, check_flags, for_shell};
use crate::project::AgentName;
use crate::report::{Fallible, Problem};
use crate::{Project, files};

const INSTALL: &str = "      - name: Cache cargo specula
        id: tool
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/cargo-specula
          key: cargo-specula-${{ runner.os }}-${{ env.SPECULA_VERSION }}
      - name: Install cargo specula
        if: steps.tool.outputs.cache-hit != 'true'
        run: ";

/// An agent as a job installs it, and logs it in.
pub struct AgentInCi<'a> {
    pub name: AgentName,
    /// On npm.
    pub package: &'a str,
    /// The name of its secret, and of the variable that gets it.
    pub key: &'a str,
}

/// Writes the workflow of `check` at the root of the repository, unless there is one. Says what it did.
pub fn add_workflow(project: &Project, installation: &Installation) -> Result<String, Problem> {
    let template = include_str!("workflow.yml");
    write(project, installation, "specula.yml", template, &check_flags(project), &[])
}

/// The same for that of `run --since`, with a job for each selected package.
pub fn add_agent_workflow(
    project: &Project,
    installation: &Installation,
    agent: &AgentInCi<'_>,
) -> Fallible<String> {
    let mut packages = project.packages()?;
    if packages.iter().any(|package| package.uses_specula()) && project.selection.packages.is_empty() {
        packages.retain(|package| package.uses_specula());
    }
    let names: Vec<_> = packages.iter().map(|package| quoted(package.name())).collect();
    let features = project.selection.feature_flags().into_iter().map(|flag| format!(" {}", for_shell(&flag)));
    let flags = format!("-p \"$PACKAGE\"{}", features.collect::<String>());
    let own = [
        ("AGENT", &*agent.name.to_string()),
        ("AGENT_PACKAGE", agent.package),
        ("KEY", agent.key),
        ("PACKAGES", &names.join(", ")),
    ];
    Ok(write(project, installation, "specula-agent.yml", include_str!("agent_workflow.yml"), &flags, &own)?)
}

/// A string of JSON is one of YAML too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// In a template, `%NAME%` is a blank to fill, and `%%` a percent sign.
fn write(
    project: &Project,
    installation: &Installation,
    name: &str,
    template: &str,
    flags: &str,
    own: &[(&str, &str)],
) -> Result<String, Problem> {
    let place = Place::of(project, "--ci")?;
    let folder = place.workspace.as_str();
    if folder.contains(char::is_control) || [folder, flags].iter().any(|text| text.contains("${{")) {
        return Err(Problem::error(
            "config",
            format!("a workflow cannot name the folder {folder:?} with {flags}"),
        ));
    }
    let branch = place.ask(&["symbolic-ref", "--short", "refs/remotes/origin/HEAD"]);
    let branch = branch.as_deref().and_then(|name| name.strip_prefix("origin/"));
    let fill = |part: &str| match part {
        "BRANCH" => branch.map_or("main, master".to_owned(), quoted),
        "VERSION" => installation.version().to_owned(),
        "FOLDER" => quoted(folder),
        "TARGET" => format!("${{{{ github.workspace }}}}/{folder}/target").replace("/./", "/"),
        "SELECTION" => flags.to_owned(),
        "INSTALL" => INSTALL.to_owned() + &quoted(&installation.command("\"$SPECULA_VERSION\"")),
        "" => "%".to_owned(),
        _ => own.iter().find(|(name, _)| *name == part).map_or(part, |(_, text)| text).to_owned(),
    };
    let text: String = template.split('%').map(fill).collect();
    let file = format!(".github/workflows/{name}");
    let path = place.root.join(&file);
    match files::read(&path) {
        _ if path.symlink_metadata().is_err() => {
            files::create(&path, &text).map(|()| format!("created {file}"))
        }
        Ok(existing) if existing == text => Ok(format!("{file} is already there")),
        _ => Ok(format!("kept {file}, which differs from what would be written; move it away to get that")),
    }
}
