//! Finds and reads the files of a specification.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::config::Config;
use crate::parse::parse_sibling;
use crate::standard::{self, NativeModule};
use crate::syntax::{Module, Word};
use crate::tree::Name;
use crate::{
    Diagnostic, FileId, LoadError, Model, Severity, SourceMap, Spec, parse_config, parse_module, resolve,
};

/// Spans hold offsets in 32 bits, and the grammar needs a hundred times a file's size in memory.
const MAX_FILE_MIB: u64 = 32;

/// Where modules come from: text in memory, then the root module's folder, then the search path.
#[derive(Clone, Debug, Default)]
pub struct Loader {
    search_path: Vec<PathBuf>,
    overlays: FxHashMap<PathBuf, Arc<str>>,
}

/// Loads a module and a cfg from text. The module can use only the standard and community modules.
pub fn load_text(tla: &str, cfg: &str) -> Result<(Spec, Model), LoadError> {
    let (module, config) = (Path::new("<text>/spec.tla"), Path::new("<text>/spec.cfg"));
    Loader::new().overlay(module, tla).overlay(config, cfg).load_model(module, config)
}

impl Loader {
    pub fn new() -> Loader {
        Loader::default()
    }

    /// Adds a folder in which to look for modules.
    pub fn search_path(mut self, folder: impl Into<PathBuf>) -> Loader {
        self.search_path.push(folder.into());
        self
    }

    /// Makes `path`, which need not exist, read as `text`: a generated module, or an editor's unsaved file.
    pub fn overlay(mut self, path: impl AsRef<Path>, text: impl AsRef<str>) -> Loader {
        self.overlays.insert(overlay_key(path.as_ref()), text.as_ref().into());
        self
    }

    /// Loads a module with all that it needs. Its constants have no values yet.
    pub fn load(&self, root: &Path) -> Result<Spec, LoadError> {
        let mut sources = SourceMap::default();
        let parsed = self.read(&mut sources, root).and_then(|file| parse_module(&sources, file));
        let module = match parsed {
            Ok(module) => module,
            Err(error) => return Err(LoadError { sources, diagnostics: vec![error] }),
        };
        let mut loader = self.clone();
        loader.search_path.insert(0, root.parent().unwrap_or(Path::new("")).to_owned());
        let module = Arc::new(module);
        let found = FxHashMap::from_iter([(module.name.name.clone(), Found::File(module.clone()))]);
        resolve::root(sources, Library { loader, root: module.name.span.file, found }, module)
    }

    /// Loads a module and applies a cfg to it.
    pub fn load_model(&self, root: &Path, cfg: &Path) -> Result<(Spec, Model), LoadError> {
        let mut spec = self.load(root)?;
        let config = self.read_config(&mut spec.sources, cfg).map_err(|error| vec![error]);
        match config.and_then(|config| spec.configure(&config)) {
            Ok(model) => Ok((spec, model)),
            Err(diagnostics) => Err(LoadError { sources: spec.sources, diagnostics }),
        }
    }

    /// Reads and parses a cfg, for [`Spec::configure`]. `sources` is that of the specification.
    pub fn read_config(&self, sources: &mut SourceMap, cfg: &Path) -> Result<Config, Diagnostic> {
        let file = self.read(sources, cfg)?;
        parse_config(sources, file)
    }

    fn exists(&self, path: &Path) -> bool {
        self.overlays.contains_key(&overlay_key(path)) || path.is_file()
    }

    fn read(&self, sources: &mut SourceMap, path: &Path) -> Result<FileId, Diagnostic> {
        if let Some(text) = self.overlays.get(&overlay_key(path)) {
            return Ok(sources.add(path, &**text));
        }
        let fail = |severity, why: String| {
            Diagnostic::new(severity, format!("cannot read {}: {why}", path.display()), None)
        };
        let bytes = read_at_most(path, (MAX_FILE_MIB << 20) + 1)
            .map_err(|error| fail(Severity::Error, error.to_string()))?;
        if bytes.len() as u64 > MAX_FILE_MIB << 20 {
            return Err(fail(
                Severity::Unsupported,
                format!("it is larger than the limit of {MAX_FILE_MIB} MiB"),
            ));
        }
        Ok(sources.add(path, decode(&bytes)))
    }
}

