//! Every format of the report, read back by a parser of that format.

use std::path::{Path, PathBuf};
use std::process::Command;

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use crate::project::{Project, Ran};

/// What each format would act on.
const ODD: &str = "</script><b x=\"'\">&amp; ]]> %0A | ``` `a` [l](u) *e* {0} \\ ##[error]\n::error::x\n# h \u{1b}[2J\u{0}\u{7f}\u{9b}\u{ffff}\r.";
/// The part of it that has no control characters and no line break.
const VISIBLE: &str = "</script><b x=\"'\">&amp; ]]> %0A | ``` `a` [l](u) *e* {0} \\ ##[error]";
const FOLDER: &str = "a b,c#d";

fn specula(project: &Project, arguments: &[&str], summary: &str) -> Ran {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-specula"));
    command.arg("specula").args(arguments).args(["--manifest-path", &format!("{FOLDER}/Cargo.toml")]);
    for format in ["human", "json", "sarif", "junit", "markdown", "html"] {
        command.args(["--output", &format!("{format}=out/{format}")]);
    }
    let job =
        [("GITHUB_SERVER_URL", "https://git.example"), ("GITHUB_REPOSITORY", "o/r"), ("GITHUB_SHA", "abc")];
    project.run(command.envs(job).env("GITHUB_STEP_SUMMARY", summary).env("GITHUB_ACTIONS", "true"))
}

/// The commands that the runner of GitHub Actions would obey.
fn commands(log: &str) -> Vec<&str> {
    let (mut obeyed, mut resume) = (Vec::new(), None);
    for line in log.split(['\n', '\r']).map(str::trim_start) {
        match (line.strip_prefix("::stop-commands::"), &resume) {
            (_, Some(token)) => resume = resume.clone().filter(|_| line != token),
            (Some(token), None) => resume = Some(format!("::{token}::")),
            _ => obeyed.extend((line.starts_with("::") || line.contains("##[")).then_some(line)),
        }
    }
    assert_eq!(resume, None);
    obeyed
}

fn xml(text: &str) -> roxmltree::Document<'_> {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    roxmltree::Document::parse_with_options(text, options).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn text_of(node: roxmltree::Node<'_, '_>) -> String {
    node.descendants().filter(|node| node.is_text()).filter_map(|node| node.text()).collect()
}

/// The text of the page, which must stand by itself and have no link that leads nowhere.
pub(crate) fn page_text(html: &str) -> String {
    let page = xml(html);
    for node in page.descendants().filter(|node| node.is_element()) {
        assert!(
            !["script", "link", "img", "iframe"].contains(&node.tag_name().name())
                && !node.has_attribute("x")
        );
        if let Some(anchor) = node.attribute("href").and_then(|target| target.strip_prefix('#')) {
            assert_eq!(
                page.descendants().filter(|node| node.attribute("id") == Some(anchor)).count(),
                1,
                "{anchor}"
            );
        }
    }
    text_of(page.descendants().find(|node| node.has_tag_name("body")).unwrap())
}

/// The text of the summary, and its headings.
fn summary_text(markdown: &str) -> (String, usize) {
    let (mut text, mut headings) = (String::new(), 0);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_GFM) {
        match event {
            Event::Text(part) => text += &part,
            Event::Code(part) => text += &format!("`{part}`"),
            Event::Html(tag) | Event::InlineHtml(tag) => assert_eq!(&*tag, "<br>"),
            Event::Start(Tag::Heading { .. }) => headings += 1,
            Event::Start(Tag::Link { dest_url, .. }) => {
                assert!(dest_url.starts_with("https://git.example/o/r/blob/abc/"))
            }
            Event::Start(Tag::Emphasis | Tag::Image { .. }) => panic!("text became markup:\n{markdown}"),
            _ => {}
        }
    }
    (text, headings)
}

/// The schema is OASIS's, as the crate `serde-sarif` ships it. That is downloaded, and never compiled.
fn sarif_schema(project: &Project) -> Option<PathBuf> {
    let manifest = "[package]\nname = \"schema\"\nedition = \"2021\"\n[lib]\npath = \"lib.rs\"\n\
                    [dependencies]\nserde-sarif = \"=0.8.0\"\n[workspace]";
    project.write("schema/Cargo.toml", manifest);
    let arguments = ["metadata", "--format-version=1", "--manifest-path=schema/Cargo.toml"];
    let metadata =
        Some(project.run(Command::new(env!("CARGO")).args(arguments))).filter(|ran| ran.code == 0)?.json();
    let found = metadata["packages"].as_array()?.iter().find(|package| package["name"] == "serde-sarif")?;
    Some(Path::new(found["manifest_path"].as_str()?).with_file_name("src/schema.json"))
}

