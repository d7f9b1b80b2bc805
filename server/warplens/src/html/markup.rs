//! Markup that can only be built from literals and escaped values, so that the user's text stays text.

use std::collections::HashMap;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Html(String);

/// As `format!`, with each argument escaped unless it is [`Html`]. The template cannot capture variables.
macro_rules! html {
    ($template:literal $(, $argument:expr)* $(,)?) => {
        $crate::html::markup::Html::formatted(format!(
            concat!($template) $(, $crate::html::markup::Escape::escape(&$argument))*
        ))
    };
}
pub(super) use html;

impl Html {
    pub fn fixed(markup: &'static str) -> Html {
        Html(markup.to_owned())
    }

    /// For [`html!`] alone.
    pub fn formatted(markup: String) -> Html {
        Html(markup)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(parts: I) -> Html {
        Html(parts.into_iter().map(|part| part.0).collect())
    }
}

pub trait Escape {
    fn escape(&self) -> String;
}

impl Escape for Html {
    fn escape(&self) -> String {
        self.0.clone()
    }
}

impl Escape for str {
    fn escape(&self) -> String {
        let mut escaped = String::with_capacity(self.len());
        for c in self.chars() {
            match c {
                '&' => escaped += "&amp;",
                '<' => escaped += "&lt;",
                '>' => escaped += "&gt;",
                '"' => escaped += "&quot;",
                '\'' => escaped += "&#39;",
                _ if c.is_control() && !c.is_whitespace() => escaped.push(char::REPLACEMENT_CHARACTER),
                _ => escaped.push(c),
            }
        }
        escaped
    }
}

impl Escape for String {
    fn escape(&self) -> String {
        self.as_str().escape()
    }
}

impl<T: Escape + ?Sized> Escape for &T {
    fn escape(&self) -> String {
        (**self).escape()
    }
}

impl<T: Escape> Escape for Option<T> {
    fn escape(&self) -> String {
        self.as_ref().map(T::escape).unwrap_or_default()
    }
}

/// A coordinate.
impl Escape for f64 {
    fn escape(&self) -> String {
        ((self * 10.0).round() / 10.0).to_string()
    }
}

impl Escape for u32 {
    fn escape(&self) -> String {
        self.to_string()
    }
}

impl Escape for usize {
    fn escape(&self) -> String {
        self.to_string()
    }
}

/// Messages put names between backticks.
pub fn with_code(text: &str) -> Html {
    let piece =
        |(at, text): (usize, &str)| if at % 2 == 1 { html!("<code>{}</code>", text) } else { html!("{}", text) };
    text.split('`').enumerate().map(piece).collect()
}

/// The drawings of a page. Most accesses and curves look like many others, so each layer is kept once.
#[derive(Default)]
pub struct Figures(HashMap<Html, usize>);

impl Figures {
    pub fn draw<const N: usize>(&mut self, layers: [Html; N], [width, height]: [f64; 2], description: &str) -> Html {
        let used = |layer| {
            let next = self.0.len();
            html!("<use href='#figure-{}'/>", *self.0.entry(layer).or_insert(next))
        };
        let layers: Html = layers.map(used).into_iter().collect();
        html!("<svg viewBox='0 0 {} {}' role='img' aria-label='{}'>{}</svg>", width, height, description, layers)
    }

    pub fn definitions(self) -> Html {
        let mut drawings: Vec<_> = self.0.into_iter().collect();
        drawings.sort_by_key(|(_, id)| *id);
        let groups: Html =
            drawings.into_iter().map(|(drawing, id)| html!("<g id='figure-{}'>{}</g>\n", id, drawing)).collect();
        html!("<svg id='figures' aria-hidden='true'><defs>\n{}</defs></svg>", groups)
    }
}
