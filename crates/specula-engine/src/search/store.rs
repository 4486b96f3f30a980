//! Holds the states that wait to be explored, in blocks: as they are, packed, or packed and on disk.
//!
//! Workers write and read the blocks themselves. A packed block shares nothing with the worker that made
//! it, so no two workers count references to one value.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::value::pack::{Packer, Unpacker, Word};
use crate::{State, Value};

/// A block ends at this many states or words.
const BLOCK_STATES: usize = 512;
const BLOCK_WORDS: usize = 1 << 18;
/// The bytes of blocks that are held in memory: this share of the limit, and at most so many.
const SHARE_OF_MEMORY: u64 = 256;
const MAX_HELD: u64 = 16 << 20;
/// A file is deleted once all its states are explored. Later files are larger, so that few are open.
const FIRST_FILE: u64 = 64 << 20;

pub(super) struct Store {
    max_held: usize,
    held: Arc<AtomicUsize>,
    disk: Mutex<Disk>,
    /// Why the disk cannot be used.
    pub failure: OnceLock<String>,
}

#[derive(Default)]
struct Disk {
    file: Option<Arc<Mutex<File>>>,
    length: u64,
    written: u64,
}

pub(super) struct Block {
    pub len: usize,
    content: Content,
}

/// Packed states are a reference for each variable of each, and then the nodes.
enum Content {
    Plain(Vec<State>),
    Held(Vec<Word>, Arc<AtomicUsize>),
    Spilled { file: Arc<Mutex<File>>, offset: u64, words: usize },
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Content::Held(words, held) = &self.content {
            held.fetch_sub(size_of_val(&words[..]), Relaxed);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Store {
    pub(super) fn new(max_memory: Option<u64>) -> Self {
        let max_held = max_memory.map_or(MAX_HELD, |limit| MAX_HELD.min(limit / SHARE_OF_MEMORY)) as usize;
        Self { max_held, held: Arc::default(), disk: Mutex::default(), failure: OnceLock::new() }
    }

    fn keep(&self, words: Vec<Word>) -> Content {
        if self.held.load(Relaxed) > self.max_held && self.failure.get().is_none() {
            match self.spill(&words) {
                Ok(spilled) => return spilled,
                Err(error) => self.fail("written to", &error),
            }
        }
        self.held.fetch_add(size_of_val(&words[..]), Relaxed);
        Content::Held(words, self.held.clone())
    }

    fn spill(&self, words: &[Word]) -> io::Result<Content> {
        let (mut disk, bytes) = (lock(&self.disk), words.as_flattened());
        let file = match disk.file.clone().filter(|_| disk.length < FIRST_FILE.max(disk.written / 32)) {
            Some(file) => file,
            None => {
                disk.length = 0;
                disk.file.insert(Arc::new(Mutex::new(tempfile::tempfile()?))).clone()
            }
        };
        let offset = disk.length;
        disk.length += bytes.len() as u64;
        disk.written += bytes.len() as u64;
        drop(disk);
        at(&file, offset)?.write_all(bytes)?;
        Ok(Content::Spilled { file, offset, words: words.len() })
    }

    fn fail(&self, how: &str, error: &io::Error) {
        let folder = tempfile::env::temp_dir();
        self.failure.get_or_init(|| {
            format!("the states that wait to be explored could not be {how} {}: {error}", folder.display())
        });
    }
}

fn at(file: &Mutex<File>, offset: u64) -> io::Result<MutexGuard<'_, File>> {
    let mut file = lock(file);
    file.seek(SeekFrom::Start(offset)).map(|_| file)
}

/// Collects the new states that one worker finds, in order.
#[derive(Default)]
pub(super) struct Writer {
    blocks: Vec<Arc<Block>>,
    pub plain: Vec<State>,
    packer: Packer,
    references: Vec<Word>,
    packed: usize,
}

impl Writer {
    pub(super) fn push(&mut self, store: &Store, state: State) {
        self.end_packed(store);
        self.plain.push(state);
    }

    #[inline]
    pub(super) fn pack<'v>(&mut self, store: &Store, values: impl Iterator<Item = &'v Value>) {
        self.end_plain();
        self.references.extend(values.map(|value| self.packer.pack(value)));
        self.packed += 1;
        if self.packed >= BLOCK_STATES || self.packer.nodes().len() >= BLOCK_WORDS {
            self.end_packed(store);
        }
    }

    pub(super) fn finish(&mut self, store: &Store) -> Vec<Arc<Block>> {
        self.end_plain();
        self.end_packed(store);
        mem::take(&mut self.blocks)
    }

    #[inline]
    fn end_plain(&mut self) {
        if !self.plain.is_empty() {
            let states = mem::take(&mut self.plain);
            self.blocks.push(Arc::new(Block { len: states.len(), content: Content::Plain(states) }));
        }
    }

    fn end_packed(&mut self, store: &Store) {
        if self.packed > 0 {
            let content = store.keep([&self.references, self.packer.nodes()].concat());
            self.blocks.push(Arc::new(Block { len: mem::take(&mut self.packed), content }));
            self.references.clear();
            self.packer.clear();
        }
    }
}

#[derive(Default)]
pub(super) struct Reader {
    unpacker: Unpacker,
    /// The last block that was read from disk.
    loaded: Option<Arc<Block>>,
    buffer: Vec<Word>,
    state: Vec<Value>,
}

impl Block {
    pub(super) fn plain(&self, position: usize) -> Option<&State> {
        if let Content::Plain(states) = &self.content { states.get(position) } else { None }
    }
}

impl Reader {
    /// One state of a block. `follows` says that the state before it was the last to be read.
    /// `None` if the disk fails.
    #[inline]
    pub(super) fn state<'s>(
        &'s mut self,
        store: &Store,
        block: &'s Arc<Block>,
        position: usize,
        variables: usize,
        follows: bool,
    ) -> Option<&'s [Value]> {
        let words = match &block.content {
            Content::Plain(states) => return Some(states[position].values()),
            Content::Held(words, _) => words,
            Content::Spilled { file, offset, words } => {
                if !self.loaded.as_ref().is_some_and(|loaded| Arc::ptr_eq(loaded, block)) {
                    self.loaded = None;
                    self.buffer.resize(*words, Word::default());
                    let read = at(file, *offset)
                        .and_then(|mut file| file.read_exact(self.buffer.as_flattened_mut()));
                    read.map_err(|error| store.fail("read back from", &error)).ok()?;
                    self.loaded = Some(block.clone());
                }
                &self.buffer
            }
        };
        let (references, nodes) = words.split_at(block.len * variables);
        self.state.resize(variables, Value::FALSE);
        for (value, at) in self.state.iter_mut().zip(position * variables..) {
            if !follows || references[at] != references[at - variables] {
                *value = self.unpacker.unpack(nodes, references[at]);
            }
        }
        Some(&self.state)
    }
}
