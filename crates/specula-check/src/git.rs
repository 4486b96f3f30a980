//! What we ask of git. Nothing here changes the user's index, work tree or history.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::files;
use crate::report::Problem;

/// A hook runs with these set, and they would point every question at the hook's own repository and index.
const INHERITED: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"];
const DEEPEN: &str =
    "this clone is shallow: run `git fetch --unshallow`, or give the CI system's checkout a depth of 0";

#[derive(Clone, Debug)]
pub struct Repository {
    root: PathBuf,
}

/// The full name of a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit(String);

impl Commit {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        self.0.get(..10).unwrap_or(&self.0)
    }
}

/// A file that differs from a commit. Paths are absolute, and differ if the file was renamed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    /// `None` if it is new.
    pub before: Option<PathBuf>,
    /// `None` if it was deleted.
    pub after: Option<PathBuf>,
}

impl FileChange {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.before.iter().chain(&self.after).map(PathBuf::as_path)
    }
}

impl Repository {
    /// The repository that holds a folder. An ignored folder of which nothing is committed is in none.
    pub fn containing(folder: &Path) -> Result<Option<Repository>, Problem> {
        let Some(root) = folder.ancestors().find(|above| above.join(".git").exists()) else {
            return Ok(None);
        };
        let repository = Repository { root: root.to_owned() };
        if root == folder {
            return Ok(Some(repository));
        }
        let inside = Repository { root: folder.to_owned() };
        let is_ignored = inside.asks(["check-ignore", "--quiet", "--no-index", "."])?.is_some();
        let is_committed = || -> Result<bool, Problem> {
            let Some(last) = repository.last_commit()? else { return Ok(false) };
            Ok(!inside.tells(["ls-tree", last.as_str(), "."])?.is_empty())
        };
        Ok((!is_ignored || is_committed()?).then_some(repository))
    }

    /// The top of the work tree.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// `None` before the first commit.
    pub fn last_commit(&self) -> Result<Option<Commit>, Problem> {
        self.commit("HEAD")
    }

