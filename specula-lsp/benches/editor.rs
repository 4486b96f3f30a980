//! How long the editor waits, measured at the client's end of the pipe: `cargo bench -p specula-lsp`.
//!
//! It exits with 1 if a figure misses its target. CPU time and memory need Linux.

#![allow(dead_code, reason = "the tests use the rest of their client")]

#[path = "../tests/protocol/client.rs"]
mod client;
#[path = "../tests/protocol/package.rs"]
mod package;

use std::fmt::Write;
use std::process::ExitCode;
use std::time::Instant;

use client::Editor;
use package::{BUG, FIX, LIB, Package, QUOTA};
use serde_json::{Value, json};

const EDITS: usize = 30;
const LINES: usize = 200_000;

/// Of all the server's threads, living or not, in milliseconds. The kernel counts in hundredths of a second.
fn cpu_time(editor: &Editor) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", editor.server.id())).unwrap_or_default();
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    10.0 * fields.skip(11).take(2).filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>()
}

fn peak_mib(editor: &Editor) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", editor.server.id())).unwrap_or_default();
    let kib =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    kib.unwrap_or(f64::NAN) / 1024.0
}

fn timed(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1000.0
}

/// Judges the 95th percentile.
fn show(what: &str, mut times: Vec<f64>, cpu: f64, target: f64) -> bool {
    times.sort_by(f64::total_cmp);
    let (count, median, high) = (times.len(), times[times.len() / 2], times[times.len() * 95 / 100]);
    let each = cpu / count as f64;
    println!(
        "{what:<46} median {median:7.2} ms, 95% {high:7.2} ms, CPU {each:7.2} ms, of {count:5}; target {target} ms"
    );
    high <= target
}

/// From typing `wrong` for `right` in `file` until the violation is on the Rust line.
fn edits(what: &str, editor: &mut Editor, file: &str, (right, wrong): (&str, &str)) -> bool {
    let (mut times, before) = (Vec::new(), cpu_time(editor));
    for _ in 0..EDITS {
        assert_eq!(editor.marks(LIB), [""; 0]);
        times.push(timed(|| {
            _ = editor.edit(file, right, wrong).until(|editor| !editor.diagnostics(LIB).is_empty())
        }));
        editor.settle();
        assert_eq!(editor.diagnostics(LIB)[0]["code"], "unconfirmed");
        editor.edit(file, wrong, right).settle();
    }
    // Each round has two edits.
    show(what, times, (cpu_time(editor) - before) / 2.0, 200.0)
}

