//! One request drawn: the lanes in a row, each with a line to the sector, bank or address that it touches.

use std::collections::{BTreeMap, BTreeSet};

use warplens_gpu::{BANK_BYTES, BANKS, Gpu};
use warplens_warp::{Access, Space};

use super::markup::{Figures, Html, html};
use crate::cards::figure;
use crate::cards::picture::{drawn_bytes, groups};
use crate::output::count;

const WIDTH: f64 = 960.0;
const MARGIN: f64 = 80.0;
const SPAN: f64 = WIDTH - MARGIN - 8.0;
const ROW: f64 = 18.0;
const TARGET_TOP: f64 = 70.0;

/// An active lane and its byte address.
type Lane = (usize, i64);

/// What the lanes touch.
struct Targets {
    drawing: Html,
    labels: Html,
    height: f64,
    /// Where each active lane's line ends.
    ends: Vec<f64>,
    /// How many sectors, addresses or passes the request takes.
    cost: usize,
    caption: String,
    /// The class and the meaning of each colour.
    key: [(&'static str, &'static str); 2],
}

pub(super) fn picture(access: &Access, gpu: &Gpu, figures: &mut Figures) -> Option<Html> {
    let cost = access.cost.as_ref().ok()?;
    let picture = cost.picture.lanes().into_iter().take(gpu.warp_size() as usize);
    let lanes: Vec<Lane> = picture.enumerate().filter_map(|(lane, address)| Some((lane, address?))).collect();
    let bytes = drawn_bytes(access);
    let targets = match access.space {
        _ if lanes.is_empty() => return None,
        Space::Global => units(&lanes, bytes, gpu.sector_bytes(), gpu.words().sector),
        Space::Constant => units(&lanes, bytes, bytes, "address"),
        Space::Shared => banks(&lanes, access, gpu),
        Space::Local => return None,
    };
    let width = SPAN / f64::from(gpu.warp_size());
    let middle = |lane: usize| MARGIN + (lane as f64 + 0.5) * width;
    let all = || 0..gpu.warp_size() as usize;
    let boxes = |class, is_active: bool| {
        let own = all().filter(|&lane| lanes.iter().any(|active| active.0 == lane) == is_active);
        rectangles(class, own.map(|lane| [middle(lane) - width / 2.0 + 1.0, 0.0, width - 2.0, ROW]))
    };
    let numbers = all().filter(|lane| width > 20.0 || lane % 4 == 0).map(|lane| number(lane, middle(lane), 0.0));
    let line = |(&(lane, _), end): (&Lane, &f64)| html!("M{} {}L{} {}", middle(lane), ROW, end, TARGET_TOP);
    let lines = html!("<path class='reach' d='{}'/>", lanes.iter().zip(&targets.ends).map(line).collect::<Html>());
    let layers = [
        html!("{}{}", boxes("lane", true), boxes("idle", false)),
        numbers.chain([title("lane", 0.0), targets.labels]).collect(),
        lines,
        targets.drawing,
    ];
    let svg = figures.draw(layers, [WIDTH, TARGET_TOP + targets.height + 4.0], "The lanes of one request");
    let mean = Some(figure(cost.per_request)).filter(|mean| *mean != targets.cost.to_string());
    let key: Html = targets.key.iter().map(|(class, meaning)| html!(" <i class='{}'></i>{}", class, meaning)).collect();
    Some(html!(
        "<figure class='lanes'><div class='wide'>{}</div><figcaption>{}{}{}</figcaption></figure>",
        svg,
        mean.map(|mean| format!("Requests differ, and {mean} is their mean. ")),
        targets.caption,
        key,
    ))
}

