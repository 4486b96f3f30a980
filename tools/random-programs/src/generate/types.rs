//! Types, and patterns of them, in which a capital letter stands for any type of a class.

use std::collections::BTreeMap;
use std::fmt;

pub(super) const INTEGERS: [&str; 10] =
    ["u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize"];
/// Each kind of map takes long to compile, so there are few.
pub(super) const KEYS: [&str; 4] = ["u8", "i16", "String", "Mode"];
pub(super) const VALUES: [&str; 4] = ["u8", "i64", "Msg<u8>", "Vec<u8>"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Type {
    pub name: String,
    pub args: Vec<Type>,
}

/// What the letters of one use of a rule stand for.
pub(super) type Letters = BTreeMap<String, Type>;

/// Splits at the commas that are not between angle brackets.
pub(super) fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_comma = move |c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        c == ',' && depth == 0
    };
    text.split(is_comma).map(str::trim).filter(|item| !item.is_empty())
}

impl Type {
    pub(super) fn parse(text: &str) -> Type {
        let (name, args) =
            text.trim().strip_suffix('>').and_then(|it| it.split_once('<')).unwrap_or((text, ""));
        Type { name: name.trim().to_owned(), args: items(args).map(Type::parse).collect() }
    }

    /// The text that [`Type::parse`] reads.
    pub(super) fn pattern(&self) -> String {
        let args: Vec<_> = self.args.iter().map(Type::pattern).collect();
        if args.is_empty() { self.name.clone() } else { format!("{}<{}>", self.name, args.join(", ")) }
    }

    pub(super) fn is_letter(&self) -> bool {
        self.name.len() == 1
    }

    pub(super) fn is_integer(&self) -> bool {
        INTEGERS.contains(&self.name.as_str())
    }

    fn is_iterator(&self) -> bool {
        ["Iter", "Back", "Bag"].contains(&self.name.as_str())
    }

    pub(super) fn is_copy(&self) -> bool {
        let copied = ["bool", "char", "Mode", "Id", "Pair", "Msg", "Option", "Tuple", "Array"];
        self.is_integer() || (copied.contains(&self.name.as_str()) && self.args.iter().all(Type::is_copy))
    }

    /// It has `Ord`, `Hash` and `Default`, and is no collection.
    fn is_simple(&self) -> bool {
        let simple = ["bool", "String", "Mode", "Id", "Pair", "Msg", "Option", "Tuple"];
        self.is_integer() || (simple.contains(&self.name.as_str()) && self.args.iter().all(Type::is_simple))
    }

    pub(super) fn is_in_class(&self, letter: &str) -> bool {
        match letter {
            "I" | "J" => self.is_integer(),
            "U" => self.is_integer() && self.name.starts_with('u'),
            "S" => self.is_integer() && self.name.starts_with('i'),
            "K" => KEYS.contains(&self.to_string().as_str()),
            "V" => VALUES.contains(&self.to_string().as_str()),
            "C" => self.is_simple() && self.is_copy(),
            "T" | "R" => self.is_simple() || self.is_in_class("V"),
            _ => !self.is_iterator() && self.name != "Small",
        }
    }

    /// Whether this pattern can stand for `ty`. If so, `letters` says how.
    pub(super) fn fits(&self, ty: &Type, letters: &mut Letters) -> bool {
        if self.is_letter() {
            return ty.is_in_class(&self.name)
                && letters.entry(self.name.clone()).or_insert(ty.clone()) == ty;
        }
        let family: &[&str] = match self.name.as_str() {
            "Set" => &["BTreeSet", "HashSet"],
            "Map" => &["BTreeMap", "HashMap"],
            "Slice" => &["Vec", "Array"],
            "List" => &["Vec", "VecDeque"],
            "Seq" => &["Vec", "VecDeque", "Array"],
            name => &[name],
        };
        family.contains(&ty.name.as_str())
            && self.args.iter().zip(&ty.args).all(|(it, arg)| it.fits(arg, letters))
    }

    /// The fields that can be named, each with its type.
    pub(super) fn fields(&self) -> Vec<(&'static str, Type)> {
        match (self.name.as_str(), &self.args[..]) {
            ("Id", _) => vec![("0", Type::parse("u8"))],
            ("Pair", [size]) => vec![("size", size.clone()), ("flag", Type::parse("bool"))],
            ("Tuple", [first, second]) => vec![("0", first.clone()), ("1", second.clone())],
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let args = self.args.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
        match self.name.as_str() {
            "Tuple" | "Unit" => write!(f, "({args})"),
            "Array" => write!(f, "[{args}; 3]"),
            name if args.is_empty() => f.write_str(name),
            name => write!(f, "{name}<{args}>"),
        }
    }
}
