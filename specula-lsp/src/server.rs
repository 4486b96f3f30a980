//! The server's state, and the loop that owns it.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use lsp_types::*;
use serde_json::Value;
use specula_check::sources;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::sync::oneshot;

use crate::analysis::Live;
use crate::documents::{Documents, path_of};
use crate::features::{diagnostics, overview};
use crate::settings::Settings;
use crate::tasks::Task;
use crate::workspaces::{Member, Watcher, Workspace};

/// How often the loop looks for the report of a check that ran in a terminal. Unlike a watch on its folder,
/// this outlasts `cargo clean`.
const TICK: Duration = Duration::from_millis(400);
/// Publishing goes through every package. So it then rests for this many times as long as it took, and changes
/// gather meanwhile.
const REST: u32 = 8;

/// What the server says unasked.
pub(crate) enum Outgoing {
    Diagnostics(PublishDiagnosticsParams),
    Overview(Value),
    /// The answer to a request, which must not overtake what was said before it.
    Answer(oneshot::Sender<Value>, Value),
    RefreshLenses,
    RefreshHints,
    Show(MessageType, String),
    /// A message with one button.
    Ask {
        text: String,
        choice: &'static str,
        chosen: Box<dyn FnOnce() + Send>,
    },
    Log(String),
    Open(ShowDocumentParams),
    /// The work ends when the sender of its messages is dropped.
    Progress {
        token: ProgressToken,
        title: String,
        messages: UnboundedReceiver<String>,
    },
}

type Job = Box<dyn FnOnce(&mut Server) + Send>;

/// Runs work on the server's thread, in the order of the calls.
#[derive(Clone)]
pub(crate) struct Handle(mpsc::Sender<Job>);

impl Handle {
    pub(crate) fn change(&self, work: impl FnOnce(&mut Server) + Send + 'static) {
        _ = self.0.send(Box::new(|server| {
            server.has_changed = true;
            work(server);
        }));
    }

    pub(crate) fn read(&self, work: impl FnOnce(&Server) + Send + 'static) {
        _ = self.0.send(Box::new(|server| work(server)));
    }
}

pub(crate) struct Server {
    pub(crate) handle: Handle,
    outgoing: UnboundedSender<Outgoing>,
    pub(crate) client: ClientCapabilities,
    pub(crate) settings: Settings,
    pub(crate) documents: Documents,
    /// By manifest.
    pub(crate) workspaces: BTreeMap<PathBuf, Workspace>,
    /// The packages that depend on specula, by folder.
    pub(crate) members: BTreeMap<PathBuf, Member>,
    /// By a member's folder, or by an open specification that belongs to none.
    pub(crate) live: BTreeMap<PathBuf, Live>,
    pub(crate) tasks: BTreeMap<u64, Task>,
    pub(crate) watcher: Watcher,
    /// Numbers edits and tasks.
    counter: u64,
    has_changed: bool,
    rests_until: Instant,
    published: BTreeMap<PathBuf, PublishDiagnosticsParams>,
    overview: Value,
}

impl Server {
    pub(crate) fn spawn(outgoing: UnboundedSender<Outgoing>) -> Handle {
        let (sender, jobs) = mpsc::channel();
        let handle = Handle(sender);
        let mut server = Server {
            handle: handle.clone(),
            outgoing,
            client: ClientCapabilities::default(),
            settings: Settings::default(),
            documents: Documents::default(),
            workspaces: BTreeMap::new(),
            members: BTreeMap::new(),
            live: BTreeMap::new(),
            tasks: BTreeMap::new(),
            watcher: Watcher::new(handle.clone()),
            counter: 0,
            has_changed: false,
            rests_until: Instant::now(),
            published: BTreeMap::new(),
            overview: Value::Null,
        };
        std::thread::spawn(move || {
            let mut wake = Instant::now();
            loop {
                let first = jobs.recv_timeout(wake.saturating_duration_since(Instant::now())).ok();
                // A panic has been printed, and costs only the work in hand.
                for job in first.into_iter().chain(jobs.try_iter()) {
                    _ = catch_unwind(AssertUnwindSafe(|| job(&mut server)));
                }
                let due = catch_unwind(AssertUnwindSafe(|| server.advance())).ok().flatten();
                wake = due.into_iter().fold(Instant::now() + TICK, Instant::min);
            }
        });
        handle
    }

    /// Starts what is due, tells the client what has changed, and gives when something is due next.
    fn advance(&mut self) -> Option<Instant> {
        self.adopt_stored_reports();
        let due = [self.load_workspaces(), self.start_analyses()].into_iter().flatten().min();
        self.start_checks();
        let started = Instant::now();
        if self.has_changed && self.rests_until <= started {
            self.has_changed = false;
            self.publish();
            self.rests_until = Instant::now() + REST * started.elapsed();
        }
        due.into_iter().chain(self.has_changed.then_some(self.rests_until)).min()
    }

