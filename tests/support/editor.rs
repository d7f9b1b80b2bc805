//! A language client with UTF-16 positions, talking to the real server.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::ops::Range;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use super::Project;

pub struct Editor<'a> {
    project: &'a Project,
    pub server: Child,
    inbox: mpsc::Receiver<Value>,
    /// Notifications that came while something else was awaited.
    pub passed: Vec<Value>,
    documents: HashMap<String, (String, i32)>,
    requests: i32,
    /// The answer to `initialize`.
    pub initialized: Value,
}

pub fn position(text: &str, offset: usize) -> Value {
    let line = text[..offset].rsplit('\n').next().unwrap();
    json!({"line": text[..offset].matches('\n').count(), "character": line.encode_utf16().count()})
}

fn offset(text: &str, at: &Value) -> usize {
    let start: usize = text.split_inclusive('\n').take(at["line"].as_u64().unwrap() as usize).map(str::len).sum();
    let units: Vec<_> = text[start..].encode_utf16().take(at["character"].as_u64().unwrap() as usize).collect();
    start + String::from_utf16(&units).unwrap().len()
}

fn read_message(input: &mut impl BufRead) -> Option<Value> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        input.read_line(&mut header).ok().filter(|&read| read > 0)?;
    }
    let length = header.strip_prefix("Content-Length:")?.trim().parse().ok()?;
    let mut body = vec![0; length];
    input.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}

