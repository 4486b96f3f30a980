//! Changes whole tokens and brackets. Changes of single bytes seldom get past a parser.

use std::ops::Range;

const NUMBERS: &str = "0 1 -1 2 31 32 63 64 65 128 255 256 65536 2147483648 4294967295 4294967296 \
    9223372036854775807 -9223372036854775808 18446744073709551615 170141183460469231731687303715884105727";
const STRINGS: [&str; 8] =
    [r#""""#, r#""\0""#, "\"\0\"", r#""\\""#, r#""\"""#, r#""é😀""#, r#""*) {} {0""#, "\"\u{1b}\u{2028}\""];
const GROUPS: [&str; 5] = ["()", "[]", "{}", "<<>>", "({})"];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Word,
    Number,
    String,
    Operator,
    Group,
    Line,
}

fn pieces(text: &str) -> Vec<(Kind, Range<usize>)> {
    let (mut found, mut open, mut start, mut line) = (Vec::new(), Vec::new(), 0, 0);
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_operator = |c: char| "+-*/\\%=<>!&|^~#@.'?".contains(c);
    while let Some(first) = text[start..].chars().next() {
        let next = start + first.len_utf8();
        let end_of =
            |is_part: fn(char) -> bool| text[next..].find(|c| !is_part(c)).map_or(text.len(), |at| next + at);
        let piece = match first {
            '0'..='9' => Some((Kind::Number, start..end_of(is_word))),
            '"' => text[next..].find('"').map(|at| (Kind::String, start..next + at + 1)),
            '(' | '[' | '{' => {
                open.push(start);
                None
            }
            ')' | ']' | '}' => open.pop().map(|from| (Kind::Group, from..next)),
            '\n' => Some((Kind::Line, std::mem::replace(&mut line, next)..next)),
            _ if is_word(first) => Some((Kind::Word, start..end_of(is_word))),
            _ if is_operator(first) => Some((Kind::Operator, start..end_of(is_operator))),
            _ => None,
        };
        start = piece.as_ref().map_or(next, |(_, range)| range.end);
        found.extend(piece);
    }
    found
}

/// The text with one piece replaced: by an odd value, by another piece of the text, or by nothing.
pub fn mutate(text: &str, seed: u64) -> Option<String> {
    let (pieces, mut random) = (pieces(text), fastrand::Rng::with_seed(seed));
    let (kind, place) = random.choice(&pieces)?;
    let way = random.u8(..8);
    let new = match (kind, way) {
        (Kind::Number, 1..6) => random.choice(NUMBERS.split(' ').collect::<Vec<_>>())?,
        (Kind::String, 1..4) => random.choice(STRINGS)?,
        (Kind::Word | Kind::Group, 1) => random.choice(GROUPS)?,
        (Kind::Line, 1..4) => "",
        _ => {
            let others: Vec<_> = pieces.iter().filter(|(other, _)| way == 0 || other == kind).collect();
            &text[random.choice(others)?.1.clone()]
        }
    };
    Some([&text[..place.start], new, &text[place.end..]].concat())
}
