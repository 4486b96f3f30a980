//! Output, progress and Ctrl-C.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    Human,
    Json,
}

/// Colours go only to a terminal. A reader that has closed the pipe wants no more.
pub(crate) fn print(text: &str) {
    let _ = writeln!(anstream::stdout(), "{}", text.trim_end());
}

pub(crate) fn complain(text: &str) {
    let _ = writeln!(anstream::stderr(), "{}", text.trim_end());
}

/// The renderer passes some texts through as they are, and a user's strings must not steer the terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && !"\n\t".contains(character), "\u{fffd}")
}

/// The flag that the first Ctrl-C sets. A second one ends the process.
pub(crate) fn cancel_on_interrupt() -> &'static AtomicBool {
    static CANCEL: AtomicBool = AtomicBool::new(false);
    // Without the handler, the first Ctrl-C simply ends the process.
    let _ = ctrlc::set_handler(|| {
        if CANCEL.swap(true, Relaxed) {
            std::process::exit(130);
        }
    });
    &CANCEL
}

/// One line of progress on a terminal, and nothing in a pipe. Dropping it clears the line.
pub(crate) struct Status {
    on_terminal: bool,
    /// `SPECULA_PROGRESS=lines`, for a program that runs us, such as the language server.
    in_lines: bool,
}

impl Status {
    pub(crate) fn new() -> Status {
        Status {
            on_terminal: io::stderr().is_terminal()
                && std::env::var_os("TERM").is_none_or(|term| term != "dumb"),
            in_lines: std::env::var_os("SPECULA_PROGRESS").is_some_and(|form| form == "lines"),
        }
    }

    pub(crate) fn show(&self, text: &str) {
        if self.in_lines && !text.is_empty() {
            let _ = writeln!(io::stderr(), "progress: {}", printable(text));
        } else if self.on_terminal {
            // A line that wraps could not be taken back, so wrapping is off while it is written.
            let _ = write!(io::stderr(), "\r\x1b[K\x1b[?7l{}\x1b[?7h\r", printable(text));
        }
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        self.show("");
    }
}