fn during_a_check() -> bool {
    package::cargo_specula();
    let package = Package::example("bench-check", "lost-update");
    let mut editor = Editor::on(&package.root, LIB);
    editor.execute(&json!({ "command": "specula.check" }));
    let (mut hovers, mut lenses, before) = (Vec::new(), Vec::new(), cpu_time(&editor));
    while editor.request("specula/overview", Value::Null)["isIdle"] != true {
        hovers.push(timed(|| assert!(editor.at("hover", LIB, "Write, {").is_object())));
        lenses.push(timed(|| assert!(editor.at("codeLens", LIB, "")[0].is_object())));
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert!(editor.marks(LIB)[0].starts_with("reproduced"));
    // Each round has three requests.
    let cpu = (cpu_time(&editor) - before) / 3.0;
    show("hover while a check runs", hovers, cpu, 20.0) & show("lenses while a check runs", lenses, cpu, 20.0)
}

/// Ordinary code: types with methods, whose names other modules use too.
fn filler(module: usize) -> String {
    let mut text = "use std::collections::{BTreeMap, BTreeSet};\n\n".to_owned();
    for number in 0..16 {
        let (name, inner) =
            (format!("Ledger{module}x{number}"), format!("Ledger{module}x{}", (number + 1) % 16));
        _ = write!(
            text,
            "/// Keeps the sums of its clients.
#[derive(Clone, Debug, Default)]
pub struct {name} {{
    sums: BTreeMap<u8, u64>,
    holders: BTreeSet<u8>,
    next: Option<Box<{inner}>>,
}}

impl {name} {{
    pub fn acquire(&mut self, client: u8, amount: u64) -> Result<u64, String> {{
        if !self.holders.insert(client) && amount > {number} {{
            return Err(format!(\"client {{client}} has asked for {{amount}} twice\"));
        }}
        let sum = self.sums.entry(client).or_insert(0);
        *sum = sum.checked_add(amount).ok_or_else(|| \"overflow\".to_owned())?;
        Ok(*sum)
    }}

    pub fn len(&self) -> usize {{
        match &self.next {{
            Some(next) => next.len() + self.sums.values().filter(|sum| **sum > 0).count(),
            None => self.holders.len(),
        }}
    }}
}}

"
        );
    }
    text
}

/// Every package depends on specula, and has the quota's bug.
fn large_workspace(packages: usize) -> bool {
    let name = format!("bench-large-{packages}");
    let whole = Package::library(&name, "");
    let (manifest, mut lines) = (whole.read("Cargo.toml").replace("[workspace]", ""), 0);
    std::fs::remove_dir_all(whole.root.join("src")).unwrap();
    whole.write("Cargo.toml", "[workspace]\nresolver = \"2\"\nmembers = [\"part*\"]\n");
    for part in 0..packages {
        let mut root = QUOTA.to_owned();
        for module in 0.. {
            if lines >= LINES * (part + 1) / packages {
                break;
            }
            let text = filler(module);
            lines += text.lines().count();
            whole.write(format!("part{part}/src/module{module}.rs"), &text);
            _ = writeln!(root, "pub mod module{module};");
        }
        whole.write(format!("part{part}/{LIB}"), &root);
        whole.write(
            format!("part{part}/Cargo.toml"),
            &manifest.replace("\"demo\"", &format!("\"part{part}\"")),
        );
    }
    let started = Instant::now();
    let mut editor = Editor::start(&whole.root);
    editor.until(|editor| {
        (0..packages).all(|part| !editor.diagnostics(&format!("part{part}/{LIB}")).is_empty())
    });
    let what = format!("{lines} lines in {packages}: all diagnosed");
    let is_fast = show(&what, vec![started.elapsed().as_secs_f64() * 1000.0], cpu_time(&editor), 2000.0);

    let file = format!("part0/{LIB}");
    editor.open(&file).settle();
    let (mut times, before) = (Vec::new(), cpu_time(&editor));
    for _ in 0..EDITS {
        times.push(timed(|| {
            _ = editor.edit(&file, BUG, FIX).until(|editor| editor.diagnostics(&file).is_empty())
        }));
        times.push(timed(|| {
            _ = editor.edit(&file, FIX, BUG).until(|editor| !editor.diagnostics(&file).is_empty())
        }));
    }
    let is_live = show("  an edit there", times, cpu_time(&editor) - before, 200.0);
    println!("  peak memory, after those edits: {:.0} MiB; target 200 MiB", peak_mib(&editor));
    is_fast & is_live & (peak_mib(&editor) <= 200.0 || !cfg!(target_os = "linux"))
}

fn main() -> ExitCode {
    let quota = Package::library("bench-quota", &QUOTA.replace(BUG, FIX));
    let mut is_met = edits("edit to diagnostic: quota", &mut Editor::on(&quota.root, LIB), LIB, (FIX, BUG));

    // The example has its bug in both the code and the written model, so both are mended first.
    const TLA: &str = "specula/counter/Counter.tla";
    let counter = Package::example("bench-lost-update", "lost-update");
    let in_code = ("row.stored = row.stored + 1;", "row.stored = seen + 1;");
    let in_model = ("stored' = stored + 1", "stored' = seen[actor][1] + 1");
    let mut editor = Editor::on(&counter.root, LIB);
    editor.edit(LIB, in_code.1, in_code.0).open(TLA).edit(TLA, in_model.1, in_model.0).settle();
    is_met &= edits("edit to diagnostic: lost-update, in Rust", &mut editor, LIB, in_code);
    is_met &= edits("edit to diagnostic: lost-update, in TLA+", &mut editor, TLA, in_model);

    is_met &= large_workspace(1) & large_workspace(40) & during_a_check();
    ExitCode::from(u8::from(!is_met))
}
