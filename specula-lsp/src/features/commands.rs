//! The commands behind lenses and actions. They all run in the server, so they work in any client.

use std::path::{Path, PathBuf};

use lsp_types::{Command, Location, MessageType, ShowDocumentParams, Url};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::diagnostics::step_text;
use crate::documents::path_of;
use crate::reproductions::{self, Test};
use crate::results::Violation;
use crate::server::{Outgoing, Server};
use crate::tasks::Runner;
use crate::workspaces::Member;

pub(super) const CHECK: &str = "specula.check";
const CANCEL: &str = "specula.cancel";
pub(super) const OPEN: &str = "specula.open";
pub(super) const SHOW: &str = "specula.showCounterexample";
pub(super) const RUN: &str = "specula.runReproduction";
pub(super) const DEBUG: &str = "specula.debugReproduction";
pub(super) const ACCEPT: &str = "specula.acceptFinding";
pub(super) const UPDATE: &str = "specula.updateModel";
pub(super) const ALL: [&str; 8] = [CHECK, CANCEL, OPEN, SHOW, RUN, DEBUG, ACCEPT, UPDATE];

type Answer = Result<Value, String>;
type Reply = Box<dyn FnOnce(Answer) + Send>;
type Work = Box<dyn FnOnce(&Runner) -> Answer + Send>;

/// What a command that takes long does, and what follows if it succeeds.
struct Plan {
    folder: PathBuf,
    title: String,
    work: Work,
    then: fn(&mut Server, &Path, &Value),
}

pub(super) fn command(title: impl Into<String>, name: &str, argument: impl Serialize) -> Command {
    Command::new(title.into(), name.to_owned(), Some(Vec::from_iter(serde_json::to_value(argument).ok())))
}

fn argument<T: DeserializeOwned>(arguments: &[Value], at: usize, what: &str) -> Result<T, String> {
    T::deserialize(arguments.get(at).unwrap_or(&Value::Null))
        .map_err(|_| format!("argument {} must be {what}", at + 1))
}

impl Server {
    pub(crate) fn execute(&mut self, name: &str, arguments: &[Value], reply: Reply) {
        match self.plan(name, arguments) {
            Err(cause) => reply(Err(cause)),
            Ok(None) => reply(Ok(Value::Null)),
            Ok(Some(Plan { folder, title, work, then })) => {
                let key = folder.clone();
                self.start_task(&folder, title, work, move |server, answer| {
                    answer.iter().for_each(|value| then(server, &key, value));
                    reply(answer);
                });
            }
        }
    }

    fn plan(&mut self, name: &str, arguments: &[Value]) -> Result<Option<Plan>, String> {
        match name {
            CHECK => self.check(argument(arguments, 0, "the URI of a file, or absent")?)?,
            CANCEL => self.cancel_all(),
            OPEN => {
                let Location { uri, range } = argument(arguments, 0, "a location")?;
                path_of(&uri).inspect(|file| self.write_generated(file));
                self.open(uri, Some(range));
            }
            SHOW => self.show(&argument::<String>(arguments, 0, "the key of a finding")?)?,
            RUN | DEBUG => {
                return self
                    .plan_test(
                        &argument::<PathBuf>(arguments, 0, "the path of a reproduction")?,
                        name == DEBUG,
                    )
                    .map(Some);
            }
            ACCEPT => {
                let key: String = argument(arguments, 0, "the key of a finding")?;
                return self.plan_acceptance(&key, argument(arguments, 1, "the reason")?).map(Some);
            }
            UPDATE => {
                let Update { package, model } = argument(arguments, 0, "a package's folder and a model")?;
                self.update_model(&package, model)?;
            }
            _ => return Err(format!("there is no command `{name}`")),
        }
        Ok(None)
    }

    fn check(&mut self, uri: Option<Url>) -> Result<(), String> {
        let own =
            uri.as_ref().and_then(path_of).and_then(|file| Some(vec![self.member_of(&file)?.folder.clone()]));
        let folders = own.unwrap_or_else(|| self.members.keys().cloned().collect());
        if folders.is_empty() {
            return Err("no package here depends on specula; run `cargo specula init`".to_owned());
        }
        folders.iter().for_each(|folder| self.request_check(folder, true));
        Ok(())
    }

    pub(crate) fn open_file(&self, file: &Path) {
        self.documents.uri(file).into_iter().for_each(|uri| self.open(uri, None));
    }

