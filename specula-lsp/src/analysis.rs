//! Runs the live analysis after each edit.

use std::cmp::Reverse;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use specula_check::Package;
use specula_check::live::{self, Analysis, Request};
use specula_check::report::Origin;

use crate::server::Server;

/// Keys that come faster than this are one edit.
const DEBOUNCE: Duration = Duration::from_millis(20);
/// An analysis that takes longer shows what it has so far.
const PATIENCE: Duration = Duration::from_millis(100);
const MAX_AT_ONCE: usize = 2;
/// Parsing recurses as deeply as the code nests. Pages that are not used cost nothing.
pub(crate) const STACK: usize = 256 << 20;

type Work = Box<dyn FnOnce(&AtomicBool, &dyn Fn(&Analysis)) -> Analysis + Send>;

/// An analysis, with the number of the edit that it follows.
pub(crate) type Numbered = (u64, Arc<Analysis>);

#[derive(Default)]
pub(crate) struct Live {
    /// The number of the last edit.
    pub(crate) edit: u64,
    due: Option<Instant>,
    running: Vec<(u64, Arc<AtomicBool>)>,
    early: Option<(Instant, Numbered)>,
    pub(crate) latest: Option<Numbered>,
    /// The latest that nothing kept from reading the models. It stands in while the code is broken.
    pub(crate) outlined: Option<Numbered>,
}

impl Live {
    pub(crate) fn is_busy(&self) -> bool {
        self.due.is_some() || self.running.iter().any(|(edit, _)| *edit == self.edit)
    }

    fn show(&mut self, numbered: Numbered, is_early: bool) {
        if numbered.0 != self.edit {
            return;
        }
        // Until a derived model is ready, the older one says more.
        let lacks_models = is_early && numbered.1.models.iter().any(|model| model.origin != Origin::Written);
        if numbered.1.obstacle.is_none() && !(lacks_models && self.outlined.is_some()) {
            self.outlined = Some(numbered.clone());
        }
        (self.latest, self.early) = (Some(numbered), None);
    }

    fn reads(&self, file: &Path) -> bool {
        self.latest.as_ref().is_some_and(|(_, it)| {
            it.texts.contains_key(file) && !it.generated.iter().any(|ours| ours == file)
        })
    }
}

impl Server {
    /// An open specification that is no part of a package's models, and that we did not write.
    pub(crate) fn is_loose(&self, file: &Path) -> bool {
        let is_ours = |member: &crate::workspaces::Member| {
            file.starts_with(member.folder.join("specula")) || file.starts_with(member.project.output())
        };
        file.extension().is_some_and(|end| end == "tla" || end == "cfg")
            && self.documents.version(file).is_some()
            && !self.members.values().any(is_ours)
    }

    pub(crate) fn edited(&mut self, file: &Path) {
        self.outdate_dependents(file);
        let readers = self.live.iter().filter(|(_, live)| live.reads(file)).map(|(key, _)| key.clone());
        let owner =
            self.members.values().find(|member| member.listing.sources.iter().any(|source| source == file));
        let keys: Vec<_> = readers
            .chain(owner.map(|it| it.folder.clone()))
            .chain(self.is_loose(file).then(|| file.to_owned()))
            .collect();
        keys.iter().for_each(|key| self.analyse(key));
    }

    pub(crate) fn analyse(&mut self, key: &Path) {
        let edit = self.next_number();
        let live = self.live.entry(key.to_owned()).or_default();
        live.running.iter().for_each(|(_, cancel)| cancel.store(true, Ordering::Relaxed));
        (live.edit, live.due, live.early) = (edit, Some(Instant::now() + DEBOUNCE), None);
    }

    pub(crate) fn start_analyses(&mut self) -> Option<Instant> {
        let (now, mut has_shown) = (Instant::now(), false);
        for live in self.live.values_mut() {
            if let Some((_, early)) = live.early.take_if(|(due, _)| *due <= now) {
                live.show(early, true);
                has_shown = true;
            }
        }
        if has_shown {
            self.note_change();
        }
        let last_edit = self.live.values().map(|live| live.edit).max();
        let mut due: Vec<_> = self
            .live
            .iter()
            .filter(|(_, it)| it.due.is_some_and(|due| due <= now))
            .map(|(key, it)| (Reverse(it.edit), key.clone()))
            .collect();
        due.sort();
        for (Reverse(edit), key) in due {
            // What the user is typing in waits for no other package.
            let rivals = self.live.iter().filter(|(other, _)| Some(edit) != last_edit || **other == key);
            if rivals.map(|(_, live)| live.running.len()).sum::<usize>() < MAX_AT_ONCE {
                self.start_analysis(key);
            }
        }
        let times = self
            .live
            .values()
            .flat_map(|live| live.due.into_iter().chain(live.early.as_ref().map(|(due, _)| *due)));
        times.filter(|due| *due > now).min()
    }

    fn work(&self, key: &Path) -> Work {
        let Some(member) = self.members.get(key) else {
            let (file, unsaved) = (key.to_owned(), self.documents.unsaved());
            return Box::new(move |_, _| live::lint_file(&file, &unsaved));
        };
        let elsewhere = self.documents.unsaved().into_keys().filter(|file| self.live[key].reads(file));
        let files = member.listing.sources.iter().cloned().chain(elsewhere);
        let texts = files.filter_map(|file| Some((file.clone(), self.documents.text(&file)?))).collect();
        let (project, cargo) = (member.project.clone(), member.package().cargo.clone());
        let (cfg, scans, budget) =
            (member.cfg.clone(), member.scans.clone(), Duration::from_millis(self.settings.live_budget_ms));
        Box::new(move |cancel, early| {
            let package = &Package { project: &project, cargo: &cargo };
            live::analyse(&Request { package, cfg: &cfg, texts, scans: &scans, budget, cancel }, early)
        })
    }

    /// Each has a thread of its own, whose end frees what the Rust parser keeps.
    fn start_analysis(&mut self, key: PathBuf) {
        let (work, handle) = (self.work(&key), self.handle.clone());
        let Some(live) = self.live.get_mut(&key) else { return };
        let (edit, cancel) = (live.edit, Arc::new(AtomicBool::new(false)));
        let (running, patience) = ((edit, cancel.clone()), Instant::now() + PATIENCE);
        let started = std::thread::Builder::new().stack_size(STACK).spawn(move || {
            let update = |change: Box<dyn FnOnce(&mut Live) + Send>| {
                let key = key.clone();
                handle.change(move |server| _ = server.live.get_mut(&key).map(change));
            };
            let early = |analysis: &Analysis| {
                let numbered = (edit, Arc::new(analysis.clone()));
                update(Box::new(move |live| live.early = Some((patience, numbered))));
            };
            let analysis =
                catch_unwind(AssertUnwindSafe(|| work(&cancel, &early))).unwrap_or_else(|_| Analysis {
                    obstacle: Some("the analysis crashed; the server's log says where".to_owned()),
                    ..Analysis::default()
                });
            update(Box::new(move |live| {
                live.running.retain(|(number, _)| *number != edit);
                live.show((edit, Arc::new(analysis)), false);
            }));
        });
        if started.is_ok() {
            live.due = None;
            live.running.push(running);
        }
    }
}
