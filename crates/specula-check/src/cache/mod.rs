//! Results of earlier checks, by the content of all that they depend on.
//!
//! There are two levels. While no byte of a package's inputs has changed, its last report stands, and nothing is
//! built ([`last`]). Otherwise it is built, and each model is looked up by the tokens that it reaches ([`results`]).

mod digest;
mod environment;
mod footprint;
mod inputs;
mod last;
mod manifests;
mod memory;
mod observed;
mod reach;
mod relocate;
mod results;
mod since;
mod source;
mod store;
mod tokens;
mod watched;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use digest::{Digest, FileStates};
pub(crate) use memory::Memory;
pub(crate) use observed::Observed;
pub(crate) use results::{Key, Outputs};
pub(crate) use since::Change;
use source::Source;
use store::Store;
pub use watched::Watched;

use crate::Project;

const MOST_BYTES: u64 = 256 << 20;

/// What the packages of one check share.
pub(crate) struct Cache<'a> {
    project: &'a Project,
    store: Store,
    states: FileStates,
    configs: Vec<PathBuf>,
    environment: std::cell::OnceCell<Result<Digest, String>>,
    sources: RefCell<HashMap<Digest, Rc<Source>>>,
}

impl<'a> Cache<'a> {
    pub(crate) fn new(project: &'a Project) -> Cache<'a> {
        Cache {
            project,
            store: Store { folder: project.output().join("cache") },
            states: FileStates::default(),
            configs: environment::config_files(project.locator.root()),
            environment: Default::default(),
            sources: RefCell::default(),
        }
    }

    fn environment(&self) -> &Result<Digest, String> {
        self.environment.get_or_init(|| {
            environment::digest(&self.configs, &self.states, &self.store).map_err(|error| error.to_string())
        })
    }

    fn source(&self, bytes: &[u8]) -> Rc<Source> {
        self.sources
            .borrow_mut()
            .entry(Digest::of(bytes))
            .or_insert_with(|| Rc::new(Source::parse(bytes)))
            .clone()
    }

    pub(crate) fn trim(&self) {
        self.store.trim(MOST_BYTES);
    }
}
