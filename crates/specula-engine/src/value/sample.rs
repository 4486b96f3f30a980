//! Random elements of sets, which need not be listed for it.

use fastrand::Rng;

use super::symbolic::Symbolic;
use super::{Repr, Shape, Value};
use crate::{Error, Result};

impl Value {
    /// Draws an element of this set, each with the same probability.
    pub(crate) fn random_element(&self, random: &mut Rng) -> Result<Value> {
        let form = if let Repr::Lazy(lazy) = &self.0 { Some(&lazy.form) } else { None };
        match form {
            Some(Symbolic::Interval(low, high)) => Value::wide_int(random.i128(*low..=*high)),
            Some(Symbolic::Subsets(base)) => base.filter(|_| Ok(random.bool())),
            Some(Symbolic::Functions(domain, range)) => {
                let shape = Shape::of(domain)?;
                draw_each(&shape, std::iter::repeat_n(range, shape.keys().len()), random)
            }
            Some(Symbolic::Product(shape, parts)) => draw_each(shape, parts.iter(), random),
            _ => (random.choice(self.as_set()?).cloned())
                .ok_or_else(|| Error::model("cannot pick a random element of the empty set")),
        }
    }
}

fn draw_each<'a>(shape: &Shape, sets: impl Iterator<Item = &'a Value>, random: &mut Rng) -> Result<Value> {
    let values = sets.map(|set| set.random_element(random)).collect::<Result<Vec<_>>>()?;
    Ok(shape.build(values.into_iter()))
}
