//! The one comparison between what the code recorded and what a model says.

use crate::{Fields, Value};

impl Value {
    /// Whether this recorded value can be the model's value. What was not seen agrees with anything.
    pub fn agrees_with(&self, model: &Value) -> bool {
        match (self, model) {
            (Value::Unknown | Value::Opaque(_), _) => true,
            (Value::Set(ours), Value::Set(theirs)) => pair_up(ours, theirs, Value::agrees_with),
            (Value::Seq(ours) | Value::Tuple(ours), Value::Seq(theirs) | Value::Tuple(theirs)) => {
                ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a.agrees_with(b))
            }
            _ => match (self.entries(), model.entries()) {
                (Some(ours), Some(theirs)) => {
                    let agree = |a: &(Value, &Value), b: &(Value, &Value)| {
                        a.0.agrees_with(&b.0) && a.1.agrees_with(b.1)
                    };
                    if matches!(self, Value::Partial(_)) {
                        ours.iter().all(|a| theirs.iter().any(|b| agree(a, b)))
                    } else {
                        pair_up(&ours, &theirs, agree)
                    }
                }
                _ => self == model,
            },
        }
    }

    /// The first recorded variable that the model has with another value: its name, ours, the model's.
    pub fn first_difference<'a>(
        recorded: &'a Fields,
        model: &'a Fields,
    ) -> Option<(&'a str, &'a Value, &'a Value)> {
        recorded.iter().find_map(|(name, ours)| {
            let (_, theirs) = model.iter().find(|(variable, _)| crate::same_name(variable, name))?;
            (!ours.agrees_with(theirs)).then_some((name.as_str(), ours, theirs))
        })
    }
}

/// Whether the two lists can be paired one to one. Unseen parts let one item fit several, so this is a
/// bipartite matching, by augmenting paths.
fn pair_up<T>(ours: &[T], theirs: &[T], fits: impl Fn(&T, &T) -> bool) -> bool {
    fn place(
        item: usize,
        fits: &dyn Fn(usize, usize) -> bool,
        holders: &mut [Option<usize>],
        tried: &mut [bool],
    ) -> bool {
        let count = holders.len();
        // Both sides are sorted much alike, so the same position is the likely partner.
        let slots = || (item..count).chain(0..item);
        if let Some(free) = slots().find(|&slot| holders[slot].is_none() && fits(item, slot)) {
            holders[free] = Some(item);
            return true;
        }
        slots().any(|slot| {
            let Some(holder) = holders[slot].filter(|_| !tried[slot] && fits(item, slot)) else {
                return false;
            };
            tried[slot] = true;
            let moved = place(holder, fits, holders, tried);
            if moved {
                holders[slot] = Some(item);
            }
            moved
        })
    }
    let mut holders = vec![None; theirs.len()];
    ours.len() == theirs.len()
        && (0..ours.len()).all(|item| {
            place(item, &|a, b| fits(&ours[a], &theirs[b]), &mut holders, &mut vec![false; ours.len()])
        })
}

#[cfg(test)]
mod tests {
    use crate::Value;

    fn agree(recorded: &str, model: &str) -> bool {
        Value::from_json(recorded).unwrap().agrees_with(&Value::from_json(model).unwrap())
    }

    #[test]
    fn functions_agree_however_they_are_written() {
        assert!(agree("[5,6]", r##"{"#map":[[2,6],[1,5]]}"##));
        assert!(agree(r#"{"a":1,"b":2}"#, r#"{"b":2,"a":1}"#));
        assert!(agree(r##"{"#map":[]}"##, "[]"));
        assert!(!agree(r#"{"a":1}"#, r#"{"a":1,"b":2}"#));
    }

    #[test]
    fn kinds_stay_apart() {
        assert!(!agree(r##"{"#set":[]}"##, "[]"));
        assert!(!agree(r#""a""#, r##"{"#symbol":"a"}"##));
        assert!(!agree("1", "true"));
    }

    #[test]
    fn unseen_parts_agree_but_still_count() {
        assert!(agree("[null,null]", "[1,2]"));
        assert!(!agree("[null]", "[1,2]"));
        assert!(agree(r##"{"#set":[[1,null],[null,3]]}"##, r##"{"#set":[[1,3],[1,4]]}"##));
        assert!(!agree(r##"{"#set":[[1,null],[1,null]]}"##, r##"{"#set":[[1,3],[2,4]]}"##));
    }

    #[test]
    fn a_partial_map_must_be_part_of_the_model() {
        assert!(agree(r##"{"#partial":[[2,"b"]]}"##, r#"["a","b"]"#));
        assert!(!agree(r##"{"#partial":[[3,"b"]]}"##, r#"["a","b"]"#));
    }
}
