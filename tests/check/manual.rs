//! Does what the README and the tutorial show, and expects what they say.

use std::path::Path;
use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::project::{Project, Ran};

/// The language and the text of each fenced block.
fn blocks(page: &str) -> Vec<(String, String)> {
    let events: Vec<_> = Parser::new(page).collect();
    let block = |pair: &[Event<'_>]| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), Event::Text(text)] => {
            Some((language.to_string(), text.to_string()))
        }
        _ => None,
    };
    events.windows(2).filter_map(block).collect()
}

/// Each line that is shown must be printed, in that order. `…` stands for any text.
#[track_caller]
fn assert_shows(ran: &Ran, shown: &str) {
    let printed = format!("{}{}", ran.stdout, ran.stderr);
    let mut lines = printed.lines();
    for wanted in shown.lines().filter(|line| !line.trim().is_empty()) {
        let fits = |line: &str| match wanted.split_once('…') {
            Some((start, end)) => line.starts_with(start) && line.ends_with(end),
            None => line == wanted,
        };
        assert!(wanted.trim() == "…" || lines.any(fits), "no {wanted:?} at its place in\n{printed}");
    }
}

#[test]
fn the_readme_s_first_command_prints_what_it_shows() {
    let blocks = blocks(include_str!("../../README.md"));
    let command = blocks[0].1.lines().next().unwrap().split_once(" -- specula ").unwrap().1;
    let (words, example) = command.split_once(" --manifest-path examples/").unwrap();
    let project = Project::example(example.strip_suffix("/Cargo.toml").unwrap());
    assert_shows(&project.specula(&[words]).exits(1), &blocks[1].1);
}

/// A `rust` block is the file that its first line names, and a `diff` an edit of that file. In a `console` block
/// each command must exit with 0, or as its comment says.
#[test]
fn the_tutorial_leads_from_a_new_crate_to_a_gated_pull_request() {
    // Outside this workspace, which `cargo new` would add the crate to.
    let home = tempfile::tempdir().unwrap();
    let mut project = Project { root: home.path().to_owned() };
    let beside = Path::new(env!("CARGO_BIN_EXE_cargo-specula")).parent().unwrap().to_owned();
    let known = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths([beside].into_iter().chain(std::env::split_paths(&known))).unwrap();
    let settings = home.path().join("gitconfig");
    std::fs::write(&settings, "[user]\nname = test\nemail = test@example.com").unwrap();

    let (mut file, mut commands) = (String::new(), 0);
    for (language, text) in blocks(include_str!("../../docs/tutorial.md")) {
        match language.as_str() {
            "rust" => {
                file = text.lines().next().unwrap().strip_prefix("// ").unwrap().to_owned();
                project.write(&file, &text);
            }
            "diff" => text.split("@@\n").for_each(|hunk| {
                let side = |other| hunk.lines().filter(move |line| !line.starts_with(other));
                let [before, after] = ['+', '-'].map(|other| {
                    side(other).map(|line| format!("{}\n", line.get(1..).unwrap_or(""))).collect::<String>()
                });
                project.edit(&file, &before, &after);
            }),
            "console" => {
                for step in format!("\n{text}").split("\n$ ").skip(1) {
                    let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
                    if let Some(folder) = line.strip_prefix("cd ") {
                        project.root.push(folder);
                        continue;
                    }
                    let code = line.split_once("# exits ").map_or(0, |(_, code)| code.parse().unwrap());
                    let mut shell = Command::new("sh");
                    shell.args(["-c", line]).env("PATH", &path).env("GIT_CONFIG_GLOBAL", &settings);
                    assert_shows(&project.run(&mut shell).exits(code), shown);
                    commands += 1;
                }
            }
            other => panic!("a `{other}` block of the tutorial is not tested"),
        }
    }
    assert!(commands > 10 && project.root.join(".github/workflows/specula.yml").exists());
}
