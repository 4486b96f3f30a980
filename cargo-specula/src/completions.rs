//! `cargo specula completions`. Each script adds to Cargo's own completions, and replaces none.

use std::process::ExitCode;

use clap::Subcommand;
use clap_complete::aot;

#[derive(clap::Args)]
pub(crate) struct Args {
    shell: Shell,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

/// Bash has one function for each command, and Cargo's asks no subcommand.
const BASH_DISPATCH: &str = r#"
complete -p cargo >/dev/null 2>&1 || _completion_loader cargo >/dev/null 2>&1
_specula_rest=${_specula_rest-$(complete -p cargo 2>/dev/null | sed -n 's/.* -F \([^ ]*\) .*/\1/p')}
_specula_or_cargo() {
    if [[ ${COMP_WORDS[1]} == specula && $COMP_CWORD -gt 1 ]]; then
        local COMP_WORDS=(specula "${COMP_WORDS[@]:2}") COMP_CWORD=$((COMP_CWORD - 1))
        _specula specula "$2" "$3"
    elif [[ -n $_specula_rest ]]; then
        "$_specula_rest" "$@"
    fi
}
complete -r specula
complete -F _specula_or_cargo -o bashdefault -o default cargo
"#;

pub(crate) fn run(args: &Args) -> ExitCode {
    let alone = |name| crate::Command::augment_subcommands(clap::Command::new(name));
    let (shell, mut command, end) = match args.shell {
        Shell::Bash => (aot::Shell::Bash, alone("specula"), BASH_DISPATCH),
        // Cargo's completions call a function of this name.
        Shell::Zsh => (aot::Shell::Zsh, alone("cargo-specula"), ""),
        Shell::Fish => (aot::Shell::Fish, crate::command_line(), ""),
    };
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    aot::generate(shell, &mut command, name, &mut script);
    crate::terminal::print(&(String::from_utf8_lossy(&script) + end));
    ExitCode::SUCCESS
}
