//! Inserts whole lines above named items.

use syn::spanned::Spanned;
use syn::{Attribute, ImplItem, Item, Type};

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
    let mut chosen = Vec::new();
    for name in &edit.above {
        let found: Vec<_> = places.iter().filter(|place| place.name == *name).collect();
        if found.len() != 1 && (found.is_empty() || !found.iter().all(|place| place.is_conditional)) {
            return Err(format!("there are {} items named `{name}`", found.len()).into());
        }
        chosen.extend(found.iter().map(|place| place.line));
    }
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

struct Place {
    name: String,
    /// Where it starts. A type's derives come after our attribute.
    line: usize,
    /// It has a `cfg`, so a namesake may be the same item for another build.
    is_conditional: bool,
}

fn collect(items: &[Item], places: &mut Vec<Place>) {
    fn place(name: impl ToString, syntax: &impl Spanned, attributes: &[Attribute]) -> Place {
        let is_conditional = attributes.iter().any(|attribute| attribute.path().is_ident("cfg"));
        Place { name: name.to_string(), line: syntax.span().start().line, is_conditional }
    }
    for item in items {
        match item {
            Item::Fn(function) => places.push(place(&function.sig.ident, function, &function.attrs)),
            Item::Enum(declared) => places.push(place(&declared.ident, declared, &declared.attrs)),
            Item::Struct(declared) => {
                places.push(place(&declared.ident, declared, &declared.attrs));
                places.extend(declared.fields.iter().filter_map(|field| {
                    Some(place(format!("{}.{}", declared.ident, field.ident.as_ref()?), field, &field.attrs))
                }));
            }
            Item::Impl(block) => {
                let Type::Path(owner) = &*block.self_ty else { continue };
                let Some(owner) = owner.path.segments.last() else { continue };
                for member in &block.items {
                    if let ImplItem::Fn(method) = member {
                        let name = format!("{}::{}", owner.ident, method.sig.ident);
                        places.push(place(name, method, &method.attrs));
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
    fn an_item_is_marked_for_each_of_its_builds() {
        let source = "#[cfg(unix)]\nfn open() {}\n#[cfg(not(unix))]\nfn open() {}\n";
        assert_eq!(above(&["open"], source).unwrap(), source.replace("#[cfg", "#[ours]\n#[cfg"));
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
