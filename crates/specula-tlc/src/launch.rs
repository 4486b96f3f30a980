//! The command lines that start TLC.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use specula_engine::{CheckOptions, Model};

use crate::stage::{Folder, checks_deadlock};
use crate::{Distributed, Error, JAR_VARIABLE, Tlc};

pub(crate) const COMPOSITION: &str = "-Dtlc2.tool.impl.Tool.cdot=true";

pub(crate) fn find_java() -> PathBuf {
    let home = env::var_os("JAVA_HOME").filter(|home| !home.is_empty());
    home.map_or_else(|| "java".into(), |home| Path::new(&home).join("bin").join("java"))
}

pub(crate) fn find_jars(named: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut jars = named.to_vec();
    if jars.is_empty() {
        let list = env::var_os(JAR_VARIABLE).unwrap_or_default();
        jars.extend(env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()));
    }
    if jars.is_empty() {
        return Err(Error::NoJar);
    }
    let absolute = |path: PathBuf| {
        let found = fs::metadata(&path).and_then(|_| std::path::absolute(&path));
        found.map_err(|source| Error::UnreadableJar { path, source })
    };
    jars.into_iter().map(absolute).collect()
}

pub(crate) fn require_supported(options: &CheckOptions) -> Result<(), Error> {
    let wishes = [
        (options.max_depth.is_some() && options.simulation.is_none(), "bound the depth; use a CONSTRAINT"),
        (options.max_states.is_some(), "bound the number of states; use a CONSTRAINT"),
        (options.keep_going, "go on to report each property once"),
        (options.collect_deadlocks > 0, "collect deadlocks"),
        (options.witnesses, "give a behaviour for each action"),
    ];
    match wishes.iter().find(|(wanted, _)| *wanted) {
        Some((_, wish)) => Err(Error::Unsupported(format!("TLC cannot {wish}"))),
        None => Ok(()),
    }
}

pub(crate) struct Launcher<'a> {
    pub(crate) tlc: &'a Tlc,
    pub(crate) model: &'a Model,
    pub(crate) options: &'a CheckOptions,
    pub(crate) folder: &'a Folder,
}

impl Launcher<'_> {
    /// TLC itself, or the server of its distributed mode.
    pub(crate) fn main(&self) -> Result<Command, Error> {
        let mut command = self.java()?;
        let root = &self.folder.root;
        if let Some(distributed) = &self.tlc.distributed {
            // Workers fetch the modules from the server by their bare names.
            command.current_dir(self.folder.path()).args(distributed.properties());
            command.args(["tlc2.tool.distributed.TLCServer", "-tool", "-metadir", "states"]);
            command.args((!checks_deadlock(self.model, self.options)).then_some("-deadlock")).arg(root);
            return Ok(command);
        }
        command.args(["tlc2.TLC", "-tool", "-workers", &self.threads().to_string()]);
        if let Some(simulation) = self.options.simulation {
            let each = simulation.behaviors.div_ceil(self.threads() as u64);
            command.args([
                "-simulate",
                &format!("num={each}"),
                "-depth",
                &(simulation.steps + 1).to_string(),
            ]);
        }
        command.args(["-seed", &self.model.host().seed.cast_signed().to_string()]);
        command.arg("-metadir").arg(self.folder.join("states")).arg(self.folder.join(root));
        Ok(command)
    }

    pub(crate) fn worker(&self, distributed: &Distributed) -> Result<Command, Error> {
        let mut command = self.java()?;
        command.args(distributed.properties());
        command.arg(format!("-Dtlc2.tool.distributed.TLCWorker.threadCount={}", self.threads()));
        command.args([Distributed::WORKER_CLASS, "127.0.0.1"]);
        Ok(command)
    }

    fn threads(&self) -> usize {
        match self.options.workers {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            workers => workers,
        }
    }

    pub(crate) fn class_path(&self) -> io::Result<OsString> {
        env::join_paths(&self.tlc.jars).map_err(io::Error::other)
    }

    fn java(&self) -> Result<Command, Error> {
        let host = self.model.host();
        let mut command = Command::new(&self.tlc.java);
        command.args(["-XX:+UseParallelGC", "-Xss16m", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8"]);
        command.args(["-Duser.language=en", "-Duser.country=US", COMPOSITION]);
        command.args(self.options.max_memory.map(|bytes| format!("-Xmx{}k", bytes / 1024)));
        for property in ["-Duser.home=", "-Djava.io.tmpdir="] {
            command.arg(OsString::from_iter([property.as_ref(), self.folder.path().as_os_str()]));
        }
        command.arg("-cp").arg(self.class_path()?).envs(host.environment.iter().cloned());
        if !host.directory.as_os_str().is_empty() {
            command.current_dir(&host.directory);
        }
        Ok(command)
    }
}