fn validate_sarif(project: &Project, valid: &[String]) {
    let pythons = ["python3", "/usr/bin/python3"].into_iter();
    let has_validator = |python: &&str| {
        Command::new(python).args(["-c", "import jsonschema"]).output().is_ok_and(|it| it.status.success())
    };
    let Some((python, schema)) =
        pythons.filter(has_validator).take(1).find_map(|it| Some((it, sarif_schema(project)?)))
    else {
        return eprintln!("skipped: SARIF's schema needs Python's jsonschema and the crate serde-sarif");
    };
    let script = "import json, sys, jsonschema\nschema, log = (json.load(open(f, encoding='utf-8')) for f in sys.argv[1:])\n\
                  jsonschema.Draft7Validator(schema).validate(log)";
    let validate = |log: &str| {
        project
            .write("log.sarif", log)
            .run(Command::new(python).args(["-c", script]).arg(&schema).arg("log.sarif"))
    };
    valid.iter().for_each(|log| _ = validate(log).exits(0));
    validate(&valid[0].replace("startLine", "firstLine")).exits(1).says("firstLine");
}

/// Gives the report all that the gate and the scenarios can add, with odd text wherever a user's may stand.
fn enrich(report: &mut Value) {
    let mut old = report["findings"][0].clone();
    let place = old["location"].clone();
    (old["id"], old["status"], old["is_new"]) = (json!("old.one"), json!("accepted"), json!(false));
    (old["property"], old["message"], old["notes"]) = (json!(ODD), json!(ODD), json!([ODD]));
    (old["steps"][0]["action"], old["steps"][0]["actor"], old["start"][0]["value"]) =
        (json!(ODD), json!(ODD), json!(ODD));
    old["steps"][0]["changes"] = json!([{"variable": ODD, "from": ODD, "to": ODD}]);
    old["location"] = json!({"file": ODD.replace('\0', ""), "line": 1});
    (report["findings"][0]["is_new"], report["findings"][0]["scenario"]) = (json!(true), json!("rush_hour"));
    report["findings"].as_array_mut().unwrap().push(old);
    report["problems"] = json!([{"verdict": "weak", "code": "odd", "message": ODD, "location": null, "steps": [],
        "labels": [{"location": place, "message": ODD}], "notes": [ODD], "help": ODD, "output": ODD}]);
    report["acceptances"] = json!([
        {"id": "old.one", "message": ODD, "reason": "known for long", "is_new": false},
        {"id": "new.one", "message": "a bound was lowered", "reason": ODD, "is_new": true},
    ]);
    let model = &mut report["models"][0];
    (model["cached"], model["bounds"], model["name"]) =
        (json!(true), json!([ODD]), json!(format!("Gate_{ODD}")));
    model["scenarios"] =
        json!([{"name": "quiet_night", "statement": ODD, "operations": [ODD], "distinct_states": 7}]);
    (report["scope"]["skipped"], report["scope"]["since"]) = (json!(["elsewhere"]), json!(ODD));
    report["not_covered"] = json!([ODD, "- item", "    1. code"]);
}

