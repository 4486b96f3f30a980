//! An object's fields, as the variables and views that traces record.

use specula_source::annotation::{FieldOptions, Projection};

use super::Lessons;
use crate::eval::{Flow, Machine, Mystery, Place, Step, Value, without_content};
use crate::program::name_of;
use crate::term::{Head, Name, Term};
use crate::types::{Kind, Ty};

#[derive(Clone, Copy)]
pub(super) enum View<'a> {
    Length,
    With(usize, &'a syn::Expr),
    Expression(usize, &'a syn::Expr),
}

impl<'a> View<'a> {
    pub(super) fn of(self, machine: &mut Machine<'a>, place: &Place) -> Flow<'a> {
        let ty = machine.type_of(&machine.read(place));
        match self {
            View::Expression(scope, expression) => {
                machine.eval_in(scope, &ty, Value::Ref(place.clone()), expression)
            }
            View::With(scope, function) => {
                let function = machine.eval_in(scope, &ty, Value::Gone, function)?;
                machine.apply(&function, vec![Value::Ref(place.clone())])
            }
            View::Length => {
                let mut place = place.clone();
                while machine
                    .adt_of(&machine.type_of(&machine.read(&place)))
                    .is_some_and(|adt| adt.derives("Transparent"))
                {
                    place = place.field(0);
                }
                machine.call_method(
                    &place,
                    ("len", crate::eval::Spelling::Direct),
                    &[],
                    Vec::new(),
                    place.slot ^ place.path.len(),
                )
            }
        }
    }
}

/// Takes an object apart into the values that are recorded under names of their own.
pub(super) struct Fields<'l, 'a> {
    pub lessons: &'l Lessons,
    pub recorded: Vec<(Name, Vec<Step>)>,
    pub views: Vec<(Name, Vec<Step>, View<'a>)>,
}

impl<'a> Fields<'_, 'a> {
    /// Gives the value with its structure laid open that far, and without what the model ignores.
    pub(super) fn spread(
        &mut self,
        machine: &Machine<'a>,
        value: &Value<'a>,
        name: &str,
        path: Vec<Step>,
        opens_state: bool,
    ) -> Value<'a> {
        let ty = machine.type_of(value);
        let below = |field: usize| [&path[..], &[Step::Part(0, field)]].concat();
        let is_named = |adt: &&crate::program::Adt<'a>| {
            !adt.is_enum && adt.variants[0].fields.iter().all(|field| field.ident.is_some())
        };
        let Some(adt) = machine
            .adt_of(&ty)
            .filter(is_named)
            .filter(|_| !matches!(value, Value::Ref(_) | Value::Opaque(..)) && !machine.is_counted(&ty))
        else {
            self.recorded.push((name.into(), path));
            return value.clone();
        };
        let mut parts = machine.fields(value);
        if adt.derives("Transparent") || adt.derives("Parted") {
            parts[0] = self.spread(machine, &parts[0], name, below(0), opens_state);
            return Value::Parts(ty, 0, parts.into());
        }
        if adt.derives("Unseen") {
            return Value::Parts(ty, 0, parts.into());
        }
        let Some(state) = adt.state.filter(|_| opens_state) else {
            self.recorded.push((name.into(), path));
            return value.clone();
        };
        self.views.extend(
            state
                .options
                .views
                .iter()
                .map(|(name, view)| (name_of(name).into(), path.clone(), View::Expression(adt.scope, view))),
        );
        for (at, (field, options)) in
            state.fields.iter().enumerate().filter(|(_, (field, _))| !without_content(field))
        {
            let (name, field_ty) = (options.name(field).unwrap_or_default(), machine.field_type(&ty, 0, at));
            if machine.types.peek(&field_ty) == Some(Kind::Foreign)
                && !matches!(options.projection, Projection::Skip)
            {
                parts[at] = machine.data(Term::bool(false), field_ty);
            } else {
                parts[at] = self.field(machine, &parts[at], (&name, options, adt.scope), below(at));
            }
        }
        Value::Parts(ty, 0, parts.into())
    }

    fn field(
        &mut self,
        machine: &Machine<'a>,
        value: &Value<'a>,
        (name, options, scope): (&str, &'a FieldOptions, usize),
        path: Vec<Step>,
    ) -> Value<'a> {
        let view = match &options.projection {
            Projection::Whole if options.flatten || has_parts(machine, &machine.type_of(value)) => {
                return self.spread(machine, value, name, path, options.flatten);
            }
            Projection::Whole => {
                self.recorded.push((name.into(), path));
                return value.clone();
            }
            Projection::Skip
                if self.lessons.needed_fields.contains(name) && !matches!(value, Value::Opaque(..)) =>
            {
                return value.clone();
            }
            // What is done to these wakes others, or matters to the other end of a channel.
            Projection::Skip
                if !matches!(value, Value::Opaque(..))
                    && reaches_others(machine, &machine.type_of(value)) =>
            {
                return value.clone();
            }
            Projection::Skip => {
                let what = format!("the field `{name}`, whose value the model cannot hold").into();
                return Value::Opaque(machine.type_of(value), Mystery { what, skipped: Some(name.into()) });
            }
            Projection::Length => View::Length,
            Projection::With(function) => View::With(scope, function),
        };
        self.views.push((name.into(), path.clone(), view));
        self.recorded.push((format!("{name}_whole").into(), path));
        value.clone()
    }
}

fn reaches_others(machine: &Machine<'_>, ty: &Ty) -> bool {
    machine.needs_drop(ty)
        || machine.is_recorded_otherwise(ty)
        || machine.type_has(ty, &|machine, ty| machine.derives(ty, "Unseen"))
}

/// Whether it is one of the library's types whose parts are best variables of their own, or a pointer to one.
fn has_parts(machine: &Machine<'_>, ty: &Ty) -> bool {
    machine.derives(ty, "Parted")
        || (machine.derives(ty, "Unseen") && machine.derives(ty, "Interior"))
        || (machine.derives(ty, "Transparent") && has_parts(machine, &machine.types.arg(ty, 0)))
}

/// The rows' common shape, laid open as far as the recorded paths go. Each leaf is a function from id.
pub(super) fn columns<'a>(
    machine: &mut Machine<'a>,
    ids: &[Term],
    rows: &[Value<'a>],
    paths: &[&[Step]],
) -> Flow<'a> {
    let ty = machine.type_of(&rows[0]);
    match &rows[0] {
        Value::Opaque(..) => Ok(rows[0].clone()),
        Value::Parts(_, _, parts) if paths.iter().any(|path| !path.is_empty()) => {
            let parts = (0..parts.len()).map(|field| {
                let step = [Step::Part(0, field)];
                let rows: Vec<_> = rows.iter().map(|row| machine.project(row, &step[0])).collect();
                columns(
                    machine,
                    ids,
                    &rows,
                    &paths.iter().filter_map(|path| path.strip_prefix(&step)).collect::<Vec<_>>(),
                )
            });
            Ok(Value::Parts(ty, 0, parts.collect::<Flow<'a, _>>()?))
        }
        _ => {
            let entries = ids
                .iter()
                .zip(rows)
                .map(|(id, row)| Ok([id.clone(), machine.term(row)?]))
                .collect::<Flow<'a, Vec<_>>>()?;
            Ok(Value::Data(Term::new(Head::Map, entries.concat()), ty))
        }
    }
}
