//! `FUZZ_TARGET=NAME fuzz FILE...` runs a target on files. Built by `tools/fuzz/run`, it is libFuzzer's program.
#![cfg_attr(instrumented, no_main)]

use std::sync::LazyLock;

static TARGET: LazyLock<fuzz::Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    fuzz::target(&name).unwrap_or_else(|| {
        eprintln!("set FUZZ_TARGET to one of {}", fuzz::TARGETS.map(|(name, _)| name).join(", "));
        std::process::exit(2)
    })
});

#[cfg(instrumented)]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    TARGET(&String::from_utf8_lossy(bytes));
});

#[cfg(instrumented)]
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    let changed = fuzz::mutate(&String::from_utf8_lossy(&bytes[..size]), seed.into());
    match changed.filter(|text| seed % 4 > 0 && text.len() <= most) {
        Some(text) => {
            bytes[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(bytes, size, most),
    }
});

#[cfg(not(instrumented))]
fn main() -> std::io::Result<()> {
    for file in std::env::args().skip(1) {
        let is_read = TARGET(&String::from_utf8_lossy(&std::fs::read(&file)?));
        println!("{file}: {}", if is_read { "read" } else { "refused" });
    }
    Ok(())
}