/// A box for each unit that is fetched, filled where its bytes are used. Units that are not neighbours stand apart.
fn units(lanes: &[Lane], bytes: u32, size: u32, name: &str) -> Targets {
    let (size, used) = (i64::from(size), Vec::from_iter(touched(lanes.iter(), bytes, 1)));
    let (mut places, mut end) = (BTreeMap::new(), 0.0);
    for unit in touched(lanes.iter(), bytes, size) {
        let gap = if places.is_empty() || places.contains_key(&(unit - 1)) { 0.0 } else { 0.25 };
        places.insert(unit, end + gap);
        end += gap + 1.0;
    }
    let byte_width = (SPAN / end).min(SPAN / 4.0) / size as f64;
    let left =
        |byte: i64| MARGIN + (places[&byte.div_euclid(size)] * size as f64 + byte.rem_euclid(size) as f64) * byte_width;
    let bar = |byte: i64, bytes: f64| [left(byte), TARGET_TOP, bytes * byte_width, ROW];
    let whole = |class| rectangles(class, places.keys().map(|unit| bar(unit * size, size as f64)));
    let runs = rectangles("used", used.chunk_by(|a, b| a + 1 == *b).map(|run| bar(run[0], run.len() as f64)));
    let (touches, fetched) = (count(places.len(), name), places.len() as i64 * size);
    Targets {
        drawing: html!("{}{}{}", whole("unused"), runs, whole("outline")),
        labels: title(name, TARGET_TOP),
        height: ROW,
        ends: lanes.iter().map(|&(_, address)| left(address) + f64::from(bytes) * byte_width / 2.0).collect(),
        cost: places.len(),
        caption: format!("This request touches {touches}, and uses {} of those {fetched} bytes.", used.len()),
        key: [("used", "used"), ("unused", "moved but not used")],
    }
}

/// A column for each bank, and a row for each pass. A word that waits behind another in its bank is marked.
fn banks(lanes: &[Lane], access: &Access, gpu: &Gpu) -> Targets {
    let (mut cells, mut passes, bytes) = (Vec::new(), 0, drawn_bytes(access));
    for group in groups(lanes, access, gpu) {
        let mut depths = [0; BANKS as usize];
        for word in touched(lanes.iter().filter(|(lane, _)| group >> lane & 1 == 1), bytes, BANK_BYTES.into()) {
            let bank = word.rem_euclid(BANKS.into()) as usize;
            cells.push((bank, passes + depths[bank], if depths[bank] == 0 { "used" } else { "conflict" }));
            depths[bank] += 1;
        }
        passes += depths.into_iter().max().unwrap_or(0);
    }
    let (width, each) = (SPAN / f64::from(BANKS), (128.0 / f64::from(passes)).min(ROW));
    let (left, top, height) =
        (|bank: usize| MARGIN + bank as f64 * width, TARGET_TOP + ROW, ROW + f64::from(passes) * each);
    let columns = rectangles("outline", (0..BANKS as usize).map(|bank| [left(bank), TARGET_TOP, width, height]));
    let numbers = (0..BANKS as usize).map(|bank| number(bank, left(bank) + width / 2.0, TARGET_TOP));
    let filled = |class| {
        let own = cells.iter().filter(|cell| cell.2 == class);
        rectangles(
            class,
            own.map(|&(bank, pass, _)| [left(bank) + 2.0, top + f64::from(pass) * each, width - 4.0, each * 0.8]),
        )
    };
    let pass = gpu.words().pass;
    let titles = [title("bank", TARGET_TOP), title(pass, top)];
    Targets {
        drawing: html!("{}{}{}", filled("used"), filled("conflict"), columns),
        labels: numbers.chain(titles).collect(),
        height,
        ends: lanes.iter().map(|&(_, address)| left(gpu.bank_of(address) as usize) + width / 2.0).collect(),
        cost: passes as usize,
        caption: format!("This request takes {}. A bank serves one word in each.", count(passes, pass)),
        key: [("used", "served at once"), ("conflict", "waits for its bank")],
    }
}

/// The units of `size` bytes that the lanes touch.
fn touched<'a>(lanes: impl Iterator<Item = &'a Lane>, bytes: u32, size: i64) -> BTreeSet<i64> {
    lanes
        .flat_map(|&(_, address)| address..=address.saturating_add(i64::from(bytes) - 1))
        .map(|byte| byte.div_euclid(size))
        .collect()
}

/// Each is its left, top, width and height.
fn rectangles(class: &'static str, all: impl Iterator<Item = [f64; 4]>) -> Html {
    let outline = |[x, y, width, height]: [f64; 4]| html!("M{} {}h{}v{}H{}z", x, y, width, height, x);
    html!("<path class='{}' d='{}'/>", class, all.map(outline).collect::<Html>())
}

fn number(number: usize, middle: f64, top: f64) -> Html {
    html!("<text class='middle' x='{}' y='{}'>{}</text>", middle, top + 13.0, number)
}

fn title(text: &str, top: f64) -> Html {
    html!("<text y='{}'>{}</text>", top + 13.0, text)
}