    /// The commit that a branch, tag or hash names, if this clone has it.
    pub fn commit(&self, name: &str) -> Result<Option<Commit>, Problem> {
        let asked = ["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{name}^{{commit}}")];
        Ok(self.asks(asked)?.map(|hash| Commit(text(&hash))))
    }

    pub fn is_shallow(&self) -> Result<bool, Problem> {
        Ok(text(&self.tells(["rev-parse", "--is-shallow-repository"])?) == "true")
    }

    /// Where the last commit's history left that of `reference`.
    pub fn merge_base(&self, reference: &str) -> Result<Commit, Problem> {
        let missing = |why: String, help: &str| -> Result<Commit, Problem> {
            let problem = Problem::error("no-base", format!("cannot find the base: {why}"));
            Err(problem.help(if self.is_shallow()? { DEEPEN } else { help }))
        };
        let Some(last) = self.last_commit()? else {
            return missing(
                "the repository has no commits".to_owned(),
                "commit first, or leave out `--since`",
            );
        };
        let Some(other) = self.commit(reference)? else {
            let help = "fetch it first; in CI a branch is usually known as `origin/NAME`";
            return missing(format!("this clone has no `{reference}`"), help);
        };
        match self.asks(["merge-base", last.as_str(), other.as_str()])? {
            Some(hash) => Ok(Commit(text(&hash))),
            None => missing(
                format!("`{reference}` and the last commit have no commit in common"),
                "name the branch that this one is to be merged into",
            ),
        }
    }

    /// How the work tree differs from a commit, with uncommitted and untracked files. An untracked file counts as
    /// renamed if it has the content of a deleted one.
    pub fn changes_since(&self, commit: &Commit) -> Result<Vec<FileChange>, Problem> {
        // `git diff` refreshes the index that it reads, so it gets a copy.
        let scratch =
            tempfile::tempdir().map_err(files::failure("create a folder in", &std::env::temp_dir()))?;
        let index = self.root.join(path(self.tells(["rev-parse", "--git-path", "index"])?.trim_ascii_end()));
        let copy = scratch.path().join("index");
        copy_with_time(&index, &copy).map_err(files::failure("copy", &index))?;
        let mut diff = self.git(["diff", "--raw", "-z", "--no-abbrev", "--find-renames", "--no-relative"]);
        diff.args(["--ignore-submodules=none", commit.as_str(), "--"]).env("GIT_INDEX_FILE", &copy);
        let listed = succeeded(run(&mut diff)?)?;

        let (mut changes, mut deleted) = (Vec::new(), HashMap::new());
        let mut fields = listed.split(|byte| *byte == 0);
        while let Some(header) = fields.next().filter(|header| !header.is_empty()) {
            let header = text(header);
            let mut next = || fields.next().map(|name| self.root.join(path(name)));
            let first = next();
            let (before, after) = match header.rsplit(' ').next().and_then(|status| status.chars().next()) {
                Some('A') => (None, first),
                Some('D') => {
                    deleted.extend(header.split(' ').nth(2).map(|blob| (blob.to_owned(), changes.len())));
                    (first, None)
                }
                Some('R') => (first, next()),
                _ => (first.clone(), first),
            };
            changes.push(FileChange { before, after });
        }
        let untracked = self.tells(["ls-files", "-z", "--others", "--exclude-standard"])?;
        for name in untracked.split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
            let file = self.root.join(path(name));
            let is_alike = |at: &usize| {
                changes[*at].before.as_deref().is_some_and(|old| old.extension() == file.extension())
            };
            let mut origin = None;
            if file.is_file() && deleted.values().any(is_alike) {
                let blob = self.tells([OsStr::new("hash-object"), OsStr::new("--"), file.as_os_str()])?;
                origin = deleted.remove(&text(&blob));
            }
            match origin {
                Some(at) => changes[at].after = Some(file),
                None => changes.push(FileChange { before: None, after: Some(file) }),
            }
        }
        Ok(changes)
    }

    /// The content of a file at a commit, by its absolute path.
    pub fn read(&self, commit: &Commit, file: &Path) -> Result<Option<Vec<u8>>, Problem> {
        let Ok(inner) = file.strip_prefix(&self.root) else { return Ok(None) };
        let inner = inner.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let blob = self.asks(["rev-parse", "--quiet", "--verify", &format!("{}:{inner}", commit.0)])?;
        blob.map(|blob| self.tells(["cat-file", "blob", &text(&blob)])).transpose()
    }

    /// Writes a commit's files into an empty folder, as they are stored: no filter or attribute applies.
    /// `is_wanted` gets each path from the top of the repository. Submodules come along where this clone has them.
    pub fn export(
        &self,
        commit: &Commit,
        folder: &Path,
        is_wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<(), Problem> {
        let listed = self.tells(["ls-tree", "-r", "-z", "--full-tree", commit.as_str()])?;
        let mut blobs = Vec::new();
        for entry in listed.split(|byte| *byte == 0) {
            let Some(tab) = entry.iter().position(|byte| *byte == b'\t') else { continue };
            let (header, name) = (text(&entry[..tab]), path(&entry[tab + 1..]));
            let [mode, kind, hash] = header.split(' ').collect::<Vec<_>>()[..] else { continue };
            if !name.components().all(|part| matches!(part, Component::Normal(_))) {
                continue;
            }
            if kind == "commit" {
                let inner = Repository { root: self.root.join(&name) };
                if let Some(commit) = inner.root.join(".git").exists().then(|| inner.commit(hash)) {
                    let export = |commit| {
                        inner.export(&commit, &folder.join(&name), &|file| is_wanted(&name.join(file)))
                    };
                    commit?.map(export).transpose()?;
                }
            } else if mode == LINK || is_wanted(&name) {
                blobs.push(Blob { mode: mode.to_owned(), hash: hash.to_owned(), file: folder.join(name) });
            }
        }
        // Links come last, so that nothing is written through one.
        blobs.sort_by_key(|blob| blob.mode == LINK);
        self.write_blobs(&blobs).map_err(|error| {
            Problem::error("git", format!("cannot read the files of commit {}: {error}", commit.short()))
        })
    }

    fn write_blobs(&self, blobs: &[Blob]) -> io::Result<()> {
        let mut asked = tempfile::tempfile()?;
        asked.write_all(blobs.iter().flat_map(|blob| [&blob.hash, "\n"]).collect::<String>().as_bytes())?;
        asked.rewind()?;
        let mut command = self.git(["cat-file", "--batch"]);
        let mut child = command.stdin(asked).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let written = child.stdout.take().map(BufReader::new).map_or(Ok(()), |mut answers| {
            blobs.iter().try_for_each(|blob| {
                let mut header = String::new();
                answers.read_line(&mut header)?;
                let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<usize>().ok());
                let size = size.ok_or_else(|| io::Error::other(format!("git lacks object {}", blob.hash)))?;
                let mut content = vec![0; size + 1];
                answers.read_exact(&mut content)?;
                blob.write(&content[..size])
            })
        });
        child.wait()?;
        written
    }

    fn git(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new("git");
        INHERITED.iter().for_each(|variable| _ = command.env_remove(variable));
        command.env("GIT_OPTIONAL_LOCKS", "0").current_dir(&self.root).stdin(Stdio::null()).args(arguments);
        command
    }

    fn tells(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>, Problem> {
        succeeded(run(&mut self.git(arguments))?)
    }

    /// For the commands whose exit code 1 means no.
    fn asks<const N: usize>(&self, arguments: [&str; N]) -> Result<Option<Vec<u8>>, Problem> {
        let output = run(&mut self.git(arguments))?;
        if output.status.code() == Some(1) { Ok(None) } else { succeeded(output).map(Some) }
    }
}

const LINK: &str = "120000";

struct Blob {
    mode: String,
    hash: String,
    file: PathBuf,
}

impl Blob {
    fn write(&self, content: &[u8]) -> io::Result<()> {
        self.file.parent().map(std::fs::create_dir_all).transpose()?;
        #[cfg(unix)]
        if self.mode == LINK {
            return std::os::unix::fs::symlink(path(content), &self.file);
        }
        std::fs::write(&self.file, content)
    }
}

/// Git trusts a file's recorded time only if the index is younger, so the copy must be as old as the index.
fn copy_with_time(index: &Path, copy: &Path) -> io::Result<()> {
    let mut original = match std::fs::File::open(index) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        opened => opened?,
    };
    let mut copy = std::fs::File::create(copy)?;
    io::copy(&mut original, &mut copy)?;
    copy.set_modified(original.metadata()?.modified()?)
}

fn run(command: &mut Command) -> Result<Output, Problem> {
    command.output().map_err(|error| {
        Problem::error("git", format!("cannot run git: {error}"))
            .help("the project is in a git repository, and is compared with its history: install git")
    })
}

fn succeeded(output: Output) -> Result<Vec<u8>, Problem> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(Problem::error("git", "git cannot read the repository").output(text(&output.stderr)))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim().to_owned()
}

fn path(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}
