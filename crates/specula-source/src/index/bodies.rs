//! The steps and synchronisation points inside a function.

use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Expr, Macro, Token};

use super::items::Scope;
use super::{Function, Location, Role, StepSite};
use crate::annotation::Region;
use crate::arguments::Arguments;
use crate::points::{self, Point, PointKind, PointVisitor, Position, ordering_of, segment_name};
use crate::signature::words;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Inside {
    Function,
    Region,
    /// The macros do not look into the arguments of macros that they do not know.
    ForeignMacro,
}

struct BodyReader<'a> {
    function: &'a mut Function,
    scope: &'a Scope,
    inside: Inside,
}

pub(super) fn read(function: &mut Function, scope: &Scope) {
    let mut body = function.body.clone();
    let mut callees = Callees(Vec::new());
    callees.visit_block(&body);
    function.callees = callees.0;
    if let Role::Action(options) | Role::Operation(options) = &function.role {
        let is_named = matches!(function.role, Role::Action(_));
        function.steps.push(StepSite {
            name: options.action_name(&function.signature),
            location: function.location.clone(),
            is_named,
        });
    }
    points::visit_block(&mut body, &mut BodyReader { function, scope, inside: Inside::Function });
}

impl BodyReader<'_> {
    fn location(&self, span: proc_macro2::Span) -> Location {
        Location::of(&self.function.location.file, span)
    }

    fn descend(&mut self, inside: Inside, mut expression: Expr) {
        let mut callees = Callees(std::mem::take(&mut self.function.callees));
        callees.visit_expr(&expression);
        self.function.callees = callees.0;
        points::visit_expression(
            &mut expression,
            &mut BodyReader { function: self.function, scope: self.scope, inside },
        );
    }
}

impl PointVisitor for BodyReader<'_> {
    fn point(&mut self, point: Point, position: Position, expression: &mut Expr) {
        let location = self.location(point.span);
        let is_marked = !matches!(self.function.role, Role::Unmarked);
        let is_seen = self.inside == Inside::Region || (self.inside == Inside::Function && is_marked);
        if let Expr::MethodCall(call) = expression {
            let receiver = words(&call.receiver).pop().unwrap_or_default();
            let weakest = call.args.iter().filter_map(ordering_of).find(|ordering| *ordering != "SeqCst");
            self.function.weak_orderings.extend(weakest.map(|ordering| (location.clone(), ordering)));
            let may_lock = matches!(point.kind, PointKind::Read | PointKind::Write | PointKind::TryLock);
            if let (false, false, PointKind::Atomic(at)) = (is_seen, point.is_certain, point.kind) {
                let ordering = words(&call.args[at]).pop().unwrap_or_default();
                self.function.unseen_points.push((location.clone(), point, ordering));
            } else if !is_seen && (point.is_certain || may_lock || point.kind == PointKind::Notify) {
                self.function.unseen_points.push((location.clone(), point, receiver));
            } else if is_seen && point.kind == PointKind::Wait {
                self.function.waits_on.push(receiver);
            }
        }
        if let Role::Operation(options) = &self.function.role
            && self.inside == Inside::Function
            && point.kind.starts_step()
            && position.ordinal > 1
        {
            let name = segment_name(&options.action_name(&self.function.signature), position.ordinal);
            self.function.steps.push(StepSite { name, location, is_named: false });
        }
    }

    fn macro_call(&mut self, call: &mut Macro, _: bool) {
        if self.scope.ours(&call.path).is_some_and(|name| name == "step") {
            let Ok(region) = call.parse_body::<Region>() else { return };
            // Inside an atomic step it is only a helper.
            if self.inside != Inside::Region
                && !matches!(self.function.role, Role::Action(_) | Role::Invariant(_))
            {
                let location = self.location(region.name.span());
                self.function.steps.push(StepSite {
                    name: region.name.unraw().to_string(),
                    location,
                    is_named: true,
                });
            }
            self.descend(Inside::Region, region.body);
        } else if let Ok(arguments) = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) {
            arguments.into_iter().for_each(|argument| self.descend(Inside::ForeignMacro, argument));
        }
    }
}

struct Callees(Vec<String>);

impl Visit<'_> for Callees {
    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        self.0.push(call.method.unraw().to_string());
        visit::visit_expr_method_call(self, call);
    }

    fn visit_macro(&mut self, call: &Macro) {
        Arguments::of(call)
            .iter()
            .flat_map(|arguments| &arguments.expressions)
            .for_each(|each| self.visit_expr(each));
    }

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        if let Expr::Path(path) = &*call.func {
            self.0.extend(path.path.segments.last().map(|last| last.ident.unraw().to_string()));
        }
        visit::visit_expr_call(self, call);
    }
}
