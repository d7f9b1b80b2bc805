//! The values that block indices and loop counters take under some conditions.

use smallvec::SmallVec;

use super::affine::Affine;
use crate::eval::Evaluator;
use crate::eval::scenario::{Point, mix};
use crate::sym::{Node, Sym, UNBOUNDED};

/// A bound that cuts off less than this share of its range is not worth sampling.
const NEGLIGIBLE: f64 = 1.0 / 64.0;
/// A counter with this many values has no bound yet.
pub(super) const ENDLESS: i64 = 1 << 40;

#[derive(Clone, Copy, Debug)]
pub(super) struct Index {
    /// Zero for an axis of the grid that the kernel does not read.
    pub sym: Sym,
    pub first: i64,
    pub count: i64,
}

/// The three block indices, and then the counter of each enclosing loop. It is the hull of the points that run.
#[derive(Clone, Debug)]
pub(super) struct Domain(pub SmallVec<[Index; 8]>);

impl Index {
    /// The value in the `at`-th of so many equal parts. Successive parts give successive remainders by 16, and no longer
    /// period is met at one phase alone.
    pub fn sample(&self, at: i64, parts: i64) -> i64 {
        let width = (self.count / parts).max(1);
        self.first
            + (2 * at * self.count + self.count % parts) / (2 * parts)
            + ((mix(at as u64) >> 8 << 4) as i64 + at) % width
    }
}

impl Domain {
    pub fn loops(&self) -> &[Index] {
        &self.0[3..]
    }

    pub fn size(&self) -> f64 {
        self.0.iter().map(|index| index.count as f64).product()
    }

    pub fn middle(&self) -> Point {
        self.0.iter().map(|index| (index.sym, index.first + (index.count - 1).max(0) / 2)).collect()
    }

    /// Every combination of the values of some indices if there are at most so many, or else a Latin hypercube.
    pub fn samples(&self, is_varied: impl Fn(Sym) -> bool, most: i64) -> Vec<Point> {
        const SHUFFLES: [i64; 8] = [1, 7, 11, 3, 13, 5, 15, 9];
        let varied: SmallVec<[usize; 8]> = (0..self.0.len()).filter(|&at| is_varied(self.0[at].sym)).collect();
        let total = varied.iter().fold(1i64, |total, &at| total.saturating_mul(self.0[at].count));
        let sample = |number: i64| {
            let (mut point, mut digits) = (self.middle(), number);
            for (order, &at) in varied.iter().enumerate() {
                let index = self.0[at];
                point[at].1 = match total <= most {
                    true => index.first + digits % index.count,
                    false => index.sample((number * SHUFFLES[order % 8] + 5 * order as i64) % most, most),
                };
                digits /= index.count;
            }
            point
        };
        (0..total.min(most)).map(sample).collect()
    }

    /// Cuts the hull down to where a condition can hold, and says whether it then holds nearly everywhere.
    pub fn narrow(&mut self, eval: &mut Evaluator, condition: Sym) -> bool {
        match *eval.trace.arena.node(condition) {
            Node::Negative(gap) => self.keep_below(eval, gap, 1.0, 0.0),
            Node::Zero(gap) => self.keep_below(eval, gap, 1.0, 1.0) & self.keep_below(eval, gap, -1.0, 1.0),
            _ => false,
        }
    }

    /// The same for `sign * gap < limit`.
    fn keep_below(&mut self, eval: &mut Evaluator, gap: Sym, sign: f64, limit: f64) -> bool {
        let line = Affine::of(eval, gap);
        let (shape, irregular) = (eval.value(line.shape), eval.trace.arena.bounds(line.irregular));
        let shape = shape.range().unwrap_or_else(|| {
            (0..eval.threads())
                .map(|thread| shape.at(thread))
                .fold((i64::MAX, i64::MIN), |(low, high), x| (low.min(x), high.max(x)))
        });
        let signed = |a: f64, b: f64| [(sign * a).min(sign * b), (sign * a).max(sign * b)];
        let extremes = |domain: &Domain| {
            let moved = line.slopes.iter().map(|slope| {
                let index = domain.0.iter().find(|index| index.sym == slope.index);
                let (first, last) = index.map_or((0, UNBOUNDED), |index| (index.first, index.first + index.count - 1));
                signed(slope.by as f64 * first as f64, slope.by as f64 * last as f64)
            });
            let fixed =
                [shape, irregular, (line.constant, line.constant)].map(|(low, high)| signed(low as f64, high as f64));
            moved.chain(fixed).fold([-limit; 2], |sum, part| [sum[0] + part[0], sum[1] + part[1]])
        };
        let room = -extremes(self)[0];
        for index in &mut self.0 {
            let Some(by) = line.slope(index.sym).map(|slope| sign * slope.by as f64) else { continue };
            let count = index.count.min((room / by.abs()).ceil().max(0.0) as i64);
            if by < 0.0 && index.count < ENDLESS {
                index.first += index.count - count;
            }
            index.count = if by > 0.0 || index.count < ENDLESS { count } else { index.count };
        }
        let [low, high] = extremes(self);
        high < 0.0 || line.irregular == Sym::ZERO && high + 1.0 < NEGLIGIBLE * (high - low)
    }
}
