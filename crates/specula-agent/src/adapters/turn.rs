//! One turn of any agent: its process, its log, and the allowance.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::dialect::{Dialect, Heard};
use super::family::Family;
use super::lines::{self, Journal, Stream};
use super::{Adapter, endings};
use crate::{Ending, Event, Reply, Request, Spend};

const TICK: Duration = Duration::from_millis(20);
const BETWEEN_CENSUSES: Duration = Duration::from_millis(200);
/// For the last lines, should a process that we could not trace hold the pipes open.
const LAST_WORDS: Duration = Duration::from_secs(2);
const KEPT_ERROR_LINES: usize = 12;
const LONGEST_LOG: usize = 256 << 20;

pub(super) fn take(adapter: &Adapter, dialect: &mut dyn Dialect, request: &Request<'_>) -> Reply {
    let mut turn = Turn {
        adapter,
        dialect,
        request,
        started: Instant::now(),
        heard: Heard { session: request.session.map(str::to_owned), ..Heard::default() },
        told: (request.session.map(str::to_owned), Spend::default()),
        errors: VecDeque::new(),
        journal: None,
        log: None,
        logged: 0,
    };
    let ending = turn.reason_to_stop().map_or_else(|| turn.run(), Ok).unwrap_or_else(|error| {
        Ending::Unusable(format!("cannot run {}: {error}", adapter.program.display()))
    });
    let safe = |text: &str| shorten(&adapter.secrets.redact(text), 2000);
    let ending = match ending {
        Ending::Crashed(text) => Ending::Crashed(safe(&text)),
        Ending::Unusable(text) => Ending::Unusable(safe(&text)),
        other => other,
    };
    Reply {
        spend: turn.spend(),
        session: turn.heard.session.filter(|_| ending != Ending::SessionLost),
        ending,
    }
}

struct Turn<'a> {
    adapter: &'a Adapter,
    dialect: &'a mut dyn Dialect,
    request: &'a Request<'a>,
    started: Instant,
    heard: Heard,
    /// The session and the spend that the pipeline knows of.
    told: (Option<String>, Spend),
    errors: VecDeque<String>,
    journal: Option<Journal>,
    log: Option<File>,
    logged: usize,
}

