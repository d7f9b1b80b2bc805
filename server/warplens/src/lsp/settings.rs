//! The editor's settings, from its section `warplens`.

use serde::Deserialize;
use serde_json::{Map, Value};
use warplens_engine::Settings;

/// Those that `warplens.toml` has too. An editor's section may hold others, such as the server's path.
const SHARED_KEYS: [&str; 8] = ["gpu", "include", "define", "exclude", "rules", "max_variants", "gpus", "compiler"];

#[derive(Clone, PartialEq)]
pub struct EditorSettings {
    pub engine: Settings,
    pub inlay_hints: bool,
    pub code_lens: bool,
}

impl EditorSettings {
    /// Takes the section, or an object that holds it. A setting with a mistake is left out, and named.
    pub fn read(value: &Value, flags: &Settings) -> (EditorSettings, Vec<String>) {
        let section = value.get("warplens").unwrap_or(value);
        let (mut valid, mut mistakes) = (Map::new(), Vec::new());
        // Editors send an empty string, list or table for a setting that is not set; Lua cannot tell the last two apart.
        let is_set = |value: &&Value| !value.is_null() && !["\"\"", "[]", "{}"].contains(&value.to_string().as_str());
        for key in SHARED_KEYS {
            let Some(value) = section.get(key).filter(is_set) else { continue };
            match Settings::deserialize(&serde_json::json!({key: value})) {
                Ok(_) => _ = valid.insert(key.to_owned(), value.clone()),
                Err(error) => mistakes.push(format!("the setting `{key}` is ignored: {error}")),
            }
        }
        let mut own = Settings::deserialize(Value::Object(valid)).unwrap_or_default();
        own.compiler = own.compiler.or_else(|| flags.compiler.clone());
        let is_on = |key| section.get(key).and_then(Value::as_bool).unwrap_or(true);
        let settings = EditorSettings {
            engine: flags.clone().under(&own),
            inlay_hints: is_on("inlayHints"),
            code_lens: is_on("codeLens"),
        };
        (settings, mistakes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_mistake_leaves_the_other_settings_alone() {
        let sent =
            serde_json::json!({"warplens": {"gpu": "t4", "compiler": "", "rules": [], "include": 3, "path": "x"}});
        let (settings, mistakes) = EditorSettings::read(&sent, &Settings::default());
        assert_eq!(settings.engine, Settings { gpu: Some("t4".into()), ..Settings::default() });
        assert!(matches!(&mistakes[..], [only] if only.contains("`include`")), "{mistakes:?}");
    }
}
