//! Mutations that mostly leave code valid. Random bytes seldom get past the parser to the analysis.

use std::ops::Range;

use fastrand::Rng;
use warplens_cuda::{TokenKind, tokens};

const NUMBERS: &str = "0 1 2 3 31 32 33 63 64 1024 1025 65536 2147483647 4294967295 4294967296 1152921504606846976 \
                       9223372036854775807 9223372036854775808 18446744073709551615 -1 -32 -9223372036854775807 1e308";
const OPERATORS: &str = "+ - * / % << >> & | ^ < <= > >= == != && ||";

/// The new size of the input. One mutation in four is left to libFuzzer.
pub fn mutate(bytes: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let text = String::from_utf8_lossy(&bytes[..size]).into_owned();
    let edit = (random.u8(..4) > 0).then(|| edit(&text, &mut random)).flatten();
    let mutant = edit.map(|(range, new)| [&text[..range.start], &new, &text[range.end..]].concat());
    match mutant.filter(|mutant| mutant.len() <= most) {
        Some(mutant) => {
            bytes[..mutant.len()].copy_from_slice(mutant.as_bytes());
            mutant.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(bytes, size, most),
    }
}

fn edit(text: &str, random: &mut Rng) -> Option<(Range<usize>, String)> {
    let of_kind = |kind| tokens(text).filter(|token| token.kind == kind).map(|token| token.range()).collect::<Vec<_>>();
    let word = |list: &'static str, random: &mut Rng| random.choice(list.split(' ').collect::<Vec<_>>());
    let line = |random: &mut Rng| {
        let at = text.floor_char_boundary(random.usize(..=text.len()));
        text[..at].rfind('\n').map_or(0, |end| end + 1)..text[at..].find('\n').map_or(text.len(), |end| at + end + 1)
    };
    Some(match random.u8(..8) {
        0 | 1 => (random.choice(of_kind(TokenKind::Number))?, word(NUMBERS, random)?.into()),
        2 => {
            let mut operators = of_kind(TokenKind::Punctuation);
            operators.retain(|range| OPERATORS.split(' ').any(|operator| *operator == text[range.clone()]));
            (random.choice(operators)?, word(OPERATORS, random)?.into())
        }
        3 | 4 => {
            // A name nearby is likely to be in scope.
            let names = of_kind(TokenKind::Identifier);
            let at = random.choice(0..names.len())?;
            let other = random.choice(&names[at.saturating_sub(30)..names.len().min(at + 10)])?;
            (names[at].clone(), text[other.clone()].into())
        }
        5 => {
            let operand = random.choice([of_kind(TokenKind::Identifier), of_kind(TokenKind::Number)].concat())?;
            let new = format!("({} {} {})", &text[operand.clone()], word(OPERATORS, random)?, word(NUMBERS, random)?);
            (operand, new)
        }
        6 => (line(random), String::new()),
        _ => {
            let start = line(random).start;
            (start..start, text[line(random)].into())
        }
    })
}