    fn open(&self, uri: Url, selection: Option<lsp_types::Range>) {
        let can_open =
            self.client.window.as_ref().and_then(|it| it.show_document.as_ref()).is_some_and(|it| it.support);
        self.send(match can_open {
            true => {
                Outgoing::Open(ShowDocumentParams { uri, external: None, take_focus: Some(true), selection })
            }
            false => Outgoing::Show(MessageType::INFO, format!("see {uri}")),
        });
    }

    fn with_violation<T>(
        &self,
        key: &str,
        work: impl FnOnce(&Member, &Violation<'_>) -> Result<T, String>,
    ) -> Result<T, String> {
        for results in self.all_results() {
            if let Some((member, violation)) =
                results.member.zip(results.violations().iter().find(|it| it.key == key))
            {
                return work(member, violation);
            }
        }
        Err("that finding is gone".to_owned())
    }

    /// For a client with no view of its own: a text whose `file:line` places it can jump to.
    fn show(&self, key: &str) -> Result<(), String> {
        self.with_violation(key, |member, violation| {
            let start: Vec<_> =
                violation.start.iter().map(|it| format!("{} = {}", it.name, it.value)).collect();
            let mut lines = vec![
                format!("{}: {}", violation.standing(), violation.message),
                format!("start: {}", start.join(", ")),
            ];
            for (number, step) in (1..).zip(violation.steps) {
                let place = step.location.as_ref().and_then(|it| {
                    Some(format!("{}:{}: ", it.file, violation.places.range(it)?.start.line + 1))
                });
                lines.push(place.unwrap_or_default() + &step_text(number, step));
            }
            lines.extend(violation.notes.iter().cloned());
            let file = member.package().output().join("live/counterexample.txt");
            specula_check::files::write(&file, &(lines.join("\n") + "\n"))
                .map_err(|problem| problem.message)?;
            self.open_file(&file);
            Ok(())
        })
    }

    /// A client with the overview shows outcomes by itself.
    fn tell(&self, text: String) {
        if !self.wants_overview() {
            self.send(Outgoing::Show(MessageType::INFO, text));
        }
    }

    fn plan_test(&self, file: &Path, debugs: bool) -> Result<Plan, String> {
        let member = self
            .member_of(file)
            .ok_or_else(|| format!("{} is in no package that depends on specula", file.display()))?;
        let (test, folder, name) =
            (Test::prepare(member, file)?, member.folder.clone(), reproductions::name(file));
        let ran = |server: &mut Server, _: &Path, result: &Value| {
            let [outcome, message] =
                ["outcome", "message"].map(|key| result[key].as_str().unwrap_or_default());
            server.tell(if outcome == "passed" {
                "the reproduction passed".to_owned()
            } else {
                format!("the reproduction {outcome}:\n{message}")
            });
        };
        let built = |server: &mut Server, _: &Path, launch: &Value| {
            let words =
                [&launch["program"]].into_iter().chain(launch["args"].as_array().into_iter().flatten());
            let command = shlex::try_join(words.filter_map(Value::as_str)).unwrap_or_default();
            server.tell(format!("debug it with: rust-gdb --args {command}"));
        };
        Ok(match debugs {
            true => Plan {
                folder,
                title: format!("building {name}"),
                work: Box::new(|runner| test.build(runner)),
                then: built,
            },
            false => Plan {
                folder,
                title: format!("running {name}"),
                work: Box::new(|runner| test.run(runner)),
                then: ran,
            },
        })
    }

    fn plan_acceptance(&self, key: &str, reason: Option<String>) -> Result<Plan, String> {
        self.with_violation(key, |member, violation| {
            let id = violation.id.ok_or("only what a check has found can be accepted; run one first")?;
            let reason = reason.filter(|reason| !reason.trim().is_empty());
            let reason = reason
                .ok_or_else(|| format!("a reason is needed: cargo specula accept {id} --reason \"..\""))?;
            let mut command = self.cargo_specula(member, "accept");
            command.arg(id).arg(format!("--reason={reason}"));
            Ok(then_check(member, format!("accepting {id}"), command))
        })
    }
}

#[derive(Deserialize)]
struct Update {
    package: PathBuf,
    model: String,
}

fn then_check(member: &Member, title: String, mut command: std::process::Command) -> Plan {
    let work = move |runner: &Runner| {
        let finished = runner.run(&mut command)?;
        if finished.status.success() {
            Ok(finished.output().into())
        } else {
            Err(format!("{} ({})", finished.output(), finished.status))
        }
    };
    let then = |server: &mut Server, folder: &Path, output: &Value| {
        server.send(Outgoing::Log(output.as_str().unwrap_or_default().to_owned()));
        server.request_check(folder, false);
    };
    Plan { folder: member.folder.clone(), title, work: Box::new(work), then }
}
