//! The protocol's handlers. None of them analyses anything on the thread that reads messages.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock, mpsc};

use serde_json::{Value, json};
use tokio::runtime::Handle;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, LanguageServer};
use warplens_engine::vfs::Source;
use warplens_engine::{Settings, paths, threads};

use super::peer::Peer;
use super::settings::SettingsSources;
use super::state::{Document, Event, Snapshot, State};
use super::transport::{self, Output};
use super::worker::Worker;
use super::{actions, commands, hover, marks};

pub struct Backend {
    client: Client,
    runtime: Handle,
    output: Output,
    flags: Settings,
    /// Set by `initialize`, before which tower-lsp calls nothing else.
    started: OnceLock<Started>,
}

struct Started {
    state: Arc<State>,
    /// Where documents with no path are taken to stand.
    home: PathBuf,
    settings: Arc<SettingsSources>,
}

impl Backend {
    pub fn new(client: Client, runtime: Handle, output: Output, flags: Settings) -> Backend {
        Backend { client, runtime, output, flags, started: OnceLock::new() }
    }

    fn started(&self) -> &Started {
        self.started.get().expect("`initialize` comes first")
    }

    fn state(&self) -> &Arc<State> {
        &self.started().state
    }

    /// Answers from the document's newest analysis, on a thread of its own, since it may have to build fixes.
    async fn answer<T: Send + 'static>(
        &self,
        uri: &Url,
        work: impl FnOnce(&State, &Snapshot) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let state = self.state().clone();
        let Some(snapshot) = state.snapshot(uri).await else { return Ok(None) };
        off_thread(move || work(&state, &snapshot)).await
    }

    /// Not awaited: a handler that waits for the editor can block the messages that the answer is queued behind.
    fn pull_settings(&self) {
        let (state, sources) = (self.state().clone(), self.started().settings.clone());
        tokio::spawn(async move {
            let section = ConfigurationItem { scope_uri: None, section: Some("warplens".into()) };
            let answer = state.client.configuration(vec![section]).await.unwrap_or_default();
            apply_settings(&state, answer.first().unwrap_or(&Value::Null), &sources);
        });
    }

    fn path_of(&self, document: &TextDocumentItem) -> PathBuf {
        file_path(&document.uri).unwrap_or_else(|| {
            // Such a document (`untitled:`, `git:`) must not stand in for the file of the same name.
            let name = document.uri.as_str().replace(|c: char| !c.is_alphanumeric(), "_");
            let ending = match document.language_id.as_str() {
                "python" => "py",
                "ptx" => "ptx",
                "wgsl" => "wgsl",
                "asm" | "gas" => "s",
                "c" | "cpp" => "cpp",
                _ => "cu",
            };
            self.started().home.join(format!("{name}.{ending}"))
        })
    }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (done, result) = tokio::sync::oneshot::channel();
    threads::spawn("request", move || done.send(work()).is_ok());
    result.await.map_err(|_| Error::internal_error())
}

fn apply_settings(state: &State, value: &Value, sources: &SettingsSources) {
    let (settings, mistakes) = sources.with(value);
    mistakes.into_iter().for_each(|mistake| state.warn(mistake));
    state.send(Event::Settings(Box::new(settings)));
}

/// `to_file_path` alone ignores the scheme.
pub fn file_path(uri: &Url) -> Option<PathBuf> {
    Some(paths::normalize(&uri.to_file_path().ok().filter(|_| uri.scheme() == "file")?))
}

fn folder_paths(folders: &[WorkspaceFolder]) -> Vec<PathBuf> {
    folders.iter().filter_map(|folder| file_path(&folder.uri)).collect()
}

fn capabilities(peer: &Peer) -> ServerCapabilities {
    let offered = json!({
        "positionEncoding": peer.encoding(),
        "textDocumentSync": {"openClose": true, "change": TextDocumentSyncKind::INCREMENTAL, "save": true},
        "hoverProvider": true,
        "codeActionProvider": {"codeActionKinds": [CodeActionKind::QUICKFIX, actions::FIX_ALL, super::tune::KIND]},
        "inlayHintProvider": true,
        "codeLensProvider": {},
        "documentSymbolProvider": {"label": "warplens"},
        "executeCommandProvider": {"commands": commands::NAMES},
        "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
    });
    serde_json::from_value(offered).expect("the capabilities follow the protocol")
}