fn overlay_key(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

fn read_at_most(path: &Path, limit: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut std::io::Read::take(std::fs::File::open(path)?, limit), &mut bytes)?;
    Ok(bytes)
}

/// UTF-16 if a byte-order mark says so. Otherwise UTF-8, with each byte that is not valid taken as Latin-1.
fn decode(bytes: &[u8]) -> String {
    let unit = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => {
            let mut text = String::with_capacity(bytes.len());
            for chunk in bytes.utf8_chunks() {
                text.push_str(chunk.valid());
                text.extend(chunk.invalid().iter().map(|&byte| char::from(byte)));
            }
            return text;
        }
    };
    String::from_utf16_lossy(&bytes.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect::<Vec<_>>())
}

#[derive(Clone, Debug)]
pub(crate) enum Found {
    File(Arc<Module>),
    Native(&'static NativeModule),
}

/// The modules of one specification, each parsed when it is first named.
#[derive(Clone, Debug)]
pub(crate) struct Library {
    loader: Loader,
    /// Further modules may follow the root module in its file.
    root: FileId,
    found: FxHashMap<Name, Found>,
}

impl Library {
    pub(crate) fn find(&mut self, sources: &mut SourceMap, name: &Word) -> Result<Found, Diagnostic> {
        if let Some(found) = self.found.get(&name.name) {
            return Ok(found.clone());
        }
        let native = standard::module(&name.name);
        let file_name = format!("{}.tla", name.name);
        let mut paths = self.loader.search_path.iter().map(|folder| folder.join(&file_name));
        let path = match native {
            Some(native) if !native.yields_to_file => None,
            _ => paths.find(|path| self.loader.exists(path)),
        };
        let found = match (path, native) {
            (Some(path), _) => Found::File(Arc::new(self.parse(sources, &path, name)?)),
            (None, Some(native)) => Found::Native(native),
            (None, None) => match parse_sibling(sources, self.root, &name.name) {
                Some(module) => Found::File(Arc::new(module?)),
                None => return Err(self.not_found(name)),
            },
        };
        self.found.insert(name.name.clone(), found.clone());
        Ok(found)
    }

    fn parse(&self, sources: &mut SourceMap, path: &Path, name: &Word) -> Result<Module, Diagnostic> {
        let file =
            self.loader.read(sources, path).map_err(|error| Diagnostic { span: Some(name.span), ..error })?;
        let module = parse_module(sources, file)?;
        if module.name != *name {
            let message = format!("the file `{}.tla` holds a module named `{}`", name.name, module.name.name);
            return Err(Diagnostic::error(message, module.name.span).with_fix(
                "name the module after its file",
                module.name.span,
                &*name.name,
            ));
        }
        Ok(module)
    }

    fn not_found(&self, name: &Word) -> Diagnostic {
        let folders = self.loader.search_path.iter().map(|folder| match folder.as_os_str().is_empty() {
            true => Path::new("."),
            false => folder,
        });
        let entries = folders.clone().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let mut known: Vec<String> = entries
            .filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".tla")?.to_owned()))
            .collect();
        known.extend(standard::modules().map(|module| module.name.to_owned()));
        let folders: Vec<_> = folders.map(|folder| folder.display().to_string()).collect();
        Diagnostic::error(format!("cannot find the module `{}`", name.name), name.span)
            .with_help(format!(
                "it is not built in, and there is no `{}.tla` in {}",
                name.name,
                folders.join(" or ")
            ))
            .with_similar(name, known.iter().map(String::as_str))
    }
}
