//! Each rule's page, in the user's cache folder, so that a link works offline and matches this version.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use tower_lsp::lsp_types::Url;
use warplens_base::Rule;
use warplens_engine::{manual, vfs};

/// Nothing if it cannot be written.
pub fn link(rule: Rule) -> Option<Url> {
    RULE_PAGES.get(&rule).cloned()
}

static RULE_PAGES: LazyLock<HashMap<Rule, Url>> = LazyLock::new(|| {
    let page = |rule: Rule| {
        let folder = cache_folder()?.join(concat!("warplens/", env!("CARGO_PKG_VERSION")));
        let (path, page) = (folder.join(format!("{}.md", rule.name())), manual::page(rule));
        let is_earlier_page = |known: &str| known.is_empty() || known.lines().next() == page.lines().next();
        match vfs::read(&path) {
            Ok(known) if known == page => {}
            Ok(known) if is_earlier_page(&known) => std::fs::write(&path, page).ok()?,
            _ if path.exists() => return None,
            _ => std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, page)).ok()?,
        }
        Some((rule, Url::from_file_path(path).ok()?))
    };
    Rule::ALL.iter().copied().filter_map(page).collect()
});

fn cache_folder() -> Option<PathBuf> {
    let named = ["XDG_CACHE_HOME", "LOCALAPPDATA"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    named.chain(std::env::home_dir().map(|home| home.join(".cache"))).find(|folder| folder.is_absolute())
}