#[test]
fn each_format_says_all_and_keeps_text_as_text() {
    let source = format!(
        "#[specula::state]
#[derive(Default)]
pub struct Gate {{ inside: u8 }}
impl Gate {{
    #[specula::action]
    pub fn enter(&mut self) {{ // {VISIBLE}
        assert!(self.inside < 2, {:?});
        self.inside += 1;
    }}
    #[specula::invariant]
    fn has_room(&self) -> bool {{ self.inside < 3 }}
}}",
        ODD.replace('\0', "").replace('{', "{{").replace('}', "}}")
    );
    let project = Project::library("");
    let manifest = project.read("Cargo.toml");
    project.remove("Cargo.toml").write(&format!("{FOLDER}/Cargo.toml"), &manifest);
    project.write(&format!("{FOLDER}/src/lib.rs"), &source).write("summary.md", "earlier\n\n");
    project.run(Command::new("git").args(["init", "-q"])).exits(0);

    let ran = specula(&project, &["check", "--shard", "1/1", "--format", "github"], "summary.md").exits(1);
    let [annotation] = commands(&ran.stdout)[..] else { panic!("{}", ran.stdout) };
    assert!(annotation.starts_with("::error file=a b%2Cc#d/src/lib.rs,line="), "{annotation}");
    assert!(annotation.contains("%250A") && annotation.contains("%0A"), "{annotation}");
    assert_eq!(project.read("summary.md"), format!("earlier\n\n{}", project.read("out/markdown")));
    assert!(project.read("out/markdown").contains("/blob/abc/a%20b%2Cc%23d/src/lib.rs#L"));
    assert_eq!(project.read("target/specula/report.html"), project.read("out/html"));
    assert!(
        page_text(&project.read("out/html")).contains(&format!("pub fn enter(&mut self) {{ // {VISIBLE}"))
    );
    let first_sarif = project.read("out/sarif");
    let result = &serde_json::from_str::<Value>(&first_sarif).unwrap()["runs"][0]["results"][0];
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "a%20b%2Cc%23d/src/lib.rs"
    );
    assert_eq!(result["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap().len(), 3);
    let mut report: Value = serde_json::from_str(&project.read("out/json")).unwrap();
    let share = |count, percent| json!({"count": count, "of": 1, "percent": percent});
    assert_eq!(report["figures"][0]["actions_run"], share(1, 100));
    assert_eq!(report["figures"][0]["invariants_hold"], json!({"count": 1, "of": 2, "percent": 50}));

    enrich(&mut report);
    project.write("shard.json", &report.to_string());
    let log = specula(&project, &["merge", "shard.json", "--format", "github"], "summary.md").exits(1).stdout;
    let kinds: Vec<_> = commands(&log).iter().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(kinds, ["::warning", "::error", "::notice", "::error"], "{log}");
    let human = specula(&project, &["merge", "shard.json"], "").exits(1).stdout;
    assert_eq!(commands(&human), [""; 0]);

    let [json, sarif, junit, markdown, html] =
        ["json", "sarif", "junit", "markdown", "html"].map(|format| project.read(&format!("out/{format}")));
    for raw in [&log, &human, &json, &sarif, &junit, &markdown, &html] {
        assert!(!raw.contains(|it: char| it.is_control() && it != '\n'), "{raw:?}");
    }
    assert_eq!([commands(&json), commands(&sarif)], [[""; 0]; 2]);
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["not_covered"][0], ODD);
    let (summary, headings) = summary_text(&markdown);
    assert_eq!(headings, 10, "{markdown}");
    assert!(summary.contains("- item") && summary.contains("1. code"));
    let cases = xml(&junit);
    let counts = ["failures", "errors"].map(|name| cases.root_element().attribute(name).unwrap());
    assert_eq!(counts, ["2", "0"], "{junit}");
    let said = |node: roxmltree::Node<'_, '_>| {
        node.attributes()
            .map(|it| it.value())
            .chain(node.text().filter(|_| node.is_text()))
            .collect::<String>()
    };
    let texts = [log, human, summary, page_text(&html), cases.descendants().map(said).collect()];
    for text in &texts {
        let at = |part| text.find(part).unwrap_or_else(|| panic!("no {part:?} in\n{text}"));
        assert!(at("a bound was lowered") < at("rush_hour").min(at("quiet_night")).min(at("violation")));
        // The page shows a name in backticks as code.
        assert!(text.contains(VISIBLE) || text.contains(&VISIBLE.replace("`a`", "a")), "{text}");
        for part in
            ["the base does not have it", "the base has it too", "known for long", "cached", "elsewhere"]
        {
            at(part);
        }
    }
    let run = &serde_json::from_str::<Value>(&sarif).unwrap()["runs"][0];
    let results = run["results"].as_array().unwrap();
    assert_eq!(Vec::from_iter(results.iter().map(|it| &it["level"])), ["warning", "error", "note", "error"]);
    assert!(results.iter().all(|result| result["locations"].as_array().unwrap().len() == 1));
    assert!(results[0]["message"]["text"].as_str().unwrap().contains(r"\[l\](u) *e* {{0}} \\"));
    assert_eq!(results[2]["suppressions"][0]["justification"], "known for long");
    assert_eq!(run["properties"]["models"][0]["cached"], true);
    validate_sarif(&project, &[first_sarif, sarif]);

    specula(&project, &["merge", "shard.json", "--output", "junit=shard.json/x"], "")
        .exits(2)
        .says("cannot write");
    specula(&project, &["merge", "shard.json", "--output", "pdf=x"], "").exits(2).says("sarif, github");
}

#[test]
fn a_model_is_scored_even_if_it_does_not_parse() {
    let project = Project::example("lost-update-fixed");
    let all = json!({"count": 1, "of": 1, "percent": 100});
    assert_eq!(
        project.check(0)["figures"],
        json!([{"model": "Counter", "parses": true, "actions_run": all, "actions_validated": all, "invariants_hold": all}])
    );
    let model = "specula/counter/Counter.tla";
    project.edit(model, "stored' = stored + 1", "stored' = stored + \"one\"");
    let figures = &project.check(2)["figures"][0];
    assert_eq!(figures["parses"], true);
    assert_eq!(
        ["actions_run", "actions_validated", "invariants_hold"].map(|it| &figures[it]["count"]),
        [0; 3]
    );

    project.edit(model, "stored + \"one\"", "stored + (");
    project
        .specula(&["check", "--output", "json=report.json"])
        .exits(2)
        .says("model Counter: does not parse");
    let figures = &serde_json::from_str::<Value>(&project.read("report.json")).unwrap()["figures"];
    assert_eq!((&figures[0]["model"], &figures[0]["parses"]), (&json!("Counter"), &json!(false)));
    assert!(page_text(&project.read("target/specula/report.html")).contains("Counter"));
}
