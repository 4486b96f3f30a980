//! The order in which `CHOOSE` and the folds visit a set.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::compare::Kind;
use super::{Name, Repr, Value, View};

/// TLC orders strings and model values by where they first appear in the model's files, so that order
/// belongs to a model and not to the values. Names that appear nowhere come last, alphabetically.
#[derive(Clone, Debug, Default)]
pub struct ChoiceOrder {
    ranks: Vec<u32>,
}

impl ChoiceOrder {
    /// From words in the order of their appearance; repeats are ignored.
    pub fn new<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        let mut ranks = Vec::new();
        for (rank, word) in (0..u32::MAX).zip(words) {
            let index = Name::new(word).index();
            if ranks.len() <= index {
                ranks.resize(index + 1, u32::MAX);
            }
            ranks[index] = ranks[index].min(rank);
        }
        Self { ranks }
    }

    /// The elements of a set, or the keys of a function, in this order.
    pub fn arrange<'a>(&self, elements: &'a [Value]) -> Cow<'a, [Value]> {
        let numbers = elements
            .first()
            .zip(elements.last())
            .is_none_or(|(first, last)| first.kind() == Kind::Int && last.kind() == Kind::Int);
        if numbers || elements.is_sorted_by(|a, b| self.compare(a, b).is_le()) {
            return Cow::Borrowed(elements);
        }
        let mut arranged = elements.to_vec();
        arranged.sort_by(|a, b| self.compare(a, b));
        Cow::Owned(arranged)
    }

    pub fn compare(&self, a: &Value, b: &Value) -> Ordering {
        crate::with_stack(|| self.compare_listed(a.listed(), b.listed()))
    }

    fn compare_listed(&self, a: &Value, b: &Value) -> Ordering {
        match (&a.0, &b.0) {
            (Repr::Str(a), Repr::Str(b)) | (Repr::Model(a), Repr::Model(b)) => {
                self.rank(*a).cmp(&self.rank(*b)).then_with(|| a.cmp(b))
            }
            (Repr::Tuple(a), Repr::Tuple(b)) => {
                a.slice().len().cmp(&b.slice().len()).then_with(|| self.compare_each(a.slice(), b.slice()))
            }
            (Repr::Set(a), Repr::Set(b)) => (a.slice().len().cmp(&b.slice().len()))
                .then_with(|| self.compare_each(&self.arrange(a.slice()), &self.arrange(b.slice()))),
            (Repr::Map(_) | Repr::Tuple(_), Repr::Map(_) | Repr::Tuple(_)) => self.compare_functions(a, b),
            _ => a.cmp(b),
        }
    }

    fn rank(&self, name: Name) -> u32 {
        self.ranks.get(name.index()).copied().unwrap_or(u32::MAX)
    }

    fn compare_each(&self, a: &[Value], b: &[Value]) -> Ordering {
        a.iter()
            .zip(b)
            .map(|(a, b)| self.compare(a, b))
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    }

    fn compare_functions(&self, a: &Value, b: &Value) -> Ordering {
        if let (View::Record(a) | View::Function(a), View::Record(b) | View::Function(b)) =
            (a.view(), b.view())
            && a.keys == b.keys
        {
            let differing = (0..a.keys.len()).filter(|&at| a.values[at] != b.values[at]);
            let first = differing.min_by(|&x, &y| self.compare(&a.keys[x], &a.keys[y]));
            return first.map_or(Ordering::Equal, |at| self.compare(&a.values[at], &b.values[at]));
        }
        let columns = |function: &Value| -> (Vec<Value>, Vec<Value>) {
            let mut pairs = function.pairs().unwrap_or_default();
            pairs.sort_by(|a, b| self.compare(&a.0, &b.0));
            pairs.into_iter().unzip()
        };
        let (a, b) = (columns(a), columns(b));
        (a.0.len().cmp(&b.0.len()))
            .then_with(|| self.compare_each(&a.0, &b.0))
            .then_with(|| self.compare_each(&a.1, &b.1))
    }
}
