//! Axes for the page's plots.

use super::markup::{Html, html};

const LEFT: f64 = 52.0;
const RIGHT: f64 = 16.0;
const TOP: f64 = 22.0;
const BOTTOM: f64 = 38.0;

pub struct Axis {
    pub title: String,
    pub range: [f64; 2],
    pub logarithmic: bool,
    pub ticks: Vec<(f64, String)>,
}

pub struct Plot {
    pub size: [f64; 2],
    pub x: Axis,
    pub y: Axis,
}

impl Axis {
    /// From 0 to 1. A value outside the range stands at its end.
    fn share(&self, value: f64) -> f64 {
        let [low, high, value] =
            [self.range[0], self.range[1], value].map(|at| if self.logarithmic { at.ln() } else { at });
        ((value - low) / (high - low)).clamp(0.0, 1.0)
    }
}

impl Plot {
    pub fn x(&self, value: f64) -> f64 {
        LEFT + self.x.share(value) * (self.size[0] - LEFT - RIGHT)
    }

    pub fn y(&self, value: f64) -> f64 {
        self.size[1] - BOTTOM - self.y.share(value) * (self.size[1] - TOP - BOTTOM)
    }

    /// The grid, with its labels and titles.
    pub fn frame(&self) -> Html {
        let (right, bottom) = (self.size[0] - RIGHT, self.size[1] - BOTTOM);
        let columns = self.x.ticks.iter().map(|(value, label)| {
            let (x, y) = (self.x(*value), bottom + 15.0);
            html!(
                "<path class='grid' d='M{} {}V{}'/><text class='middle' x='{}' y='{}'>{}</text>",
                x,
                TOP,
                bottom,
                x,
                y,
                label
            )
        });
        let rows = self.y.ticks.iter().map(|(value, label)| {
            let (x, y) = (LEFT - 6.0, self.y(*value));
            html!(
                "<path class='grid' d='M{} {}H{}'/><text class='end' x='{}' y='{}'>{}</text>",
                LEFT,
                y,
                right,
                x,
                y + 4.0,
                label
            )
        });
        let titles = html!(
            "<text class='middle' x='{}' y='{}'>{}</text><text x='4' y='11'>{}</text>",
            LEFT.midpoint(right),
            bottom + 32.0,
            self.x.title,
            self.y.title,
        );
        columns.chain(rows).chain([titles]).collect()
    }

    pub fn line(&self, class: &'static str, points: impl IntoIterator<Item = (f64, f64)>) -> Html {
        let points: Html = points.into_iter().map(|(x, y)| html!("{},{} ", self.x(x), self.y(y))).collect();
        html!("<polyline class='{}' points='{}'/>", class, points)
    }

    pub fn dot(&self, class: &'static str, (x, y): (f64, f64)) -> Html {
        html!("<circle class='{}' cx='{}' cy='{}' r='4'/>", class, self.x(x), self.y(y))
    }
}
