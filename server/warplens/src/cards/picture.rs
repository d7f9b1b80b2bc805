//! One request's lanes, drawn over the sectors, banks or addresses that they touch.

use std::collections::{BTreeMap, BTreeSet};

use warplens_gpu::{BANK_BYTES, BANKS, Gpu};
use warplens_warp::{Access, AccessKind, Space};

const MOST_ROWS: usize = 4;

type Lanes = Vec<(usize, i64)>;

/// `picture` has each lane's byte address, and none for an idle lane.
pub fn draw(access: &Access, picture: &[Option<i64>], gpu: &Gpu) -> Vec<String> {
    let lanes: Lanes = picture.iter().enumerate().filter_map(|(lane, address)| Some((lane, (*address)?))).collect();
    let bytes = drawn_bytes(access);
    match access.space {
        _ if lanes.is_empty() => Vec::new(),
        Space::Global => sectors(&lanes, bytes, gpu),
        Space::Shared => {
            banks(&lanes, bytes, groups(&lanes, access, gpu), if access.is_matrix_row { "row" } else { "lane" }, gpu)
        }
        Space::Constant => addresses(&lanes),
        Space::Local => Vec::new(),
    }
}

/// The widest request moves 32 bytes. More would only be a mistake, and a long drawing.
pub fn drawn_bytes(access: &Access) -> u32 {
    access.bytes.clamp(1, 32)
}

/// The lanes of a shared access that are served together, as masks.
pub fn groups(lanes: &[(usize, i64)], access: &Access, gpu: &Gpu) -> Vec<u64> {
    let mut addresses = [0; 64];
    let active = lanes.iter().take(64).fold(0, |mask, &(lane, address)| {
        addresses[lane % 64] = address;
        mask | 1 << (lane % 64)
    });
    match access.is_matrix_row {
        true => Vec::from_iter(gpu.matrix_groups(&addresses, active)),
        false => {
            Vec::from_iter(gpu.lane_groups(&addresses, active, drawn_bytes(access), access.kind != AccessKind::Load))
        }
    }
}

/// A row for each sector. A cell shows the first lane that starts in it, and a dash where a lane's bytes go on.
fn sectors(lanes: &Lanes, bytes: u32, gpu: &Gpu) -> Vec<String> {
    let size = i64::from(gpu.sector_bytes());
    let cells = if size > 32 { 16 } else { 8 };
    let mut rows: BTreeMap<i64, Vec<String>> = BTreeMap::new();
    for &(lane, address) in lanes {
        for byte in address..address.saturating_add(bytes.into()) {
            let row = rows.entry(gpu.sector_of(byte)).or_insert_with(|| vec![".".to_owned(); cells as usize]);
            let cell = &mut row[(byte.rem_euclid(size) / (size / cells)) as usize];
            match (byte == address, cell.as_str()) {
                (true, "." | "-") => *cell = lane.to_string(),
                (false, ".") => *cell = "-".into(),
                _ => {}
            }
        }
    }
    let unit = gpu.words().sector;
    let draw = |(sector, cells): (&i64, &Vec<String>)| {
        format!(
            "{:>9} |{} |",
            sector.saturating_mul(size),
            cells.iter().map(|cell| format!("{cell:>3}")).collect::<String>()
        )
    };
    with_head(
        format!("{:>9}  lanes in each {size}-byte {unit}", "at byte"),
        rows.iter().map(draw).collect(),
        &format!("{unit}s"),
    )
}

/// A row for each pass over the banks. A bank serves one word in each.
fn banks(lanes: &Lanes, bytes: u32, groups: Vec<u64>, giver: &str, gpu: &Gpu) -> Vec<String> {
    let mut passes: Vec<(u64, BTreeSet<usize>)> = Vec::new();
    for group in groups {
        let (first, mut queues) = (passes.len(), vec![Vec::new(); BANKS as usize]);
        for &(lane, address) in lanes.iter().filter(|(lane, _)| group >> (lane % 64) & 1 == 1) {
            for byte in (address..address.saturating_add(bytes.into())).step_by(BANK_BYTES as usize) {
                let (bank, word) = (gpu.bank_of(byte), byte.div_euclid(BANK_BYTES.into()));
                let queue: &mut Vec<i64> = &mut queues[bank as usize];
                queue.extend((!queue.contains(&word)).then_some(word));
                let pass = first + queue.iter().take_while(|&&other| other != word).count();
                passes.resize(passes.len().max(pass + 1), Default::default());
                passes[pass].0 |= 1 << bank;
                passes[pass].1.insert(lane);
            }
        }
    }
    let unit = gpu.words().pass;
    let draw = |(index, (used, lanes)): (usize, &(u64, BTreeSet<usize>))| {
        let banks: String = (0..BANKS).map(|bank| if used >> bank & 1 == 1 { '#' } else { '.' }).collect();
        format!("{:>9} |{banks}| {}", index + 1, list(giver, &Vec::from_iter(lanes.iter().copied())))
    };
    with_head(
        format!("{unit:>9}  {:<16}{:>16}", "bank 0", "bank 31"),
        passes.iter().enumerate().map(draw).collect(),
        &format!("{unit}s"),
    )
}

fn addresses(lanes: &Lanes) -> Vec<String> {
    let mut readers: BTreeMap<i64, Vec<usize>> = BTreeMap::new();
    lanes.iter().for_each(|&(lane, address)| readers.entry(address).or_default().push(lane));
    let rows = readers.iter().map(|(address, lanes)| format!("{address:>9}  {}", list("lane", lanes))).collect();
    with_head(format!("{:>9}  read by", "at byte"), rows, "addresses")
}

fn with_head(head: String, mut rows: Vec<String>, units: &str) -> Vec<String> {
    if rows.len() > MOST_ROWS + 1 {
        let more = rows.split_off(MOST_ROWS).len();
        rows.push(format!("{:>9}  and {more} more {units}", "..."));
    }
    rows.insert(0, head);
    rows
}

/// "lane 3", "lanes 0-31", "lanes 0, 16" or "lanes 0, 2, ... 30".
fn list(noun: &str, lanes: &[usize]) -> String {
    let runs = lanes.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let list = match &runs.collect::<Vec<_>>()[..] {
        [first, second, _, _, .., last] => format!("{first}, {second}, ... {last}"),
        few => few.join(", "),
    };
    format!("{noun}{} {list}", if lanes.len() == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strided(bytes: i64) -> Lanes {
        (0..32).map(|lane| (lane, lane as i64 * bytes)).collect()
    }

    #[test]
    fn every_other_float_leaves_gaps_in_its_sectors() {
        let drawn = sectors(&strided(8), 4, &Gpu::default());
        assert_eq!(drawn[2], "       32 |  4  .  5  .  6  .  7  . |");
        assert_eq!(drawn[5], "      ...  and 4 more sectors");
    }

    #[test]
    fn the_rows_of_one_matrix_share_a_pass() {
        let drawn = banks(&strided(64), 16, vec![0xff, 0xff << 8, 0xff << 16, 0xff << 24], "row", &Gpu::default());
        assert_eq!(drawn[2], format!("        2 |{}| rows 2-3", "####............".repeat(2)));
        assert_eq!(drawn[5], "      ...  and 12 more wavefronts");
    }

    #[test]
    fn a_two_way_conflict_takes_two_passes() {
        let drawn = banks(&strided(8), 4, vec![u32::MAX.into()], "lane", &Gpu::default());
        let pass = |number, lanes| format!("        {number} |{}| lanes {lanes}", "#.".repeat(16));
        assert_eq!(drawn[1..], [pass(1, "0-15"), pass(2, "16-31")]);
    }
}