    fn publish(&mut self) {
        let mut present = diagnostics::all(self);
        for (file, earlier) in std::mem::take(&mut self.published) {
            let params = present.remove(&file).and_then(|found| self.parameters(&file, found));
            match params {
                Some(params) if params == earlier => _ = self.published.insert(file, params),
                Some(params) => _ = present.insert(file, params.diagnostics),
                None => {
                    let version = self.documents.version(&file);
                    self.send(Outgoing::Diagnostics(PublishDiagnosticsParams::new(
                        earlier.uri,
                        Vec::new(),
                        version,
                    )));
                }
            }
        }
        for (file, found) in present {
            if let Some(params) = self.parameters(&file, found) {
                self.send(Outgoing::Diagnostics(params.clone()));
                self.published.insert(file, params);
            }
        }

        let overview = overview::of(self);
        if overview == self.overview {
            return;
        }
        let workspace = self.client.workspace.as_ref();
        if workspace.and_then(|it| it.code_lens.as_ref()?.refresh_support) == Some(true) {
            self.send(Outgoing::RefreshLenses);
        }
        if workspace.and_then(|it| it.inlay_hint.as_ref()?.refresh_support) == Some(true) {
            self.send(Outgoing::RefreshHints);
        }
        if self.wants_overview() {
            self.send(Outgoing::Overview(overview.clone()));
        }
        self.overview = overview;
    }

    pub(crate) fn answer_overview(&mut self, reply: oneshot::Sender<Value>) {
        self.adopt_stored_reports();
        self.publish();
        self.send(Outgoing::Answer(reply, self.overview.clone()));
    }

    fn parameters(&self, file: &std::path::Path, found: Vec<Diagnostic>) -> Option<PublishDiagnosticsParams> {
        Some(PublishDiagnosticsParams::new(self.documents.uri(file)?, found, self.documents.version(file)))
    }

    pub(crate) fn wants_overview(&self) -> bool {
        self.client.experimental.as_ref().is_some_and(|it| it["speculaOverview"] == true)
    }

    pub(crate) fn send(&self, message: Outgoing) {
        _ = self.outgoing.send(message);
    }

    pub(crate) fn next_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    /// For a change that the loop makes by itself.
    pub(crate) fn note_change(&mut self) {
        self.has_changed = true;
    }

    pub(crate) fn initialize(&mut self, params: InitializeParams) {
        self.client = params.capabilities;
        params.initialization_options.into_iter().for_each(|options| self.configure(options));
        let folders = params.workspace_folders.map(|all| all.into_iter().map(|folder| folder.uri).collect());
        folders
            .unwrap_or_else(|| Vec::from_iter(params.root_uri))
            .iter()
            .for_each(|uri| self.add_folder(uri));
    }

    pub(crate) fn configure(&mut self, settings: Value) {
        // Lua has no way to tell an empty table from an empty list.
        if settings.is_null() || settings.as_array().is_some_and(Vec::is_empty) {
            return;
        }
        match serde_json::from_value(settings) {
            Ok(settings) if settings == self.settings => {}
            Ok(settings) => {
                self.settings = settings;
                self.workspaces.values_mut().for_each(Workspace::reload);
            }
            Err(error) => self.send(Outgoing::Show(
                MessageType::WARNING,
                format!("specula keeps its earlier settings: {error}"),
            )),
        }
    }

    pub(crate) fn did_open(&mut self, item: TextDocumentItem) {
        let known = |file: PathBuf| self.documents.text(&file).or_else(|| sources::read(&file));
        let before = path_of(&item.uri).and_then(known);
        let Some(file) = self.documents.open(item) else { return };
        self.discover_around(&file);
        if before != self.documents.text(&file) || self.is_loose(&file) {
            self.edited(&file);
        }
    }

    pub(crate) fn did_change(&mut self, params: DidChangeTextDocumentParams) {
        self.documents.change(params).inspect(|file| self.edited(file));
    }

    pub(crate) fn did_close(&mut self, uri: &Url) {
        let before = path_of(uri).and_then(|file| self.documents.text(&file));
        let Some(file) = self.documents.close(uri) else { return };
        self.live.remove(&file);
        if before != self.documents.text(&file).or_else(|| sources::read(&file)) {
            self.edited(&file);
        }
    }

    pub(crate) fn did_save(&mut self, uri: &Url) {
        let Some(file) = path_of(uri) else { return };
        self.changed_on_disk(&file);
        self.outdate_dependents(&file);
        let member = self.member_of(&file).filter(|member| member.listing.sources.contains(&file));
        if let Some(folder) = member.filter(|_| self.settings.check_on_save).map(|it| it.folder.clone()) {
            self.request_check(&folder, false);
        }
    }
}
