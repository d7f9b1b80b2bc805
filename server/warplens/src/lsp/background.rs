//! Work that runs beside the worker: indexing a workspace, and the user's compiler.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use tower_lsp::lsp_types::{self as lsp, Url, WorkDoneProgress};
use warplens_engine::{Engine, Progress, threads};

use super::state::{Event, Snapshot, State};

/// Most workspaces are indexed in less, and their first diagnostics then need no correction.
const WORTH_WAITING: Duration = Duration::from_millis(150);
const REPORT_EVERY: Duration = Duration::from_millis(200);

#[derive(Default)]
struct Task {
    steps: AtomicUsize,
    done: AtomicUsize,
    /// It has finished, or is no longer wanted.
    is_over: AtomicBool,
}

impl Progress for Task {
    fn begin(&self, _: &'static str, steps: usize) {
        self.steps.store(steps, Relaxed);
    }

    fn advance(&self) {
        self.done.fetch_add(1, Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.is_over.load(Relaxed)
    }
}

/// Starts on the file's workspace, unless that has been done.
pub fn index(state: &Arc<State>, engine: &Engine, path: &Path) {
    let Some(build) = engine.claim_indexing(path) else { return };
    let (state, task) = (state.clone(), show(state, "Indexing kernels"));
    // With no buffer, the word arrives only if the worker is still waiting for it.
    let (finished, finish) = mpsc::sync_channel(0);
    threads::spawn("index", move || {
        build(&*task);
        task.is_over.store(true, Relaxed);
        if finished.send(()).is_err() {
            state.send(Event::Learned);
        }
    });
    finish.recv_timeout(WORTH_WAITING).ok();
}

/// The compiler's runs, one for each document. Dropping this stops them.
#[derive(Default)]
pub struct Compiling {
    tasks: HashMap<Url, Arc<Task>>,
    /// A failure is told once, and not on every save.
    told: Arc<Mutex<BTreeSet<String>>>,
}

impl Compiling {
    pub fn start(&mut self, state: &Arc<State>, uri: Url, snapshot: Arc<Snapshot>) {
        let Some(compiler) = snapshot.settings.engine.compiler.clone().filter(|_| !snapshot.analysis.runs.is_empty())
        else {
            return;
        };
        let (state, task, told) = (state.clone(), show(state, "Compiling for register counts"), self.told.clone());
        self.tasks.retain(|_, task| !task.is_cancelled());
        if let Some(older) = self.tasks.insert(uri, task.clone()) {
            older.is_over.store(true, Relaxed);
        }
        threads::spawn("compiler", move || {
            let failures = snapshot.engine.measure(&snapshot.analysis, &compiler, false, &*task);
            if !task.is_over.swap(true, Relaxed) {
                let messages = failures.iter().map(ToString::to_string);
                messages
                    .filter(|message| threads::lock(&told).insert(message.clone()))
                    .for_each(|message| state.warn(message));
                state.send(Event::Learned);
            }
        });
    }
}

impl Drop for Compiling {
    fn drop(&mut self) {
        self.tasks.values().for_each(|task| task.is_over.store(true, Relaxed));
    }
}

/// A task whose progress the editor shows, if it lasts.
fn show(state: &Arc<State>, title: &'static str) -> Arc<Task> {
    let task = Arc::new(Task::default());
    if state.peer.progress {
        state.runtime.spawn(report(state.clone(), task.clone(), title));
    }
    task
}

async fn report(state: Arc<State>, task: Arc<Task>, title: &'static str) {
    static TOKENS: AtomicUsize = AtomicUsize::new(0);
    let token = lsp::NumberOrString::String(format!("warplens/{}", TOKENS.fetch_add(1, Relaxed)));
    tokio::time::sleep(WORTH_WAITING).await;
    let create = lsp::WorkDoneProgressCreateParams { token: token.clone() };
    if task.is_cancelled() || state.client.send_request::<lsp::request::WorkDoneProgressCreate>(create).await.is_err() {
        return;
    }
    let send = |progress| {
        let params = lsp::ProgressParams { token: token.clone(), value: lsp::ProgressParamsValue::WorkDone(progress) };
        state.client.send_notification::<lsp::notification::Progress>(params)
    };
    send(WorkDoneProgress::Begin(lsp::WorkDoneProgressBegin {
        title: title.into(),
        percentage: Some(0),
        ..Default::default()
    }))
    .await;
    while !task.is_cancelled() {
        let (done, steps) = (task.done.load(Relaxed), task.steps.load(Relaxed));
        let (message, percentage) = (Some(format!("{done}/{steps} files")), Some((100 * done / steps.max(1)) as u32));
        send(WorkDoneProgress::Report(lsp::WorkDoneProgressReport { message, percentage, cancellable: None })).await;
        tokio::time::sleep(REPORT_EVERY).await;
    }
    send(WorkDoneProgress::End(Default::default())).await;
}
