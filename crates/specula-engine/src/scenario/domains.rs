//! The values that `Next` offers for each argument of an action, where no state decides them.

use rustc_hash::FxHashMap;
use specula_tla::tree::{Bound, DefId, Expr, ExprKind, Level, LocalId, Pattern};
use specula_trace::Value as Recorded;

use super::quote::Quoter;
use crate::matching::to_recorded;
use crate::{At, Model, ModelOptions};

/// By parameter or bound variable: the text of a set for each place that gives it a value, or `None` for a place
/// where that depends on the state.
#[derive(Default)]
pub(super) struct Domains(FxHashMap<LocalId, Vec<Option<String>>>);

fn constant(quoter: &Quoter<'_>, expr: &Expr) -> Option<String> {
    quoter.text(expr).ok().filter(|_| expr.level == Level::Constant)
}

impl Domains {
    pub(super) fn add_bounds(&mut self, quoter: &Quoter<'_>, bounds: &[Bound]) {
        for bound in bounds {
            if let Pattern::One(local) = bound.pattern {
                self.0.insert(local, vec![constant(quoter, &bound.set)]);
            }
        }
    }

    pub(super) fn add_call(&mut self, quoter: &Quoter<'_>, parameters: &[LocalId], args: &[Expr]) {
        for (parameter, arg) in parameters.iter().zip(args) {
            let sets = match &arg.kind {
                ExprKind::Local(local) => self.0.get(local).cloned().unwrap_or(vec![None]),
                _ => vec![constant(quoter, arg).map(|value| format!("{{\n{value}\n}}"))],
            };
            let known = self.0.entry(*parameter).or_default();
            known.extend(sets);
            known.sort();
            known.dedup();
        }
    }

    /// `None` where they cannot be told, as for a set that names another bound variable.
    pub(super) fn values(&self, reference: &Model, parameter: LocalId) -> Option<Vec<Recorded>> {
        let mut spec = reference.spec().clone();
        let define = |set: &Option<String>| spec.add_expression("domain", set.as_ref()?, &[]).ok();
        let sets: Vec<DefId> = self.0.get(&parameter)?.iter().map(define).collect::<Option<_>>()?;
        let model = Model::new(spec, reference.config(), ModelOptions::default()).ok()?;
        let items = |set| match to_recorded(&model.evaluate(set, &[], At::Constant).ok()?) {
            Recorded::Set(items) => Some(items),
            _ => None,
        };
        Some(sets.into_iter().map(items).collect::<Option<Vec<_>>>()?.concat())
    }
}
