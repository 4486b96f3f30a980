//! Inserts whole lines above named items.

use syn::spanned::Spanned;
use syn::{ImplItem, Item, Type};

use crate::Result;
use crate::target::Edit;

pub(crate) fn apply(edit: &Edit, text: &str) -> Result<String> {
    let added = edit.lines.trim_matches('\n');
    if edit.above.is_empty() {
        return Ok(format!("{text}\n{added}\n"));
    }
    let file: syn::File = specula_source::legacy::parse(text.parse()?)?;
    let mut places = Vec::new();
    collect(&file.items, &mut places);
    let line_of = |name: &String| match places.iter().filter(|(known, _)| known == name).collect::<Vec<_>>()[..]
    {
        [(_, line)] => Ok(*line),
        ref found => Err(format!("there are {} items named `{name}`", found.len())),
    };
    let chosen = edit.above.iter().map(line_of).collect::<std::result::Result<Vec<_>, _>>()?;
    let mut annotated = String::new();
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        if chosen.contains(&number) {
            let indent = &line[..line.len() - line.trim_start().len()];
            annotated.extend(added.lines().map(|ours| format!("{indent}{ours}\n")));
        }
        annotated += line;
    }
    Ok(annotated)
}

/// The name of each item, and the line on which it starts. A type's derives come after our attribute.
fn collect(items: &[Item], places: &mut Vec<(String, usize)>) {
    fn line(syntax: &impl Spanned) -> usize {
        syntax.span().start().line
    }
    for item in items {
        match item {
            Item::Fn(function) => places.push((function.sig.ident.to_string(), line(function))),
            Item::Enum(declared) => places.push((declared.ident.to_string(), line(declared))),
            Item::Struct(declared) => {
                places.push((declared.ident.to_string(), line(declared)));
                let named =
                    declared.fields.iter().filter_map(|field| Some((field.ident.as_ref()?, line(field))));
                places.extend(named.map(|(field, line)| (format!("{}.{field}", declared.ident), line)));
            }
            Item::Impl(block) => {
                let Type::Path(owner) = &*block.self_ty else { continue };
                let Some(owner) = owner.path.segments.last() else { continue };
                for member in &block.items {
                    if let ImplItem::Fn(method) = member {
                        places.push((format!("{}::{}", owner.ident, method.sig.ident), line(method)));
                    }
                }
            }
            Item::Mod(module) => module.content.iter().for_each(|(_, items)| collect(items, places)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str =
        "struct Jar {\n    lid: u8,\n}\nimpl<T> Jar<T> {\n    /// Opens.\n    fn open(&self) {}\n}\n";

    fn above(names: &[&str], source: &str) -> Result<String> {
        let above = names.iter().map(|name| (*name).to_owned()).collect();
        apply(&Edit { file: String::new(), above, lines: "#[ours]".to_owned(), versions: Vec::new() }, source)
    }

    #[test]
    fn only_our_lines_are_added() {
        let annotated = above(&["Jar", "Jar.lid", "Jar::open"], SOURCE).unwrap();
        assert!(annotated.starts_with("#[ours]\nstruct Jar {\n    #[ours]\n    lid"), "{annotated}");
        assert!(annotated.contains("    #[ours]\n    /// Opens.\n"), "{annotated}");
        assert_eq!(
            annotated.split_inclusive('\n').filter(|line| line.trim() != "#[ours]").collect::<String>(),
            SOURCE
        );
    }

    #[test]
    fn a_name_must_stand_for_one_item() {
        assert_eq!(
            above(&["Jar::close"], SOURCE).unwrap_err().to_string(),
            "there are 0 items named `Jar::close`"
        );
        assert_eq!(
            above(&["Jar"], &SOURCE.repeat(2)).unwrap_err().to_string(),
            "there are 2 items named `Jar`"
        );
    }
}
