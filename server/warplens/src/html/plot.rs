//! Axes for the page's plots.

use super::markup::{Html, html};
use crate::cards::figure;

const LEFT: f64 = 52.0;
const RIGHT: f64 = 24.0;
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
    /// From 0, with a tick at each step.
    pub fn even(title: String, most: f64, step: f64, unit: &str) -> Axis {
        let ticks = (0..=(most / step) as u32).map(|index| f64::from(index) * step);
        Axis {
            title,
            range: [0.0, most],
            logarithmic: false,
            ticks: ticks.map(|at| (at, format!("{}{unit}", figure(at)))).collect(),
        }
    }

    /// Between two powers of ten, with a tick at each whole one.
    pub fn powers(title: &str, low: f64, high: f64) -> Axis {
        let label = |power: i32| match power {
            ..-3 | 9.. => format!("1e{power}"),
            6.. => format!("{}M", 10u32.pow(power as u32 - 6)),
            3.. => format!("{}k", 10u32.pow(power as u32 - 3)),
            _ => figure(10f64.powi(power)),
        };
        let ticks = (low.ceil() as i32..=high.floor() as i32).map(|power| (10f64.powi(power), label(power))).collect();
        Axis { title: title.into(), range: [low, high].map(|power| 10f64.powf(power)), logarithmic: true, ticks }
    }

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

    pub fn dot(&self, class: &'static str, (x, y): (f64, f64), radius: f64) -> Html {
        html!("<circle class='{}' cx='{}' cy='{}' r='{}'/>", class, self.x(x), self.y(y), radius)
    }
}
