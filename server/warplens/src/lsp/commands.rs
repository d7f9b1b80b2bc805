//! The commands that an editor's extension can call. Each takes one argument: an object, or a document's URI.

use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{ExecuteCommandParams, MessageType, ShowDocumentParams, Url};
use warplens_engine::{Request, find_rule, manual};
use warplens_gpu::Gpu;

use super::state::{Snapshot, State};
use super::{hover, rule_pages, tune};
use crate::commands::gpus;

/// `{uri, kernel?}` gives `{html, kernel}`: the whole document if it has no such kernel.
const HTML_REPORT: &str = "warplens.htmlReport";
/// `{uri, kernel}` shows the kernel's card as a message. Code lenses call it.
pub const SHOW_KERNEL: &str = "warplens.showKernel";
/// `{uri?}` gives `{current, gpus}`.
const LIST_GPUS: &str = "warplens.listGpus";
/// `{rule}` gives `{markdown}`.
const EXPLAIN: &str = "warplens.explain";
/// `{rule}` asks the editor to open the rule's page. Code actions call it.
pub const SHOW_RULE: &str = "warplens.showRule";

pub const NAMES: [&str; 6] = [HTML_REPORT, SHOW_KERNEL, LIST_GPUS, EXPLAIN, SHOW_RULE, tune::COMMAND];

#[derive(Default, Deserialize)]
pub struct Invocation {
    #[serde(skip)]
    name: String,
    pub uri: Option<Url>,
    kernel: Option<String>,
    rule: Option<String>,
}

impl Invocation {
    pub fn read(params: ExecuteCommandParams) -> Result<Invocation> {
        let argument = match params.arguments.into_iter().next() {
            Some(Value::String(uri)) => json!({"uri": uri}),
            Some(object @ Value::Object(_)) => object,
            _ => json!({}),
        };
        let call: Invocation =
            serde_json::from_value(argument).map_err(|error| Error::invalid_params(error.to_string()))?;
        Ok(Invocation { name: params.command, ..call })
    }

    pub fn run(&self, state: &State, snapshot: Option<&Snapshot>) -> Result<Value> {
        let open = || snapshot.ok_or_else(|| Error::invalid_params("`uri` must name an open document"));
        let rule = || find_rule(self.rule.as_deref().unwrap_or_default()).map_err(Error::invalid_params);
        match self.name.as_str() {
            HTML_REPORT => {
                let snapshot = open()?;
                let kernel = self
                    .kernel
                    .as_deref()
                    .filter(|name| snapshot.analysis.runs.iter().any(|run| *run.kernel.name == **name));
                let paths = [snapshot.path().to_owned()];
                let narrowed = kernel.map(|_| {
                    snapshot.engine.fork().analyze(&Request { kernel, is_interactive: true, ..Request::new(&paths) })
                });
                Ok(
                    json!({"html": crate::html::render(narrowed.as_ref().unwrap_or(&snapshot.analysis)), "kernel": kernel}),
                )
            }
            SHOW_KERNEL => {
                let card = hover::kernel_card(open()?, |run| Some(&*run.kernel.name) == self.kernel.as_deref());
                let card = card.ok_or_else(|| Error::invalid_params("`kernel` must name a kernel of the document"))?;
                state.runtime.block_on(state.client.show_message(MessageType::INFO, card.plain()));
                Ok(json!({"markdown": card.markdown()}))
            }
            LIST_GPUS => {
                let config = snapshot.map(|snapshot| {
                    snapshot.file().map_or_else(|| snapshot.engine.config(snapshot.path()), |file| file.config.clone())
                });
                let own = config.as_ref().map_or(&[][..], |config| &config.own_gpus);
                Ok(
                    json!({"current": config.as_ref().map_or(Gpu::DEFAULT, |config| &config.gpu.id), "gpus": gpus::listed(own)}),
                )
            }
            EXPLAIN => Ok(json!({"markdown": manual::page(rule()?)})),
            SHOW_RULE => {
                let (client, rule) = (state.client.clone(), rule()?);
                // Not awaited: some editors answer only once this command has.
                match rule_pages::link(rule).map(|uri| ShowDocumentParams {
                    uri,
                    external: None,
                    take_focus: Some(true),
                    selection: None,
                }) {
                    Some(page) => drop(state.runtime.spawn(async move { client.show_document(page).await })),
                    None => state.runtime.block_on(client.show_message(MessageType::INFO, manual::page(rule))),
                }
                Ok(Value::Null)
            }
            tune::COMMAND => tune::run(state, open()?, self.kernel.as_deref()),
            other => Err(Error::invalid_params(format!("there is no command `{other}`"))),
        }
    }
}
