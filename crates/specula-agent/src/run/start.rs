//! The ways into a run: start, resume and fork.

use std::fs::File;
use std::path::{Path, PathBuf};

use specula_check::Project;
use specula_check::project::{AgentName, Stage};
use specula_check::report::{Fallible, Problem};

use super::record::{Goal, Progress, Record};
use super::{Choices, Run, budget, store};
use crate::copies::{self, Bench, Origin};
use crate::secrets::Secrets;
use crate::{Host, desk, files, stages};

impl<'h> Run<'h> {
    pub fn start(host: &'h Host<'h>, project: &Project, goal: Goal, choices: Choices) -> Fallible<Run<'h>> {
        let [package] = &project.packages()?[..] else {
            return Err(Problem::error("cargo", "a run is about one package")
                .help("choose it with `-p NAME`")
                .into());
        };
        let record = Record::new(Origin::of(package)?, goal, choices);
        Run::create(host, &store::runs(project), record, |run| {
            (host.progress)("copying the project");
            let (origin, original) = (&run.record.origin, &run.bench.original);
            copies::snapshot(origin, original, project.metadata.target_directory.as_std_path())?;
            run.record.relocations =
                copies::relocate(&origin.home, original, &mut run.record.progress.edits)?;
            stages::prepare(run)?;
            if run.record.goal == Goal::Whole || !run.record.progress.unmarked.is_empty() {
                run.record.issues = desk::gather(run)?;
            }
            Ok(files::store(&store::output(&run.folder, None), &run.record.progress)?)
        })
    }

    /// A new run with the output of `parent`'s stages before `from`, and a budget of its own.
    pub fn fork(host: &'h Host<'h>, parent: &Path, from: Stage, choices: Choices) -> Fallible<Run<'h>> {
        let old: Record = files::load(&parent.join(store::RECORD))?;
        let finished = store::STAGES.into_iter().rfind(|stage| *stage < from);
        if let Some(needed) = finished.filter(|_| finished > old.finished) {
            let message =
                format!("that run has not finished the stage `{needed}`, so none can start at `{from}`");
            return Err(Problem::error("run", message)
                .help("resume it, or fork from an earlier stage")
                .into());
        }
        let progress: Progress = files::load(&store::output(parent, finished))?;
        let fresh = Record::new(old.origin, old.goal, choices.over(old.choices));
        let record = Record { relocations: old.relocations, issues: old.issues, finished, progress, ..fresh };
        Run::create(host, parent.parent().unwrap_or(parent), record, |run| {
            for name in ["original", desk::FOLDER] {
                copies::restore(&parent.join(name), &Default::default(), &run.folder.join(name))?;
            }
            let kept = store::STAGES.into_iter().filter(|stage| *stage < from).map(Some).chain([None]);
            for stage in kept {
                copies::copy(&store::output(parent, stage), &store::output(&run.folder, stage))?;
            }
            Ok(())
        })
    }

    /// As it stands, for whoever does its tasks.
    pub fn open(host: &'h Host<'h>, folder: &Path) -> Fallible<Run<'h>> {
        let lock = store::lock(folder.parent().unwrap_or(folder))?;
        let mut record: Record = files::load(&folder.join(store::RECORD))?;
        // The clock runs while a task is out, and not while the run is over or stopped.
        if record.task.is_none() || record.stopped.is_some() {
            record.clock = budget::now();
        }
        Run::new(host, folder.to_owned(), record, lock)
    }

    /// Goes on after a stop or a kill. The time in between is free, and the open task gets its rounds anew.
    pub fn resume(host: &'h Host<'h>, folder: &Path, choices: Choices) -> Fallible<Run<'h>> {
        let lock = store::lock(folder.parent().unwrap_or(folder))?;
        let mut record: Record = files::load(&folder.join(store::RECORD))?;
        (record.choices, record.clock) = (choices.over(record.choices), budget::now());
        if let (Some(_), Some(task)) = (record.stopped.take(), &mut record.task) {
            task.failures.clear();
        }
        Run::new(host, folder.to_owned(), record, lock)
    }

    /// A run that cannot be filled leaves nothing behind.
    fn create(
        host: &'h Host<'h>,
        runs: &Path,
        record: Record,
        fill: impl FnOnce(&mut Run<'h>) -> Fallible<()>,
    ) -> Fallible<Run<'h>> {
        let lock = store::lock(runs)?;
        let mut run = Run::new(host, store::next_folder(runs), record, lock)?;
        // A run about a change may turn out to need no agent.
        if run.record.goal == Goal::Whole {
            let stages = store::STAGES.into_iter().filter(|stage| Some(*stage) > run.record.finished);
            stages
                .filter(|stage| !run.is_handed_off(*stage))
                .try_for_each(|stage| run.agent(stage).map(drop))?;
        }
        run.allowance();
        fill(&mut run).inspect_err(|_| _ = files::remove(&run.folder))?;
        run.save()?;
        Ok(run)
    }

    fn new(host: &'h Host<'h>, folder: PathBuf, record: Record, lock: File) -> Fallible<Run<'h>> {
        let project = Project::open(record.origin.selection(&record.origin.home))?;
        let settings = record.choices.settings(&project.packages()?[0])?;
        let is_unmetered =
            store::STAGES.iter().all(|stage| settings.at(*stage).name == Some(AgentName::External));
        if is_unmetered && (record.choices.usd.is_some() || record.choices.tokens.is_some()) {
            let problem = Problem::error("usage", "in hand-off mode, money and tokens cannot be counted");
            return Err(problem.help("limit the run with `--max-minutes` or `--max-rounds`").into());
        }
        let guidance = settings.guidance.as_deref().map(specula_check::files::read).transpose()?;
        let bench = Bench::new(host, record.origin.clone(), &folder, Secrets::new(&settings));
        Ok(Run { host, folder, record, settings, guidance, bench, project, _lock: lock })
    }

    pub(super) fn is_handed_off(&self, stage: Stage) -> bool {
        self.settings.at(stage).name == Some(AgentName::External)
    }
}

impl Record {
    fn new(origin: Origin, goal: Goal, choices: Choices) -> Record {
        let (relocations, issues, finished, progress, task, spend, stopped) = Default::default();
        let clock = budget::now();
        Record { origin, goal, choices, relocations, issues, finished, progress, task, spend, clock, stopped }
    }
}
