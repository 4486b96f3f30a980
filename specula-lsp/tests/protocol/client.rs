//! A small editor. Files are named from its folder, and places by the text that stands there.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use lsp_types::Url;
use serde_json::{Value, json};

/// Only ends a test that would hang.
const PATIENCE: Duration = Duration::from_secs(600);

pub(crate) struct Editor {
    pub(crate) server: Child,
    root: PathBuf,
    incoming: Receiver<Value>,
    number: i64,
    buffers: BTreeMap<String, String>,
    /// By URI.
    published: BTreeMap<String, Vec<Value>>,
    /// Every notification and request of the server.
    pub(crate) heard: Vec<Value>,
    answers: BTreeMap<i64, Value>,
    /// The id of the last message with a button.
    question: Value,
}

fn read_message(reader: &mut impl BufRead) -> Option<Value> {
    let mut length = 0;
    for line in reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
        length = line.strip_prefix("Content-Length: ")?.parse().ok()?;
    }
    serde_json::from_reader(reader.take(length)).ok()
}

fn position(text: &str, offset: usize) -> Value {
    let before = &text[..offset];
    json!({ "line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap().encode_utf16().count() })
}

fn offset(text: &str, position: &Value) -> usize {
    let mut offsets = (0..=text.len()).filter(|at| text.is_char_boundary(*at));
    offsets
        .find(|at| self::position(text, *at) == *position)
        .unwrap_or_else(|| panic!("no {position} in {text}"))
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Editor {
    /// It does not check on save, and does not wait for the server to settle.
    pub(crate) fn start(root: &Path) -> Editor {
        let mut command = crate::package::with_environment(Command::new(env!("CARGO_BIN_EXE_specula-lsp")));
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut reader, (sender, incoming)) = (BufReader::new(server.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut reader)).try_for_each(|it| sender.send(it))
        });
        let (buffers, published, heard, answers, question) = Default::default();
        let mut editor = Editor {
            server,
            root: root.to_owned(),
            incoming,
            number: 0,
            buffers,
            published,
            heard,
            answers,
            question,
        };
        let capabilities = json!({
            "window": { "workDoneProgress": true, "showDocument": { "support": true } },
            "workspace": { "codeLens": { "refreshSupport": true } },
        });
        let options = json!({ "checkOnSave": false, "liveBudgetMs": 600_000 });
        editor.request("initialize", json!({ "rootUri": editor.uri(""), "capabilities": capabilities, "initializationOptions": options }));
        editor.notify("initialized", json!({}));
        editor
    }

    /// Settled, with this file open.
    pub(crate) fn on(root: &Path, file: &str) -> Editor {
        let mut editor = Editor::start(root);
        editor.open(file).settle();
        editor
    }

    /// Spelled as VS Code does, which is not as the server's library does.
    pub(crate) fn uri(&self, file: &str) -> String {
        let uri = Url::from_file_path(self.root.join(file)).unwrap();
        uri.as_str().replace('@', "%40").replace('+', "%2B")
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        message.as_object_mut().unwrap().retain(|key, value| key != "params" || !value.is_null());
        let text = message.to_string();
        let frame = format!("Content-Length: {}\r\n\r\n{text}", text.len());
        self.server.stdin.as_mut().unwrap().write_all(frame.as_bytes()).unwrap();
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) -> &mut Self {
        self.send(json!({ "method": method, "params": params }));
        self
    }

    #[track_caller]
    pub(crate) fn until(&mut self, is_done: impl Fn(&Editor) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while !is_done(self) {
            let Ok(message) = self.incoming.recv_timeout(deadline.saturating_duration_since(Instant::now()))
            else {
                panic!(
                    "the server went silent after {:#?}",
                    &self.heard[self.heard.len().saturating_sub(3)..]
                );
            };
            let Some(method) = message["method"].as_str() else {
                self.answers.insert(message["id"].as_i64().unwrap(), message);
                continue;
            };
            if method == "window/showMessageRequest" {
                self.question = message["id"].clone();
            } else if !message["id"].is_null() {
                let result =
                    if method == "window/showDocument" { json!({ "success": true }) } else { Value::Null };
                self.send(json!({ "id": message["id"], "result": result }));
            } else if method == "textDocument/publishDiagnostics" {
                let params = &message["params"];
                self.published.insert(
                    params["uri"].as_str().unwrap().to_owned(),
                    list(&params["diagnostics"]).to_vec(),
                );
            }
            self.heard.push(message);
        }
        self
    }

    /// The whole response, which may be an error.
    pub(crate) fn call(&mut self, method: &str, params: Value) -> Value {
        self.number += 1;
        let id = self.number;
        self.send(json!({ "id": id, "method": method, "params": params }));
        self.until(|editor| editor.answers.contains_key(&id)).answers.remove(&id).unwrap()
    }

    #[track_caller]
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let mut response = self.call(method, params);
        assert!(response["error"].is_null(), "{method}: {response}");
        response["result"].take()
    }

    /// Waits until the server has nothing left to do, and gives its overview.
    pub(crate) fn settle(&mut self) -> Value {
        while self.request("specula/overview", Value::Null)["isIdle"] != true {
            std::thread::sleep(Duration::from_millis(50));
        }
        // The last notification may come just after the answer above.
        self.request("specula/overview", Value::Null)
    }

    pub(crate) fn text(&self, file: &str) -> String {
        self.buffers
            .get(file)
            .cloned()
            .unwrap_or_else(|| std::fs::read_to_string(self.root.join(file)).unwrap())
    }

    pub(crate) fn open(&mut self, file: &str) -> &mut Self {
        let text = self.text(file);
        self.buffers.insert(file.to_owned(), text.clone());
        self.notify("textDocument/didOpen", json!({ "textDocument": { "uri": self.uri(file), "languageId": "", "version": 0, "text": text } }))
    }

    #[track_caller]
    pub(crate) fn range(&self, file: &str, needle: &str) -> Value {
        let text = self.text(file);
        let start = text.find(needle).unwrap_or_else(|| panic!("no {needle:?} in {text}"));
        json!({ "start": position(&text, start), "end": position(&text, start + needle.len()) })
    }

    /// Replaces the first `from`, without saving.
    #[track_caller]
    pub(crate) fn edit(&mut self, file: &str, from: &str, to: &str) -> &mut Self {
        let change = json!({ "range": self.range(file, from), "text": to });
        self.buffers.insert(file.to_owned(), self.text(file).replacen(from, to, 1));
        self.number += 1;
        self.notify("textDocument/didChange", json!({ "textDocument": { "uri": self.uri(file), "version": self.number }, "contentChanges": [change] }))
    }

    pub(crate) fn apply(&mut self, file: &str, action: &Value) -> &mut Self {
        let (edit, old) = (&action["edit"]["changes"][self.uri(file)][0], self.text(file));
        let [start, end] = ["start", "end"].map(|side| offset(&old, &edit["range"][side]));
        self.edit(file, &old, &[&old[..start], edit["newText"].as_str().unwrap(), &old[end..]].concat())
    }

    pub(crate) fn save(&mut self, file: &str) -> &mut Self {
        std::fs::write(self.root.join(file), self.text(file)).unwrap();
        self.notify("textDocument/didSave", json!({ "textDocument": { "uri": self.uri(file) } }))
    }

    pub(crate) fn configure(&mut self, mut settings: Value) -> &mut Self {
        settings["liveBudgetMs"] = 600_000.into();
        self.notify("workspace/didChangeConfiguration", json!({ "settings": { "specula": settings } }))
    }

    /// A request about the first `needle` in a file.
    #[track_caller]
    pub(crate) fn at(&mut self, method: &str, file: &str, needle: &str) -> Value {
        let range = self.range(file, needle);
        let context = json!({ "includeDeclaration": true, "diagnostics": [] });
        let params = json!({ "textDocument": { "uri": self.uri(file) }, "position": range["start"], "range": range, "context": context });
        self.request(&format!("textDocument/{method}"), params)
    }

    /// Waits for a message with this text, and presses its button or dismisses it.
    #[track_caller]
    pub(crate) fn answer(&mut self, text: &str, agrees: bool) -> &mut Self {
        let button = self.hear("window/showMessageRequest", text)["actions"][0].take();
        self.send(json!({ "id": self.question, "result": agrees.then_some(button) }));
        self
    }

    pub(crate) fn execute(&mut self, command: &Value) -> Value {
        self.call(
            "workspace/executeCommand",
            json!({ "command": command["command"], "arguments": list(&command["arguments"]) }),
        )
    }

    pub(crate) fn diagnostics(&self, file: &str) -> &[Value] {
        let decoded = |uri: &str| Url::parse(uri).unwrap().to_file_path().unwrap();
        let mut own = self
            .published
            .iter()
            .filter(|(uri, all)| !all.is_empty() && decoded(uri) == self.root.join(file));
        let (first, second) = (own.next(), own.next());
        assert_eq!(second, None, "diagnostics under two spellings");
        first.map_or(&[], |(_, all)| all)
    }

    /// The text that a range covers.
    pub(crate) fn covered(&self, file: &str, range: &Value) -> String {
        let text = self.text(file);
        text[offset(&text, &range["start"])..offset(&text, &range["end"])].to_owned()
    }

    /// As `file: text`.
    pub(crate) fn shown(&self, location: &Value) -> String {
        let path = Url::parse(location["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
        let file = path.strip_prefix(&self.root).unwrap().to_str().unwrap().replace('\\', "/");
        format!("{file}: {}", self.covered(&file, &location["range"]))
    }

    /// Each diagnostic as `code on text`.
    pub(crate) fn marks(&self, file: &str) -> Vec<String> {
        let mark =
            |it: &Value| format!("{} on {}", it["code"].as_str().unwrap(), self.covered(file, &it["range"]));
        self.diagnostics(file).iter().map(mark).collect()
    }

    /// The commands of the lenses on a name.
    pub(crate) fn lenses(&mut self, file: &str, name: &str) -> Vec<Value> {
        let all = self.at("codeLens", file, "");
        list(&all)
            .iter()
            .filter(|lens| self.covered(file, &lens["range"]) == name)
            .map(|lens| lens["command"].clone())
            .collect()
    }

    #[track_caller]
    pub(crate) fn action(&mut self, file: &str, needle: &str, title: &str) -> Value {
        let all = self.at("codeAction", file, needle);
        let found = list(&all).iter().find(|action| action["title"].as_str().unwrap().contains(title));
        found.unwrap_or_else(|| panic!("no {title:?} in {all:#}")).clone()
    }

    /// The parameters of the first message of this method that holds this text, once there is one.
    #[track_caller]
    pub(crate) fn hear(&mut self, method: &str, text: &str) -> Value {
        let find = |editor: &Editor| {
            editor.heard.iter().position(|it| it["method"] == method && it.to_string().contains(text))
        };
        let at = find(self.until(|editor| find(editor).is_some())).unwrap();
        self.heard.remove(at)["params"].take()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        _ = self.server.wait();
    }
}

#[track_caller]
pub(crate) fn says(value: &Value, text: &str) {
    let whole = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    assert!(whole.contains(text), "no {text:?} in\n{whole}");
}
