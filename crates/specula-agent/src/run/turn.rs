//! One turn of an agent, through rate limits and crashes.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use specula_check::project::{AgentName, Stage};
use specula_check::report::Problem;

use super::record::{Record, Session};
use super::{Run, store};
use crate::{Agent, Ending, Event, Request, Spend, ToolServer, adapters, files, prompts};

/// In one turn.
const CRASHES: u32 = 3;
const RATE_LIMITS: u32 = 20;

const FIRST_WAIT: Duration = Duration::from_secs(15);
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

impl Run<'_> {
    pub(super) fn agent(&self, stage: Stage) -> Result<Box<dyn Agent>, Problem> {
        adapters::for_settings(&self.settings.at(stage)).map_err(|why| Problem::error("agent", why))
    }

    /// Afterwards the task is answered, or the run is stopped or interrupted.
    pub(super) fn take_turn(&mut self, stage: Stage) -> Result<(), Problem> {
        let (agent, mut crashes, mut limits) = (self.agent(stage)?, 0, 0);
        while self.record.stopped.is_none() && !self.host.is_cancelled() && !self.stop_if_exhausted(false) {
            let why = match self.call(&*agent, stage)? {
                Ending::Finished => {
                    self.record.task.iter_mut().for_each(|task| task.is_answered = true);
                    break;
                }
                Ending::Cancelled => break,
                Ending::Unusable(why) => {
                    let help = format!("then go on with `cargo specula run --resume {}`", self.name());
                    return Err(Problem::error("agent", why).help(help));
                }
                Ending::OverBudget => {
                    let why = self.exhausted(false);
                    self.record.stopped =
                        why.or(Some("the budget is too small for a further step".to_owned()));
                    break;
                }
                Ending::RateLimited { .. } if limits == RATE_LIMITS => {
                    self.record.stopped = Some("the agent's rate limit does not lift".to_owned());
                    break;
                }
                Ending::RateLimited { retry_after } => {
                    self.wait(retry_after.unwrap_or((FIRST_WAIT * (1 << limits)).min(LONGEST_WAIT)));
                    limits += 1;
                    continue;
                }
                Ending::SessionLost => {
                    self.record.task.iter_mut().for_each(|task| task.session = None);
                    "its session is gone".to_owned()
                }
                Ending::Crashed(why) => why,
            };
            crashes += 1;
            (self.host.announce)(&format!("  the agent failed: {why}"));
            self.record.stopped =
                (crashes == CRASHES).then(|| format!("the agent failed {CRASHES} times: {why}"));
        }
        self.save()
    }

    fn wait(&mut self, time: Duration) {
        let (time, start) = (self.allowance().time.map_or(time, |left| left.min(time)), Instant::now());
        (self.host.announce)(&format!("  the agent is rate-limited; waiting {} s", time.as_secs()));
        while start.elapsed() < time && !self.host.is_cancelled() {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn call(&mut self, agent: &dyn Agent, stage: Stage) -> Result<Ending, Problem> {
        let (settings, allowance) = (self.settings.at(stage), self.allowance());
        let task = self.record.task.as_ref();
        let session = task.and_then(|task| task.session.clone()).filter(|it| it.agent == settings.name);
        let reminder = session.as_ref().and_then(|_| prompts::reminder(self));
        let prompt = reminder.unwrap_or_else(|| prompts::task(self, false));
        let (folder, scratch, tools) = (self.work(), self.folder.join("agent"), self.tools());
        std::fs::create_dir_all(&scratch).map_err(|error| files::failed("create", &scratch, &error))?;
        self.record.account().calls += 1;
        self.save()?;

        let (path, progress) = (self.folder.join(store::RECORD), self.host.progress);
        let session_spend = session.as_ref().map(|session| session.spend).unwrap_or_default();
        let stage_spend = self.record.account().spend;
        let ledger = Ledger {
            record: &mut self.record,
            path: &path,
            agent: settings.name,
            stage_spend,
            session_spend,
        };
        let ledger = Mutex::new(ledger);
        let note =
            |id: Option<&str>, spend| ledger.lock().unwrap_or_else(PoisonError::into_inner).note(id, spend);
        let reply = agent.work(&Request {
            prompt: &prompt,
            folder: &folder,
            scratch: &scratch,
            model: settings.model.as_deref(),
            session: session.as_ref().map(|session| session.id.as_str()),
            session_spend,
            tools: &tools,
            allowance,
            cancel: self.host.cancel,
            // A record that cannot be stored is an error after the turn.
            observe: &|event| match event {
                Event::Session(id) => _ = note(Some(id), None),
                Event::Spent(spend) => _ = note(None, Some(spend)),
                Event::Activity(text) => progress(text),
            },
        });
        note(reply.session.as_deref(), Some(reply.spend))?;
        Ok(reply.ending)
    }

    fn tools(&self) -> ToolServer {
        let origin = &self.record.origin;
        let manifest = self.work().join(&origin.folder).join("Cargo.toml").to_string_lossy().into_owned();
        let mut args = ["specula", "mcp", "--manifest-path", &manifest].map(str::to_owned).to_vec();
        args.extend(origin.flags());
        args.extend(self.settings.secrets.iter().flat_map(|name| ["--secret".to_owned(), name.clone()]));
        ToolServer { program: self.host.program.clone(), args }
    }
}

/// Stores a turn's session and spend as they become known, so that a kill loses neither.
struct Ledger<'l> {
    record: &'l mut Record,
    path: &'l Path,
    agent: Option<AgentName>,
    /// Both before the turn.
    stage_spend: Spend,
    session_spend: Spend,
}

impl Ledger<'_> {
    fn note(&mut self, id: Option<&str>, spend: Option<Spend>) -> Result<(), Problem> {
        if let Some(task) = &mut self.record.task {
            if let Some(id) = id.filter(|id| task.session.as_ref().is_none_or(|known| known.id != *id)) {
                task.session =
                    Some(Session { agent: self.agent, id: id.to_owned(), spend: self.session_spend });
            }
            if let (Some(session), Some(spend)) = (&mut task.session, spend) {
                session.spend = self.session_spend + spend;
            }
        }
        if let Some(spend) = spend {
            self.record.account().spend = self.stage_spend + spend;
        }
        self.record.charge_time();
        files::store(self.path, &*self.record)
    }
}