fn registrations(peer: &Peer) -> Vec<Registration> {
    let sources = "**/*.{cu,cuh,hip,c,cc,cpp,cxx,c++,h,hh,hpp,hxx,inl,inc,ipp,tpp,py}";
    let globs = [sources, "**/warplens.toml", "**/compile_commands.json"];
    let wanted = [
        (
            peer.watches_files,
            "workspace/didChangeWatchedFiles",
            json!({"watchers": globs.map(|glob| json!({"globPattern": glob}))}),
        ),
        (peer.registers_configuration, "workspace/didChangeConfiguration", json!({"section": "warplens"})),
    ];
    let register = |(_, method, options): (_, &str, _)| Registration {
        id: method.into(),
        method: method.into(),
        register_options: Some(options),
    };
    wanted.into_iter().filter(|(supported, ..)| *supported).map(register).collect()
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let mut folders = folder_paths(params.workspace_folders.as_deref().unwrap_or_default());
        folders.extend(params.root_uri.as_ref().and_then(file_path).filter(|_| folders.is_empty()));
        let (events, queue) = mpsc::channel();
        let state = Arc::new(State {
            client: self.client.clone(),
            runtime: self.runtime.clone(),
            output: self.output.clone(),
            peer: Peer::new(&params.capabilities),
            documents: Default::default(),
            snapshots: Default::default(),
            analysed: Default::default(),
            events_sent: Default::default(),
            typing: Default::default(),
            events,
        });
        let home = folders.first().cloned().unwrap_or_else(|| paths::normalize(".".as_ref()));
        let sources = SettingsSources::new(self.flags.clone(), &params.initialization_options.unwrap_or_default());
        let (settings, mistakes) = sources.with(&Value::Null);
        mistakes.into_iter().for_each(|mistake| state.warn(mistake));
        let worker = Worker::new(state.clone(), settings, folders);
        threads::spawn("worker", move || worker.run(&queue));
        params.process_id.into_iter().for_each(|id| transport::watch_editor(id, || std::process::exit(1)));
        let server_info = Some(ServerInfo { name: "warplens".into(), version: Some(env!("CARGO_PKG_VERSION").into()) });
        let capabilities =
            capabilities(&self.started.get_or_init(|| Started { state, home, settings: Arc::new(sources) }).state.peer);
        Ok(InitializeResult { capabilities, server_info })
    }

    async fn initialized(&self, _: InitializedParams) {
        let (client, registrations) = (self.client.clone(), registrations(&self.state().peer));
        if !registrations.is_empty() {
            tokio::spawn(async move { client.register_capability(registrations).await });
        }
        if self.state().peer.configuration {
            self.pull_settings();
        }
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let opened = params.text_document;
        let source = Source::new(self.path_of(&opened), opened.text);
        self.state().documents.insert(opened.uri.clone(), Document { source, version: opened.version });
        self.state().send(Event::Edited(opened.uri));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let (state, uri) = (self.state(), params.text_document.uri);
        let Some(mut source) = state.documents.get(&uri).map(|document| document.source.clone()) else { return };
        for change in params.content_changes {
            source = match change.range {
                Some(range) => source.edited(state.peer.offsets(&source, range), &change.text),
                None => source.with_text(change.text),
            };
        }
        state.documents.insert(uri.clone(), Document { source, version: params.text_document.version });
        state.send(Event::Edited(uri));
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        file_path(&params.text_document.uri).into_iter().for_each(|path| self.state().send(Event::Saved(path.into())));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        if let Some((uri, document)) = self.state().documents.remove(&params.text_document.uri) {
            self.state().send(Event::Closed(uri, document.source.path.clone()));
        }
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        if params.settings.get("warplens").is_none() && self.state().peer.configuration {
            self.pull_settings();
        } else {
            apply_settings(self.state(), &params.settings, &self.started().settings);
        }
    }

    async fn did_change_watched_files(&self, params: DidChangeWatchedFilesParams) {
        self.state()
            .send(Event::ChangedOnDisk(params.changes.iter().filter_map(|change| file_path(&change.uri)).collect()));
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        self.state().send(Event::Folders {
            added: folder_paths(&params.event.added),
            removed: folder_paths(&params.event.removed),
        });
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position_params;
        let hover = |with_fixes| {
            self.answer(&text_document.uri, move |state, snapshot| {
                hover::at(&state.peer, snapshot, position, with_fixes)
            })
        };
        // The fixes go on being built, for the next hover or the actions.
        match tokio::time::timeout(hover::WAIT_FOR_FIXES, hover(true)).await {
            Ok(answer) => answer,
            Err(_) => hover(false).await,
        }
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        self.answer(&params.text_document.uri.clone(), move |state, snapshot| {
            Some(actions::list(state, snapshot, &params))
        })
        .await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.answer(&params.text_document.uri, move |state, snapshot| {
            Some(marks::hints(&state.peer, snapshot, params.range))
        })
        .await
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        let uri = params.text_document.uri;
        self.answer(&uri.clone(), move |state, snapshot| Some(marks::lenses(&state.peer, snapshot, &uri))).await
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        let uri = params.text_document.uri;
        self.answer(&uri.clone(), move |state, snapshot| Some(marks::symbols(&state.peer, snapshot, &uri))).await
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let call = commands::Invocation::read(params)?;
        let snapshot = match &call.uri {
            Some(uri) => self.state().snapshot(uri).await,
            None => None,
        };
        let state = self.state().clone();
        off_thread(move || call.run(&state, snapshot.as_deref())).await?.map(Some)
    }
}
