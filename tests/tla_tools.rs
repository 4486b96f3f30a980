//! `tla lint` and `tla eval`, through the real binary. `eval` also shows what the front end makes of
//! instances and overrides; each expected value is TLC's.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

struct Folder(TempDir);

struct Run {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    /// A `.tla` file is given by its body.
    fn with(files: &[(&str, &str)]) -> Folder {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            let module =
                name.strip_suffix(".tla").map(|name| format!("---- MODULE {name} ----\n{text}\n====\n"));
            fs::write(folder.path().join(name), module.as_deref().unwrap_or(text)).unwrap();
        }
        Folder(folder)
    }

    fn tla(&self, arguments: &[&str], input: &str) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-specula"));
        command.args(["specula", "tla"]).args(arguments).current_dir(self.0.path()).env("NO_COLOR", "1");
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    fn assert_values(&self, cases: &[(&str, &str)]) {
        for (expression, expected) in cases {
            let run = self.tla(&["eval", expression, "--spec", "Root.tla"], "");
            assert_eq!(run.stdout.trim_end(), *expected, "{expression}\n{}", run.stderr);
        }
    }
}

const FORGETFUL: &str = "VARIABLES x, y\nInit == x = 0 /\\ y = 0\nNext == /\\ x = 0\n        /\\ x' = 1";

#[test]
fn lint_shows_the_line_and_the_edit() {
    let run = Folder::with(&[("M.tla", FORGETFUL)]).tla(&["lint", "M.tla"], "");
    assert_eq!((run.code, &*run.stdout), (1, "1 error, 0 warnings. Checked the branches of `Next`.\n"));
    for part in [
        "error[missing-unchanged]: `Next` gives `y` no next value",
        "--> M.tla:4:1",
        "4 | Next == /\\ x = 0",
        "/\\ UNCHANGED y",
    ] {
        assert!(run.stderr.contains(part), "{}", run.stderr);
    }
}

#[test]
fn lint_gives_the_same_as_json() {
    let run = Folder::with(&[("M.tla", FORGETFUL)]).tla(&["lint", "M.tla", "--format", "json"], "");
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((run.code, &*run.stderr, &report["result"]), (1, "", &json!("findings")));
    let end = json!({"file": "M.tla", "line": 5, "column": 18, "end_line": 5, "end_column": 18});
    let fix =
        json!({"title": "add `UNCHANGED y`", "location": end, "replacement": "\n        /\\ UNCHANGED y"});
    assert_eq!(report["diagnostics"][0]["fix"], fix);
}

#[test]
fn lint_exits_by_the_worst_that_it_found() {
    let sound = "VARIABLE x\nInit == x = 0\nNext == x' = x";
    let folder = Folder::with(&[
        ("Sound.tla", sound),
        ("Warned.tla", sound),
        ("Warned.cfg", "INIT Init NEXT Next CONSTANT Unused = 1"),
        ("Broken.tla", "Next == ("),
        ("Library.tla", "One == 1"),
    ]);
    let code = |arguments: &[&str]| folder.tla(&[&["lint"], arguments].concat(), "").code;
    assert_eq!(
        [code(&["Sound.tla"]), code(&["Warned.tla"]), code(&["Warned.tla", "--deny-warnings"])],
        [0, 0, 1]
    );
    assert_eq!(
        [code(&["Broken.tla"]), code(&["Absent.tla"]), code(&["Sound.tla", "--config", "absent.cfg"])],
        [2; 3]
    );
    assert!(folder.tla(&["lint", "Library.tla"], "").stdout.contains("No action was checked"));
}

#[test]
fn a_model_cannot_steer_the_terminal() {
    let run =
        Folder::with(&[("M.tla", "A == \"\u{1b}[2J\" \"\u{1b}]0;title\u{7}\"")]).tla(&["lint", "M.tla"], "");
    assert_eq!(run.code, 2);
    assert!(!run.stderr.contains(['\u{1b}', '\u{7}']), "{:?}", run.stderr);
}

#[test]
fn eval_needs_no_module() {
    let folder = Folder::with(&[]);
    assert_eq!(folder.tla(&["eval", "-1 + Cardinality(SUBSET (1..3))"], "").stdout, "7\n");
    assert_eq!(folder.tla(&["eval", "-"], "/\\ \\/ TRUE\n   \\/ TRUE\n/\\ FALSE").stdout, "FALSE\n");
    let run = folder.tla(&["eval", "PrintT(1)", "--format", "json"], "");
    assert_eq!((&*run.stdout, &*run.stderr), ("{\"result\":\"ok\",\"value\":\"TRUE\"}\n", "1\n"));
}

