//! Cuts a listing into functions, with their instructions and labels.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Problem;
use crate::instruction::Instruction;
use crate::operand::{self, Operand};

const PREFIXES: [&str; 11] =
    ["lock", "rep", "repe", "repz", "repne", "repnz", "notrack", "bnd", "data16", "rex64", "cs"];
/// With these the text is not the code.
const MACROS: [&str; 9] = [".macro", ".rept", ".irp", ".irpc", ".if", ".ifdef", "#define", "#include", "#if"];

#[derive(Clone)]
pub(crate) struct Label<'a> {
    pub name: &'a str,
    pub bytes: Range<usize>,
    /// From 1.
    pub line: u32,
    /// The position of the instruction that follows it.
    pub at: usize,
}

pub(crate) struct Routine<'a> {
    pub name: Label<'a>,
    pub labels: Vec<Label<'a>>,
    pub instructions: Vec<Instruction<'a>>,
}

#[derive(Default)]
pub(crate) struct File<'a> {
    pub routines: Vec<Routine<'a>>,
    /// The paths that `.loc` refers to by number.
    pub files: FxHashMap<u32, String>,
    pub errors: Vec<Problem>,
    pub notices: Vec<Problem>,
}

#[derive(Default)]
struct Reader<'a> {
    file: File<'a>,
    /// The symbols that a directive has said to be functions or to be exported.
    declared: FxHashSet<&'a str>,
    /// The labels since the last instruction.
    waiting: Vec<Label<'a>>,
    /// The next instruction belongs to the last routine, unless a declared label comes first.
    is_open: bool,
    is_intel: bool,
    has_macros: bool,
    source: Option<(u32, u32)>,
}

pub(crate) fn file(text: &str) -> File<'_> {
    let (mut reader, mut start, mut in_comment) = (Reader::default(), 0, false);
    for (line, whole) in (1..).zip(text.split_inclusive('\n')) {
        let first = whole.split_whitespace().next().unwrap_or_default();
        if !reader.has_macros && (MACROS.contains(&first) || first.starts_with("#if")) {
            let message = "macros and conditions are not expanded, so the counts are those of the text".into();
            reader.file.notices.push(Problem { bytes: start..start + whole.trim_end().len(), message });
            reader.has_macros = true;
        }
        for own in statements(whole, &mut in_comment) {
            reader.statement(text, start + own.start..start + own.end, line);
        }
        start += whole.len();
    }
    if reader.has_macros {
        reader.file.errors.clear();
    }
    reader.file
}

/// The parts of a line outside comments, cut at semicolons.
fn statements(line: &str, in_comment: &mut bool) -> Vec<Range<usize>> {
    let (bytes, mut all, mut start, mut at, mut in_string) = (line.as_bytes(), Vec::new(), 0, 0, false);
    while at < bytes.len() {
        match (&bytes[at..], *in_comment, in_string) {
            ([b'*', b'/', ..], true, _) => (*in_comment, start, at) = (false, at + 2, at + 1),
            (_, true, _) => {}
            ([b'\\', ..], _, true) => at += 1,
            ([b'"', ..], ..) => in_string = !in_string,
            (_, _, true) => {}
            ([b'#', ..] | [b'/', b'/', ..], ..) => break,
            ([b';', ..] | [b'/', b'*', ..], ..) => {
                all.push(start..at);
                (*in_comment, start) = (bytes[at] == b'/', at + 1);
            }
            _ => {}
        }
        at += 1;
    }
    all.extend((!*in_comment).then_some(start..at.min(bytes.len())));
    all
}

fn is_symbol_character(next: char) -> bool {
    next.is_alphanumeric() || "_.$@?".contains(next)
}

