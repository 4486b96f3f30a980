//! What a check of a package takes on, as facts that can each grow or shrink.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::report::Location;

/// How much of something is checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Extent {
    /// It is there, without a limit.
    Present(bool),
    Number(i64),
    Values(BTreeSet<String>),
    Recorded(Detail),
    /// The digests of a formula's conjuncts, or of an expression that cannot be evaluated.
    Code {
        code: BTreeSet<String>,
    },
    /// A limit. Without the fact there is none.
    AtMost {
        at_most: i64,
    },
    /// What is left out. Without the fact nothing is.
    Except {
        except: BTreeSet<String>,
    },
    /// A field that is recorded through a function with this digest.
    Through {
        with: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Detail {
    Skipped,
    Opaque,
    Length,
    Whole,
}

/// A formula, by where logic finds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    /// An invariant in Rust, of these models.
    Rust {
        name: String,
        subjects: Vec<usize>,
    },
    /// An invariant of a written model's cfg.
    Written {
        name: String,
        subject: usize,
    },
    Constraints {
        subject: usize,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Fact {
    pub(super) extent: Extent,
    #[serde(skip)]
    pub(super) location: Option<Location>,
    #[serde(skip)]
    pub(super) meaning: Option<Meaning>,
}

/// By what a person would call it. A fact `A: b` counts only where there is a fact `A`.
pub(super) type Facts = BTreeMap<String, Fact>;
/// By part: the code, the settings, and each driver, model and scenario.
pub(super) type Inventory = BTreeMap<String, Facts>;

/// A fact, or a whole part, of which there is less than before.
pub(super) struct Loss<'a> {
    pub(super) part: &'a str,
    /// Empty for a whole part.
    pub(super) name: &'a str,
    pub(super) old: Option<&'a Fact>,
    pub(super) new: Option<&'a Fact>,
    /// Completes a sentence that starts with the name.
    pub(super) how: String,
}

impl Extent {
    pub(super) const PRESENT: Extent = Extent::Present(true);

    pub(super) fn number(number: impl TryInto<i64>) -> Extent {
        Extent::Number(number.try_into().unwrap_or(i64::MAX))
    }

    pub(super) fn at_most(limit: impl TryInto<i64>) -> Extent {
        Extent::AtMost { at_most: limit.try_into().unwrap_or(i64::MAX) }
    }

    pub(super) fn code(digest: String) -> Extent {
        Extent::Code { code: BTreeSet::from([digest]) }
    }

    pub(super) fn except(members: impl IntoIterator<Item = impl Into<String>>) -> Extent {
        Extent::Except { except: members.into_iter().map(Into::into).collect() }
    }

    pub(super) fn values(members: impl IntoIterator<Item = impl Into<String>>) -> Extent {
        Extent::Values(members.into_iter().map(Into::into).collect())
    }

    /// Whether it says no more than its absence would.
    pub(super) fn is_void(&self) -> bool {
        match self {
            Extent::Values(members) | Extent::Except { except: members } => members.is_empty(),
            Extent::Number(number) => *number == 0,
            _ => false,
        }
    }
}

/// One line that tells any two extents apart.
pub(super) fn shown(fact: Option<&Fact>) -> String {
    let list = |members: &BTreeSet<String>| Vec::from_iter(members.iter().map(String::as_str)).join(", ");
    match fact.map(|fact| &fact.extent) {
        None => "absent".to_owned(),
        Some(Extent::Present(_)) => "present".to_owned(),
        Some(Extent::Number(number) | Extent::AtMost { at_most: number }) => number.to_string(),
        Some(Extent::Values(all) | Extent::Code { code: all } | Extent::Except { except: all }) => list(all),
        Some(Extent::Recorded(detail)) => format!("{detail:?}").to_lowercase(),
        Some(Extent::Through { with }) => format!("with {with}"),
    }
}

pub(super) const CHANGED: &str = "changed, and may check less";

fn shrinkage(old: Option<&Extent>, new: Option<&Extent>) -> Option<String> {
    use Extent::*;
    let listed = |verb: &str, all: &BTreeSet<String>, other: &BTreeSet<String>| {
        let members: Vec<_> = all.difference(other).map(|member| format!("`{member}`")).collect();
        let more = if members.len() > 6 { format!(" and {} more", members.len() - 6) } else { String::new() };
        (!members.is_empty()).then(|| format!("{verb} {}{more}", members[..members.len().min(6)].join(", ")))
    };
    match (old, new) {
        _ if old == new => None,
        (_, Some(Recorded(Detail::Skipped))) => Some("is now skipped".to_owned()),
        (None, Some(Except { except })) => listed("gained", except, &BTreeSet::new()),
        (None | Some(Present(_)), Some(AtMost { at_most: limit }))
        | (Some(Present(_)), Some(Number(limit))) => Some(format!("had no limit, and is now {limit}")),
        (None, _) | (Some(Recorded(_) | Through { .. } | AtMost { .. } | Except { .. }), None) => None,
        (Some(old), None) => (!old.is_void()).then(|| "is gone".to_owned()),
        (Some(Number(old)), Some(Number(new)))
        | (Some(AtMost { at_most: old }), Some(AtMost { at_most: new })) => {
            (new < old).then(|| format!("fell from {old} to {new}"))
        }
        (Some(Number(_)), Some(Present(_))) => None,
        (Some(Values(old)), Some(Values(new))) => listed("lost", old, new),
        (Some(Except { except: old }), Some(Except { except: new })) => listed("gained", new, old),
        (Some(Code { code: old }), Some(Code { code: new })) if old.is_subset(new) => None,
        (Some(Recorded(old)), Some(Recorded(new))) if new > old => None,
        (Some(Recorded(Detail::Skipped)), Some(Through { .. })) | (_, Some(Recorded(Detail::Whole))) => None,
        (_, Some(Recorded(Detail::Opaque))) => Some("is no longer recorded".to_owned()),
        (Some(Recorded(_)), Some(Recorded(_) | Through { .. })) => Some("is now recorded in part".to_owned()),
        _ => Some(CHANGED.to_owned()),
    }
}

fn losses_within<'a>(part: &'a str, old: &'a Facts, new: &'a Facts) -> Vec<Loss<'a>> {
    let counts = |name: &&String| {
        name.split_once("`: ")
            .is_none_or(|(whole, _)| [old, new].iter().all(|facts| facts.contains_key(&format!("{whole}`"))))
    };
    let loss = |name: &'a String| {
        let (old, new) = (old.get(name), new.get(name));
        let how = shrinkage(old.map(|fact| &fact.extent), new.map(|fact| &fact.extent))?;
        Some(Loss { part, name, old, new, how })
    };
    old.keys()
        .chain(new.keys())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter(counts)
        .filter_map(loss)
        .collect()
}

/// A part that is gone was renamed, if a new one of its kind has most of it.
pub(super) fn losses<'a>(old: &'a Inventory, new: &'a Inventory) -> Vec<Loss<'a>> {
    let kind = |part: &'a str| part.split(' ').next();
    let of_part = |(part, facts): (&'a String, &'a Facts)| {
        if let Some(now) = new.get(part) {
            return losses_within(part, facts, now);
        }
        let successors =
            new.iter().filter(|(other, _)| !old.contains_key(*other) && kind(other) == kind(part));
        let closest = successors.map(|(other, now)| losses_within(other, facts, now)).min_by_key(Vec::len);
        let is_missed = |fact: &&Fact| shrinkage(Some(&fact.extent), None).is_some();
        let missed = facts.values().filter(is_missed).count();
        closest.filter(|losses| losses.len() * 2 <= missed.max(2)).unwrap_or_else(|| {
            let gone = || Loss { part, name: "", old: None, new: None, how: "is gone".to_owned() };
            Vec::from_iter((missed > 0).then(gone))
        })
    };
    old.iter().flat_map(of_part).collect()
}
