//! One entry of an event's path.

use std::fmt;

use crate::{Value, Wire};

/// A fork in marked code, and the way that a step went there. Its stored form is text, such as `27:9 yes`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Branch {
    /// `None` for the file of the event's site.
    pub file: Option<String>,
    /// Of the fork's token. Both count from 1.
    pub line: u32,
    pub column: u32,
    pub answer: bool,
    /// It stands in a loop or a closure, and was taken at least once.
    pub repeats: bool,
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.iter().try_for_each(|file| write!(f, "{file}:"))?;
        let (answer, repeats) = (if self.answer { "yes" } else { "no" }, if self.repeats { "*" } else { "" });
        write!(f, "{}:{} {answer}{repeats}", self.line, self.column)
    }
}

fn parse(text: &str) -> Option<Branch> {
    let (text, repeats) = text.strip_suffix('*').map_or((text, false), |text| (text, true));
    let (place, answer) = text.rsplit_once(' ').filter(|(_, answer)| ["yes", "no"].contains(answer))?;
    let mut parts = place.rsplitn(3, ':');
    let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some(Branch { file: parts.next().map(str::to_owned), line, column, answer: answer == "yes", repeats })
}

impl Wire for Branch {
    fn to_value(&self) -> Value {
        Value::Str(self.to_string())
    }

    fn from_value(value: Value) -> Result<Self, String> {
        let text = String::from_value(value)?;
        parse(&text).ok_or_else(|| format!("expected a branch such as \"27:9 yes\", found {text:?}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_reads_back_and_nothing_else_does() {
        for text in ["27:9 yes", "3:1 no*", "C:\\my code\\lib.rs:4:12 no"] {
            assert_eq!(parse(text).unwrap().to_string(), text);
        }
        for text in ["", "27 yes", "27:9", "27:9 maybe", "a:9 no", "27:-1 no"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