impl<'a> Reader<'a> {
    fn statement(&mut self, text: &'a str, mut bytes: Range<usize>, line: u32) {
        let own = loop {
            let own = text[bytes.clone()].trim_start_matches(|next: char| next.is_whitespace() || next == '\u{feff}');
            bytes = bytes.end - own.len()..bytes.end - own.len() + own.trim_end().len();
            let quoted = own.strip_prefix('"').and_then(|rest| rest.find('"')).map(|end| end + 2);
            let length = quoted.or(own.find(|next| !is_symbol_character(next))).unwrap_or(own.len());
            if length == 0 || !own[length..].starts_with(':') {
                break own.trim_end();
            }
            self.waiting.push(Label {
                name: own[..length].trim_matches('"'),
                bytes: bytes.start..bytes.start + length,
                line,
                at: 0,
            });
            bytes.start += length + 1;
        };
        let (word, rest) = first_word(own);
        if word.starts_with('.') {
            self.directive(word, rest);
        } else if !word.is_empty() && !rest.starts_with('=') {
            match self.instruction(own, bytes.clone()) {
                Ok(instruction) => self.add(instruction),
                Err(message) => self.file.errors.push(Problem { bytes, message }),
            }
        }
    }

    fn directive(&mut self, name: &str, rest: &'a str) {
        let mut numbers = rest.split_whitespace().map_while(|word| word.parse::<u32>().ok());
        match name {
            ".intel_syntax" | ".att_syntax" => self.is_intel = name == ".intel_syntax",
            ".globl" | ".global" | ".type" | ".def" => {
                self.declared.insert(rest.split(',').next().unwrap_or_default().trim().trim_matches('"'));
            }
            ".cfi_endproc" | ".seh_endproc" => self.is_open = false,
            // Line 0 stands for code that the compiler made up.
            ".loc" => self.source = numbers.next().zip(numbers.next()).filter(|own| own.1 > 0),
            ".file" if let Some(number) = numbers.next() => {
                let path = rest.split('"').skip(1).step_by(2).take(2).collect::<std::path::PathBuf>();
                self.file.files.insert(number, path.to_string_lossy().into_owned());
            }
            // The labels so far are those of data.
            ".long" | ".quad" | ".byte" | ".zero" | ".string" | ".ascii" | ".asciz" if !self.is_open => {
                self.waiting.clear()
            }
            _ => {}
        }
    }

    fn instruction(&self, text: &'a str, bytes: Range<usize>) -> Result<Instruction<'a>, String> {
        let (mut word, mut rest) = first_word(text);
        while (PREFIXES.contains(&word) || word.starts_with('{')) && !rest.is_empty() {
            (word, rest) = first_word(rest);
        }
        if !word.starts_with(|first: char| first.is_ascii_alphabetic())
            || !word.chars().all(|next| next.is_ascii_alphanumeric() || next == '_')
        {
            return Err("this is not an instruction, a label or a directive".into());
        }
        let mut instruction =
            Instruction { bytes, mnemonic: word.to_ascii_lowercase(), operands: Vec::new(), source: self.source };
        let parts = operand::split(rest).ok_or("a bracket is not closed")?;
        let is_intel = !rest.contains('%')
            && (self.is_intel || parts.iter().any(|own| own.contains('[') || operand::Register::named(own).is_some()));
        let is_target = instruction.is_jump() || instruction.is_any(&["call"]);
        instruction.operands =
            parts.into_iter().map(|own| Operand::read(own, is_intel, is_target)).collect::<Result<_, _>>()?;
        if !is_intel {
            instruction.operands.reverse();
        }
        Ok(instruction)
    }

    fn add(&mut self, instruction: Instruction<'a>) {
        let declared = self.waiting.iter().rfind(|label| self.declared.contains(label.name));
        let is_local = |label: &&Label| {
            label.name.starts_with(['.', 'L']) || label.name.starts_with(|first: char| first.is_ascii_digit())
        };
        let any =
            || self.waiting.iter().rfind(|label| !is_local(label)).or(self.waiting.first()).filter(|_| !self.is_open);
        if let Some(name) = declared.or_else(any).cloned() {
            self.file.routines.push(Routine { name, labels: Vec::new(), instructions: Vec::new() });
            self.is_open = true;
        }
        let Some(routine) = self.file.routines.last_mut() else {
            let is_first = self.file.notices.is_empty();
            let message = "instructions before the first label belong to no function, and are not counted".into();
            return self.file.notices.extend(is_first.then_some(Problem { bytes: instruction.bytes, message }));
        };
        routine.labels.extend(self.waiting.drain(..).map(|label| Label { at: routine.instructions.len(), ..label }));
        routine.instructions.push(instruction);
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}
