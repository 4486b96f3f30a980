//! The order in which a model's files first mention its strings, which decides what `CHOOSE` picks in TLC.

use rustc_hash::FxHashSet;
use specula_tla::Spec;

use crate::value::ChoiceOrder;

/// TLC reads the cfg first, then the root module, and an identifier counts as a mention of its spelling.
pub(super) fn choice_order(spec: &Spec, config: &specula_tla::Model) -> ChoiceOrder {
    let (mut mentions, mut known) = (Vec::new(), FxHashSet::default());
    let files = || {
        spec.sources
            .files()
            .map(|(_, file)| (file.path().extension().is_some_and(|end| end == "cfg"), file.text()))
    };
    for (_, text) in files().filter(|(is_cfg, _)| *is_cfg) {
        let is_value =
            |word: &str, quoted: bool| quoted || config.model_values.iter().any(|name| &**name == word);
        mentions.extend(words(text).filter(|&(word, quoted)| is_value(word, quoted)).map(|(word, _)| word));
    }
    mentions.extend(config.model_values.iter().map(|name| &**name));
    for (_, text) in files().filter(|(is_cfg, _)| !is_cfg) {
        let module = &text[text.find("----").unwrap_or(0)..];
        mentions.extend(words(module).map(|(word, _)| word));
    }
    ChoiceOrder::new(mentions.into_iter().filter(|word| known.insert(*word)))
}

/// Identifiers and string literals outside comments, each with whether it was quoted.
fn words(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let (bytes, mut at, mut comments) = (text.as_bytes(), 0, 0usize);
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (at, bytes.get(at..)?);
            let run = |from: usize, within: &dyn Fn(&u8) -> bool| {
                from + rest[from..].iter().take_while(|byte| within(byte)).count()
            };
            match rest {
                [b'(', b'*', ..] => (at, comments) = (at + 2, comments + 1),
                [b'*', b')', ..] if comments > 0 => (at, comments) = (at + 2, comments - 1),
                _ if comments > 0 => at += 1,
                [b'\\', b'*', ..] => at += run(2, &|byte| *byte != b'\n'),
                [b'\\', ..] => at += run(1, &u8::is_ascii_alphabetic),
                [b'"', ..] => {
                    at += 1;
                    while bytes.get(at).is_some_and(|byte| !matches!(byte, b'"' | b'\n')) {
                        at += if bytes[at] == b'\\' { 2 } else { 1 };
                    }
                    at += 1;
                    return Some((text.get(start + 1..at - 1)?, true));
                }
                [first, ..] if is_word(first) => {
                    at += run(0, &is_word);
                    return Some((&text[start..at], false));
                }
                _ => at += 1,
            }
        }
    })
}