#[test]
fn eval_shows_where_it_fails() {
    let folder = Folder::with(&[("M.tla", "CONSTANT N\nVARIABLE x\nFirst(s) == s[1]")]);
    for (expression, shown) in
        [("First(<<>>)", "4 | First(s) == s[1]"), ("x", "is not constant"), ("N", "`N`"), ("1 +", "1 | 1 +")]
    {
        let run = folder.tla(&["eval", expression, "--spec", "M.tla"], "");
        assert!(run.code == 2 && run.stdout.is_empty() && run.stderr.contains(shown), "{}", run.stderr);
    }
}

#[test]
fn instances_substitute_without_capture() {
    let pair = "CONSTANTS A, F(_)\nPair(b) == <<A, F(b)>>\nRECURSIVE Deep(_)\nDeep(n) == IF n = {} THEN A ELSE Deep({})";
    let outer = "CONSTANT B\nWrap(x) == {x}\nIn(c) == INSTANCE Pair WITH A <- <<B, c>>, F <- Wrap\nBoth == In(0)!Pair(B)";
    let root = "EXTENDS Naturals
Plain == INSTANCE Pair WITH A <- 1, F <- LAMBDA b : b + 1
Each(G(_), b) == INSTANCE Pair WITH A <- b, F <- G
Out(B) == INSTANCE Outer
Local(b) == LET I == INSTANCE Pair WITH A <- b, F <- LAMBDA n : n * b IN I!Pair(10)
---- MODULE Inside ----
CONSTANT K
Sum == K + Plain!Deep({1})
====
Sub == INSTANCE Inside WITH K <- 5
Parts(p) == /\\ p + 1
            /\\ \\A i \\in {} : part(i) :: <<i, p>>";
    Folder::with(&[("Pair.tla", pair), ("Outer.tla", outer), ("Root.tla", root)]).assert_values(&[
        ("Plain!Pair(2)", "<<1, 3>>"),
        ("Each(LAMBDA n : n * 2, 7)!Pair(4)", "<<7, 8>>"),
        ("Each(LAMBDA n : n, 7)!Deep({1})", "7"),
        ("Out(1)!In(2)!Pair(3)", "<<<<1, 2>>, {3}>>"),
        ("Out(1)!Both", "<<<<1, 0>>, {1}>>"),
        ("{Local(b) : b \\in 2..3}", "{<<2, 20>>, <<3, 30>>}"),
        ("Sub!Sum", "6"),
        ("<<Parts(1)!1, Parts(1)!2!(5), Parts(2)!part(3)!>>, 0>>", "<<2, <<5, 1>>, 2, 0>>"),
    ]);
}

#[test]
fn overrides_reach_as_far_as_in_tlc() {
    let root = "EXTENDS A, Naturals
CONSTANT Table(_)
Same == INSTANCE A
Other == INSTANCE A WITH C <- 2
INSTANCE B WITH D <- 3
New == \"new\"
Small == 0..1
Written == <<Op, Use, label :: Same!Op, Same!Use, Other!Op, Other!Use>>
Imported == <<BOp, BUse, Inner, InnerUse>>";
    Folder::with(&[
        ("A.tla", "CONSTANT C\nOp == \"old\"\nUse == Op"),
        ("B.tla", "CONSTANT D\nBOp == \"old\"\nBUse == BOp\nInner == \"old\"\nInnerUse == Inner"),
        ("Root.tla", root),
        (
            "Root.cfg",
            "CONSTANTS C = -1 Op <- New BOp <- New Inner <- [B] New Nat <- Small Table(1) = a Table(2) = b",
        ),
    ])
    .assert_values(&[
        ("Written", r#"<<"new", "new", "old", "new", "old", "new">>"#),
        ("<<Op, Same!Op>>", r#"<<"new", "old">>"#),
        ("Imported", r#"<<"new", "old", "new", "new">>"#),
        ("<<BOp, C, Nat, Table(2)>>", r#"<<"new", -1, {0, 1}, b>>"#),
    ]);
}
