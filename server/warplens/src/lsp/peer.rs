//! What the editor can do, and its way of writing places.

use serde_json::Value;
use tower_lsp::lsp_types::{self as lsp, ClientCapabilities, PositionEncodingKind};
use warplens_engine::vfs::{Columns, Position, Site, Source};

pub struct Peer {
    pub columns: Columns,
    pub markdown: bool,
    pub related_information: bool,
    pub rule_links: bool,
    pub versioned_edits: bool,
    pub disabled_actions: bool,
    pub nested_symbols: bool,
    pub progress: bool,
    pub configuration: bool,
    pub registers_configuration: bool,
    pub watches_files: bool,
    pub refreshes_lenses: bool,
    pub refreshes_hints: bool,
    pub shows_documents: bool,
    /// It wants `warplens/figuresChanged`.
    pub follows_figures: bool,
}

impl Peer {
    /// The capabilities stand under `experimental`, where [`super::params`] put them.
    pub fn new(capabilities: &ClientCapabilities) -> Peer {
        let all = capabilities.experimental.as_ref().unwrap_or(&Value::Null);
        let has = |path: &str| all.pointer(path) == Some(&Value::Bool(true));
        let list =
            |path: &str| all.pointer(path).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        let columns = list("/general/positionEncodings").find_map(|name| match name {
            "utf-8" => Some(Columns::Bytes),
            "utf-16" => Some(Columns::Utf16),
            "utf-32" => Some(Columns::Characters),
            _ => None,
        });
        Peer {
            columns: columns.unwrap_or(Columns::Utf16),
            markdown: list("/textDocument/hover/contentFormat").any(|format| format == "markdown"),
            related_information: has("/textDocument/publishDiagnostics/relatedInformation"),
            rule_links: has("/textDocument/publishDiagnostics/codeDescriptionSupport"),
            versioned_edits: has("/workspace/workspaceEdit/documentChanges"),
            disabled_actions: has("/textDocument/codeAction/disabledSupport"),
            nested_symbols: has("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
            progress: has("/window/workDoneProgress"),
            configuration: has("/workspace/configuration"),
            registers_configuration: has("/workspace/didChangeConfiguration/dynamicRegistration"),
            watches_files: has("/workspace/didChangeWatchedFiles/dynamicRegistration"),
            refreshes_lenses: has("/workspace/codeLens/refreshSupport"),
            refreshes_hints: has("/workspace/inlayHint/refreshSupport"),
            shows_documents: has("/window/showDocument/support"),
            follows_figures: has("/experimental/warplensFiguresChanged"),
        }
    }

    pub fn encoding(&self) -> PositionEncodingKind {
        match self.columns {
            Columns::Bytes => PositionEncodingKind::UTF8,
            Columns::Utf16 => PositionEncodingKind::UTF16,
            Columns::Characters => PositionEncodingKind::UTF32,
        }
    }

    pub fn range(&self, site: &Site) -> lsp::Range {
        let position = |at: Position| lsp::Position::new(at.line, at.column);
        lsp::Range::new(position(site.start(self.columns)), position(site.end(self.columns)))
    }

    pub fn offset(&self, source: &Source, at: lsp::Position) -> usize {
        source.offset(Position { line: at.line, column: at.character }, self.columns)
    }

    /// A range that is reversed or reaches past the text is put right.
    pub fn offsets(&self, source: &Source, range: lsp::Range) -> std::ops::Range<usize> {
        let (start, end) = (self.offset(source, range.start), self.offset(source, range.end));
        start.min(end)..start.max(end)
    }
}