impl<'a> Editor<'a> {
    pub fn start(project: &'a Project) -> Editor<'a> {
        Editor::start_with(project, json!({}))
    }

    /// The fields of `extra` replace the usual ones of `initialize`.
    pub fn start_with(project: &'a Project, extra: Value) -> Editor<'a> {
        Editor::start_server(project, project.command().arg("lsp"), extra)
    }

    pub fn start_server(project: &'a Project, command: &mut Command, extra: Value) -> Editor<'a> {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, inbox)) = (BufReader::new(server.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut output)).try_for_each(|each| sender.send(each))
        });
        let (passed, documents, requests, initialized) = Default::default();
        let mut editor = Editor { project, server, inbox, passed, documents, requests, initialized };
        let mut params = json!({"rootUri": editor.uri(""), "capabilities": {"textDocument": {
            "hover": {"contentFormat": ["markdown"]},
            "publishDiagnostics": {"relatedInformation": true, "codeDescriptionSupport": true},
        }}});
        params.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        editor.initialized = editor.request("initialize", params);
        editor.notify("initialized", json!({}));
        editor
    }

    /// A name with a scheme is a URI already.
    pub fn uri(&self, name: &str) -> String {
        if name.contains(':') { name.into() } else { Url::from_file_path(self.project.path(name)).unwrap().into() }
    }

    pub fn text(&self, name: &str) -> &str {
        &self.documents[name].0
    }

    pub fn send_bytes(&mut self, body: &[u8]) {
        let frame = [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat();
        self.server.stdin.as_mut().unwrap().write_all(&frame).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_bytes(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string().as_bytes());
    }

    /// The first message that passes the test. The server's own requests are answered with null.
    pub fn wait(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.passed.iter().position(&wanted) {
            return self.passed.remove(index);
        }
        loop {
            let message = self.inbox.recv_timeout(Duration::from_secs(60));
            let message = message.unwrap_or_else(|error| panic!("{error}, after {:#?}", self.passed.last()));
            if message.get("method").is_some() && message.get("id").is_some() {
                self.send_bytes(json!({"jsonrpc": "2.0", "id": message["id"], "result": null}).to_string().as_bytes());
            }
            if wanted(&message) {
                return message;
            }
            self.passed.push(message);
        }
    }

    /// The result of a request that must not fail.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.requests += 1;
        let id = self.requests;
        self.send_bytes(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string().as_bytes());
        let answer = self.wait(|message| message["id"] == id && message.get("method").is_none());
        assert!(answer.get("error").is_none(), "{method}: {answer}");
        answer["result"].clone()
    }

    /// A request about a document, with the fields of `extra` added.
    pub fn ask(&mut self, method: &str, name: &str, mut extra: Value) -> Value {
        extra["textDocument"] = json!({"uri": self.uri(name)});
        self.request(&format!("textDocument/{method}"), extra)
    }

    pub fn open(&mut self, name: &str) {
        self.open_text(name, &self.project.read(name));
    }

    pub fn open_text(&mut self, name: &str, text: &str) {
        self.documents.insert(name.into(), (text.into(), 1));
        let document = json!({"uri": self.uri(name), "languageId": "cuda", "version": 1, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    pub fn save(&mut self, name: &str) {
        self.project.write(name, self.text(name));
        self.notify("textDocument/didSave", json!({"textDocument": {"uri": self.uri(name)}}));
    }

    pub fn close(&mut self, name: &str) {
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": self.uri(name)}}));
    }

    pub fn edit(&mut self, name: &str, range: Range<usize>, new: &str) {
        let uri = self.uri(name);
        let (text, version) = self.documents.get_mut(name).unwrap();
        let change =
            json!({"range": {"start": position(text, range.start), "end": position(text, range.end)}, "text": new});
        text.replace_range(range, new);
        *version += 1;
        let document = json!({"uri": uri, "version": *version});
        // The last field makes clangd, which the benchmark runs, skip its debounce.
        let params = json!({"textDocument": document, "contentChanges": [change], "wantDiagnostics": true});
        self.notify("textDocument/didChange", params);
    }

    /// Replaces the first occurrence.
    pub fn replace(&mut self, name: &str, old: &str, new: &str) {
        let start = self.text(name).find(old).unwrap();
        self.edit(name, start..start + old.len(), new);
    }

    /// The next diagnostics of the document's newest version.
    pub fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        self.diagnostics_where(name, |_| true)
    }

    /// Waits for diagnostics that pass a test, for results that arrive in steps.
    pub fn diagnostics_where(&mut self, name: &str, wanted: impl Fn(&[Value]) -> bool) -> Vec<Value> {
        let (uri, version) = (self.uri(name), json!(self.documents.get(name).map(|(_, version)| version)));
        let passes = |message: &Value| message["params"]["diagnostics"].as_array().is_some_and(|list| wanted(list));
        let is_newest = |message: &Value| message["params"]["uri"] == uri && message["params"]["version"] == version;
        let mut found = self.wait(|message| is_newest(message) && passes(message));
        self.passed.retain(|message| message["params"]["uri"] != uri);
        std::mem::take(found["params"]["diagnostics"].as_array_mut().unwrap())
    }

    /// Waits until the document's warnings and errors are of just these rules.
    pub fn expect_rules(&mut self, name: &str, rules: &[&str]) -> Vec<Value> {
        let is_loud = |found: &&Value| found["severity"].as_u64() <= Some(2);
        let all = self.diagnostics_where(name, |all| all.iter().filter(is_loud).map(|found| &found["code"]).eq(rules));
        all.iter().filter(is_loud).cloned().collect()
    }

    fn position_of(&self, name: &str, code: &str) -> Value {
        position(self.text(name), self.text(name).find(code).unwrap())
    }

    /// The hover at the start of some code, or an empty string.
    pub fn hover(&mut self, name: &str, code: &str) -> String {
        let hover = self.ask("hover", name, json!({"position": self.position_of(name, code)}));
        hover["contents"]["value"].as_str().unwrap_or_default().to_owned()
    }

    /// The actions at the start of some code, asked for as Helix does: with no diagnostics.
    pub fn actions(&mut self, name: &str, code: &str) -> Vec<Value> {
        let at = self.position_of(name, code);
        let params = json!({"range": {"start": at, "end": at}, "context": {"diagnostics": []}});
        self.ask("codeAction", name, params).as_array().unwrap().clone()
    }

    /// Applies the action whose title holds these words.
    pub fn apply(&mut self, actions: &[Value], title: &str) {
        let action = actions.iter().find(|action| action["title"].as_str().unwrap().contains(title));
        for (uri, edits) in
            action.unwrap_or_else(|| panic!("{}", json!(actions)))["edit"]["changes"].as_object().unwrap()
        {
            let name = self.documents.keys().find(|name| self.uri(name) == *uri).expect("the file is open").clone();
            for edit in edits.as_array().unwrap().iter().rev() {
                let [start, end] = ["start", "end"].map(|side| offset(self.text(&name), &edit["range"][side]));
                self.edit(&name, start..end, edit["newText"].as_str().unwrap());
            }
        }
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}
