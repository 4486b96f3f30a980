//! `init --ci`: a workflow for GitHub Actions.

use super::Installation;
use super::git::{Place, check_flags};
use crate::report::Problem;
use crate::{Project, files};

const TEMPLATE: &str = include_str!("workflow.yml");
const FILE: &str = ".github/workflows/specula.yml";

const INSTALL: &str = "      - name: Cache cargo specula
        id: tool
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/cargo-specula
          key: cargo-specula-${{ runner.os }}-${{ env.SPECULA_VERSION }}
      - name: Install cargo specula
        if: steps.tool.outputs.cache-hit != 'true'
        run: ";

/// Writes the workflow at the root of the repository, unless there is one. Says what it did.
pub fn add_workflow(project: &Project, installation: &Installation) -> Result<String, Problem> {
    let place = Place::of(project, "--ci")?;
    let (flags, folder) = (check_flags(project), &place.workspace);
    if folder.contains(char::is_control) || [folder, &flags].iter().any(|text| text.contains("${{")) {
        return Err(Problem::error(
            "config",
            format!("a workflow cannot name the folder {folder:?} with {flags}"),
        ));
    }
    let branch = place.ask(&["symbolic-ref", "--short", "refs/remotes/origin/HEAD"]);
    let branch = branch.as_deref().and_then(|name| name.strip_prefix("origin/"));
    // A string of JSON is one of YAML too.
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let fill = |part: &str| match part {
        "BRANCH" => branch.map_or("main, master".to_owned(), quoted),
        "VERSION" => installation.version().to_owned(),
        "FOLDER" => quoted(folder),
        "TARGET" => format!("${{{{ github.workspace }}}}/{folder}/target").replace("/./", "/"),
        "SELECTION" => flags.clone(),
        "INSTALL" => INSTALL.to_owned() + &quoted(&installation.command("\"$SPECULA_VERSION\"")),
        _ => part.to_owned(),
    };
    let text: String = TEMPLATE.split('%').map(fill).collect();
    let path = place.root.join(FILE);
    match files::read(&path) {
        _ if path.symlink_metadata().is_err() => {
            files::create(&path, &text).map(|()| format!("created {FILE}"))
        }
        Ok(existing) if existing == text => Ok(format!("{FILE} is already there")),
        _ => Ok(format!("kept {FILE}, which differs from what would be written; move it away to get that")),
    }
}