impl Turn<'_> {
    fn run(&mut self) -> io::Result<Ending> {
        if self.request.allowance.usd.is_some()
            && self.adapter.price.is_none()
            && !self.dialect.can_name_money()
        {
            return Ok(endings::no_money(self.adapter.name));
        }
        let (mut family, lines) = self.start()?;
        let mut census = Instant::now();
        let exit = loop {
            self.listen(&lines);
            if census.elapsed() > BETWEEN_CENSUSES {
                family.take_census();
                self.read_journal();
                census = Instant::now();
            }
            if let Some(status) = family.head.try_wait()? {
                break Ok(status);
            }
            if let Some(reason) = self.reason_to_stop() {
                break Err(reason);
            }
        };
        family.end(|| _ = self.listen(&lines));
        let ended = Instant::now();
        while self.listen(&lines) && ended.elapsed() < LAST_WORDS {}
        self.read_journal();
        let account = self.dialect.account().and_then(|path| std::fs::read(path).ok());
        if let Some(account) = account.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            self.dialect.read(&account, &mut self.heard);
        }
        self.tell();
        Ok(exit.map_or_else(|reason| reason, |status| self.ending(status)))
    }

    fn start(&mut self) -> io::Result<(Family, Receiver<(Stream, String)>)> {
        let Turn { adapter, request, .. } = *self;
        self.log = Some(new_log(request.scratch, &adapter.name.to_string())?);
        let mut command = Command::new(&adapter.program);
        // Some programs trust `PWD` more than their working directory.
        command.current_dir(request.folder).env("PWD", request.folder);
        // The tools would otherwise replace the traces and the report in the user's own folder.
        command.env("CARGO_TARGET_DIR", request.folder.join("target"));
        self.dialect.prepare(&mut command, adapter, request, &mut self.heard)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut family = Family::start(&mut command)?;
        let (sender, receiver) = mpsc::sync_channel(64);
        let head = &mut family.head;
        if let (Some(mut input), Some(output), Some(errors)) =
            (head.stdin.take(), head.stdout.take(), head.stderr.take())
        {
            let prompt = request.prompt.to_owned();
            std::thread::spawn(move || input.write_all(prompt.as_bytes()));
            lines::forward(output, Stream::Output, sender.clone());
            lines::forward(errors, Stream::Errors, sender);
        }
        Ok((family, receiver))
    }

    /// Takes in a line, or waits a moment. Says whether more can come.
    fn listen(&mut self, lines: &Receiver<(Stream, String)>) -> bool {
        let received = lines.recv_timeout(TICK);
        match &received {
            Ok((stream, line)) => self.take_in(*stream, line),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(TICK / 10),
        }
        self.tell();
        !matches!(received, Err(RecvTimeoutError::Disconnected))
    }

    fn take_in(&mut self, stream: Stream, line: &str) {
        let line = self.adapter.secrets.redact(line);
        let event = serde_json::from_str(&line).ok().filter(|_| stream == Stream::Output);
        let is_kept =
            self.logged < LONGEST_LOG && !event.as_ref().is_some_and(|it| self.dialect.is_fragment(it));
        if let Some(log) = self.log.as_mut().filter(|_| is_kept) {
            // A full disk is no reason to waste the turn.
            _ = log.write_all(format!("{line}\n").as_bytes());
            self.logged += line.len() + 1;
        }
        if let Some(event) = event {
            self.dialect.read(&event, &mut self.heard);
        } else if stream == Stream::Errors && !line.is_empty() {
            self.dialect.read_error(&line, &mut self.heard);
            self.errors.push_back(shorten(&line, 400));
            self.errors.drain(..self.errors.len().saturating_sub(KEPT_ERROR_LINES));
        }
    }

    fn read_journal(&mut self) {
        if self.journal.is_none() {
            self.journal = self.dialect.journal(&self.heard).and_then(|path| Journal::open(&path));
        }
        while let Some(line) = self.journal.as_mut().and_then(Journal::next_line) {
            if let Ok(event) = serde_json::from_slice(&line) {
                self.dialect.read(&event, &mut self.heard);
            }
        }
    }

    fn tell(&mut self) {
        let (observe, spend) = (self.request.observe, self.spend());
        if let Some(session) = self.heard.session.as_deref().filter(|_| self.heard.session != self.told.0) {
            observe(Event::Session(session));
            self.told.0 = Some(session.to_owned());
        }
        if spend != std::mem::replace(&mut self.told.1, spend) {
            observe(Event::Spent(spend));
        }
        if let Some(activity) = self.heard.activity.take() {
            observe(Event::Activity(&shorten(&activity.replace(char::is_control, " "), 80)));
        }
    }

    /// The user's price counts where the agent names no money.
    fn spend(&self) -> Spend {
        let spend = self.heard.spend;
        let priced = self.adapter.price.filter(|_| spend.tokens() > 0).map(|price| {
            (spend.input_tokens as f64 * price.input + spend.output_tokens as f64 * price.output) / 1e6
        });
        Spend { usd: spend.usd.filter(|usd| *usd > 0.0).or(priced).or(spend.usd), ..spend }
    }

    fn reason_to_stop(&self) -> Option<Ending> {
        let (allowance, spend) = (self.request.allowance, self.spend());
        if self.request.cancel.load(Ordering::Relaxed) {
            Some(Ending::Cancelled)
        } else if matches!(self.heard.ending, Some(Ending::Unusable(_))) {
            self.heard.ending.clone()
        } else {
            let is_over = allowance.usd.is_some_and(|most| spend.usd.unwrap_or(0.0) >= most)
                || allowance.tokens.is_some_and(|most| spend.tokens() >= most)
                || allowance.time.is_some_and(|most| self.started.elapsed() >= most);
            is_over.then_some(Ending::OverBudget)
        }
    }

    fn ending(&mut self, status: ExitStatus) -> Ending {
        let errors = self.errors.make_contiguous().join("\n");
        let stated = self.heard.ending.take().filter(|it| *it != Ending::Finished || status.success());
        let crash = || {
            if let Some(ending) = endings::refused_arguments(self.adapter.name, &errors) {
                return ending;
            }
            let said = if errors.is_empty() { String::new() } else { format!(":\n{errors}") };
            Ending::Crashed(format!("`{}` stopped before it was done ({status}){said}", self.adapter.name))
        };
        match stated.or_else(|| self.dialect.explain_exit(status.code())).unwrap_or_else(crash) {
            _ if self.request.cancel.load(Ordering::Relaxed) => Ending::Cancelled,
            Ending::Finished => self.blind_budget().unwrap_or(Ending::Finished),
            other => other,
        }
    }

    /// A budget that nothing counts against would be no limit.
    fn blind_budget(&self) -> Option<Ending> {
        let (allowance, spend, name) = (self.request.allowance, self.spend(), self.adapter.name);
        if allowance.tokens.is_some() && spend.tokens() == 0 {
            Some(endings::no_tokens(name))
        } else if allowance.usd.is_some() && spend.usd.is_none() {
            Some(endings::no_money(name))
        } else {
            None
        }
    }
}

fn new_log(scratch: &Path, agent: &str) -> io::Result<File> {
    let failed = |error: io::Error| io::Error::other(format!("no log in {}: {error}", scratch.display()));
    std::fs::create_dir_all(scratch).map_err(failed)?;
    let mut number = 0;
    loop {
        number += 1;
        match File::create_new(scratch.join(format!("{agent}-{number}.log"))) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => return created.map_err(failed),
        }
    }
}

fn shorten(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(at, _)| format!("{}…", &text[..at]))
}
