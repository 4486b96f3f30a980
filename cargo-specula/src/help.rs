//! The examples at the end of `--help`.

/// The words after `cargo specula`, and what they do. A command's help shows those that start with its name.
const EXAMPLES: [(&str, &str); 27] = [
    ("check", "find bugs, and write a failing test for each"),
    ("check --since origin/main --no-write", "gate a pull request"),
    ("check --workspace --format json", "every package, for a program to read"),
    ("check --watch", "again after every save"),
    ("merge shards --output html=report.html", "join the reports in a folder"),
    ("explain is_lost", "the one finding with that in its id"),
    ("model Quota", "the TLA+ module"),
    ("model --cfg", "its configuration"),
    ("paths", "of every action"),
    ("paths release", "of one"),
    ("mutate", "every model"),
    ("mutate Quota --timeout 30s", "one model, with a limit for each mutant"),
    ("init", "add the dependency"),
    ("init --ci --hook", "and gate pull requests and commits"),
    ("doctor --workspace", "look at every package"),
    ("trace list", "what the last check recorded"),
    ("trace show books_two --variable taken", "the steps that change a variable"),
    ("trace diff books_two 0 4", "from the start to the state after step 4"),
    ("trace eval books_two 2 'taken + 1'", "in the state after step 2"),
    ("trace validate run.ndjson", "a trace from a file"),
    ("trace debug books_two --break-if 'taken > 2'", "stop where that holds"),
    ("tla check Queue.tla", "with Queue.cfg"),
    ("tla check Queue.tla --config Big.cfg --memory 4G", "another cfg, within a limit"),
    ("tla lint Queue.tla", "without running it"),
    ("tla eval '{n * n : n \\in 1..5}'", "a constant expression"),
    ("tla compare Counter.tla 'stored >= saves' 'stored = saves'", "the new one, then the old"),
    ("completions zsh", "for a file _cargo-specula in a folder of $fpath"),
];

const FIRST_STEPS: &str = "To begin:
  cargo specula init     add the dependency; then mark a type, its steps and an invariant
  cargo specula check    find bugs, and write a failing test for each";

pub(crate) fn with_examples(specula: clap::Command) -> clap::Command {
    specula.after_help(FIRST_STEPS).mut_subcommands(|command| add(command, ""))
}

fn add(command: clap::Command, parents: &str) -> clap::Command {
    let start = format!("{parents}{} ", command.get_name());
    let own: Vec<_> = EXAMPLES.iter().filter(|(words, _)| format!("{words} ").starts_with(&start)).collect();
    let Some(width) = own.iter().map(|(words, _)| words.len()).max() else { return command };
    let mut text = "Examples:".to_owned();
    text.extend(own.iter().map(|(words, purpose)| format!("\n  cargo specula {words:width$}    {purpose}")));
    text.extend(command.get_after_help().map(|rest| format!("\n\n{rest}")));
    command.after_help(text).mut_subcommands(|inner| add(inner, &start))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_example_in_any_help_is_a_valid_command() {
        let (mut pending, mut count) = (vec![crate::command_line()], 0);
        while let Some(command) = pending.pop() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            for example in help.lines().filter_map(|line| line.strip_prefix("  cargo ")) {
                let words = shlex::split(&format!("cargo {}", example.split("  ").next().unwrap())).unwrap();
                crate::command_line()
                    .try_get_matches_from(words)
                    .unwrap_or_else(|error| panic!("{example}: {error}"));
                count += 1;
            }
            pending.extend(command.get_subcommands().cloned());
        }
        assert!(count > super::EXAMPLES.len());
    }
}
