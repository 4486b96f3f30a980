//! Runs a model on a TLC that the user names, and reads its answer into the engine's [`Outcome`].
//! It prints nothing.
//!
//! [`Tlc::check`] stands in for [`specula_engine::check`], and [`differences`] compares the two.

mod compare;
mod distributed;
mod effects;
mod error;
mod launch;
mod messages;
mod places;
mod process;
mod stage;
mod states;
mod transcript;
mod values;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use specula_engine::{CheckOptions, Model, Outcome, Progress, Verdict};

pub use compare::differences;
pub use distributed::Distributed;
pub use error::Error;
pub use transcript::Transcript;
pub use values::parse_value;

/// Names the jars where no flag does, separated like the folders of `PATH`.
pub const JAR_VARIABLE: &str = "SPECULA_TLC_JAR";

#[derive(Clone, Debug)]
pub struct Tlc {
    java: PathBuf,
    jars: Vec<PathBuf>,
    distributed: Option<Distributed>,
}

impl Tlc {
    /// From `tla2tools.jar` and any further jars, such as the community modules'. With none, those of
    /// [`JAR_VARIABLE`]. Java is that of `JAVA_HOME`, or else the one on `PATH`.
    pub fn new(jars: &[PathBuf]) -> Result<Self, Error> {
        Ok(Self { java: launch::find_java(), jars: launch::find_jars(jars)?, distributed: None })
    }

    pub fn distributed(self, distributed: Distributed) -> Self {
        Self { distributed: Some(distributed), ..self }
    }

    /// Checks everything that the model's cfg names. Setting `cancel` ends TLC.
    ///
    /// The outcome has no coverage. An option that TLC cannot honour is an error.
    pub fn check(
        &self,
        model: &Model,
        options: &CheckOptions,
        progress: &mut dyn FnMut(&Progress),
        cancel: &AtomicBool,
    ) -> Result<Outcome, Error> {
        launch::require_supported(options)?;
        effects::require_allowed(model)?;
        if self.distributed.is_some() {
            distributed::require_supported(model, options)?;
            let assumed = distributed::check_assumptions(model, cancel);
            if assumed.verdict() != Verdict::Ok {
                return Ok(assumed);
            }
        }
        let folder = stage::Folder::new(model, options)?;
        let launcher = launch::Launcher { tlc: self, model, options, folder: &folder };
        process::run(&launcher, progress, cancel)
    }
}
