//! Keeps a user's text from meaning anything in the format that carries it.

use std::fmt::Write;

use crate::terminal::printable;

/// Without our colours. The user's own escape sequences were made harmless before those were added.
pub(super) fn unstyled(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string().trim_end().to_owned()
}

/// For text and for quoted attributes, in HTML and in XML.
pub(super) fn markup(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in printable(text).chars() {
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '"' => escaped += "&quot;",
            '\'' => escaped += "&#39;",
            // XML has no way to hold these two.
            '\u{fffe}' | '\u{ffff}' => escaped.push('\u{fffd}'),
            other => escaped.push(other),
        }
    }
    escaped
}

/// For a path in a URI.
pub(super) fn percent_encoded(path: &str) -> String {
    path.bytes().fold(String::new(), |mut encoded, byte| {
        if byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte) {
            encoded.push(byte.into());
        } else {
            _ = write!(encoded, "%{byte:02X}");
        }
        encoded
    })
}

/// The same JSON, less what a terminal or the log of GitHub Actions would act on. That stands only in strings.
pub(crate) fn inert_json(json: &str) -> String {
    let mut inert = String::with_capacity(json.len() + 1);
    for character in json.replace("##[", "#\\u0023[").chars() {
        match character {
            '\u{7f}'..='\u{9f}' => _ = write!(inert, "\\u{:04x}", u32::from(character)),
            other => inert.push(other),
        }
    }
    inert + "\n"
}

/// A message, with `code` for each name in backticks and `prose` for the rest, other backticks included.
pub(super) fn with_names(message: &str, prose: fn(&str) -> String, code: fn(&str) -> String) -> String {
    let is_name = |text: &str| {
        text.starts_with(char::is_alphanumeric)
            && !text.ends_with(' ')
            && text.chars().all(|character| character.is_alphanumeric() || "_:.-/ ".contains(character))
    };
    let (mut done, mut rest) = (String::new(), message);
    while let Some((before, after)) = rest.split_once('`') {
        done += &prose(before);
        match after.split_once('`') {
            // In Markdown, a backtick next to another would make a longer fence.
            Some((name, tail)) if is_name(name) && !tail.starts_with('`') && !done.ends_with('`') => {
                done += &code(name);
                rest = tail;
            }
            _ => {
                done += &prose("`");
                rest = after;
            }
        }
    }
    done + &prose(rest)
}
