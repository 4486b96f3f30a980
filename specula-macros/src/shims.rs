//! Puts a shim at each synchronisation point. Whatever compiled before must compile after, with the same types
//! and the same lifetimes of temporaries, so each shim is a `match` around the user's own call.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use specula_source::annotation::Region;
use specula_source::points::{self, Point, PointKind, PointVisitor, Position, segment_name};
use syn::{Expr, ExprMethodCall, Ident, Macro};

use crate::support::{import_probes, local, observe, private, site, subject};

/// What the steps that start at the points are called.
#[derive(Clone, Copy)]
pub(crate) enum Naming<'a> {
    /// They make no events: the code is atomic, or is a driver's.
    Silent,
    /// After this operation.
    Segments(&'a str),
    /// A `step!` around an await or a wait names the step that starts there.
    Region(&'a str),
}

pub(crate) struct Shims<'a> {
    pub(crate) naming: Naming<'a>,
    pub(crate) function: Option<&'a str>,
    /// `self`, if it is a shared reference and so can be read anywhere in the body.
    pub(crate) receiver: Option<syn::Token![self]>,
}

impl Shims<'_> {
    pub(crate) fn rewrite_block(mut self, block: &mut syn::Block) {
        points::visit_block(block, &mut self);
    }

    pub(crate) fn rewrite_expression(mut self, expression: &mut Expr) {
        points::visit_expression(expression, &mut self);
    }

    fn site(&self, point: Point, position: Position) -> TokenStream {
        let (action, kind) = match self.naming {
            Naming::Segments(operation) if point.kind != PointKind::Notify => {
                (segment_name(operation, position.ordinal), "Segment")
            }
            Naming::Region(name) => (name.to_owned(), "Step"),
            _ => (String::new(), "Segment"),
        };
        site(&action, kind, self.function, point.span)
    }
}

impl PointVisitor for Shims<'_> {
    fn point(&mut self, point: Point, position: Position, expression: &mut Expr) {
        let site = self.site(point, position);
        let subject =
            subject(self.receiver.filter(|_| !position.is_detached).map(|receiver| quote!(#receiver)));
        let shimmed = match (point.kind, &mut *expression) {
            // A driver's own await adds nothing: each poll of its task is a turn already.
            (_, Expr::Await(_)) if matches!(self.naming, Naming::Silent) => None,
            (_, Expr::Await(awaited)) => {
                let (private, future, ends_step) =
                    (private(), &awaited.base, matches!(self.naming, Naming::Region(_)));
                *awaited.base = Expr::Verbatim(quote!(#private::Awaited::new(#future, #site, #ends_step)));
                None
            }
            (PointKind::Atomic(at), Expr::MethodCall(call)) => {
                let (private, ordering, argument) = (private(), local("ordering"), &call.args[at]);
                let probes = import_probes();
                let gate = quote!(#probes (&&#private::Probe(&#ordering)).specula_atomic(#site, #subject));
                call.args[at] = Expr::Verbatim(quote!(match #argument { #ordering => { #gate; #ordering } }));
                None
            }
            (PointKind::Wait | PointKind::Notify, Expr::MethodCall(call)) => {
                Some(condvar(call, &site, &subject))
            }
            (kind, Expr::MethodCall(call)) => lock(kind, call, &site, &subject),
            _ => None,
        };
        if let Some(shimmed) = shimmed {
            *expression = Expr::Verbatim(quote!((#shimmed)));
        }
    }

    fn macro_call(&mut self, call: &mut Macro, is_detached: bool) {
        let is_step = call.path.segments.iter().map(|segment| &segment.ident).eq(["specula", "step"].iter())
            || (call.path.is_ident("step") && !crate::support::package_names().defines_step);
        if let Some(receiver) =
            self.receiver.filter(|_| is_step && !is_detached && call.parse_body::<Region>().is_ok())
        {
            let region = &call.tokens;
            call.tokens = quote!(@ #receiver #region);
        }
    }
}

/// Whether evaluating the expression twice is the same as once.
fn is_pure(expression: &Expr) -> bool {
    match expression {
        Expr::Path(_) | Expr::Lit(_) => true,
        Expr::Field(inner) => is_pure(&inner.base),
        Expr::Paren(inner) => is_pure(&inner.expr),
        Expr::Group(inner) => is_pure(&inner.expr),
        Expr::Unary(inner) => is_pure(&inner.expr),
        Expr::Cast(inner) => is_pure(&inner.expr),
        Expr::Reference(inner) => inner.mutability.is_none() && is_pure(&inner.expr),
        Expr::Binary(inner) => is_pure(&inner.left) && is_pure(&inner.right),
        Expr::Index(inner) => is_pure(&inner.expr) && is_pure(&inner.index),
        _ => false,
    }
}

/// A call's receiver, as a shim may use it.
enum Receiver {
    /// It can be mentioned twice.
    Pure,
    /// A place with a call in it, which can be borrowed once.
    Place,
    /// A value. What the call returns may borrow it, so it has to stay a temporary.
    Value,
}

impl Receiver {
    fn of(call: &ExprMethodCall) -> Receiver {
        match &*call.receiver {
            receiver if is_pure(receiver) => Receiver::Pure,
            Expr::Field(_)
            | Expr::Index(_)
            | Expr::Paren(_)
            | Expr::Unary(_)
            | Expr::Group(_)
            | Expr::Macro(_) => Receiver::Place,
            _ => Receiver::Value,
        }
    }
}

fn called_on(receiver: TokenStream, call: &ExprMethodCall) -> ExprMethodCall {
    ExprMethodCall { receiver: Box::new(Expr::Verbatim(receiver)), ..call.clone() }
}

fn lock(
    kind: PointKind,
    call: &ExprMethodCall,
    site: &TokenStream,
    subject: &TokenStream,
) -> Option<TokenStream> {
    let (private, [guard, held, out]) = (private(), ["guard", "receiver", "out"].map(local));
    let access = match kind {
        PointKind::Read => "Read",
        PointKind::Write => "Write",
        PointKind::TryLock => "Try",
        _ => "Lock",
    };
    let (access, receiver) = (Ident::new(access, Span::call_site()), &call.receiver);
    let probes = import_probes();
    let before = |lock: TokenStream| quote!(#probes (&&&&&#private::Probe(#lock)).specula_lock(#site, #private::Access::#access););
    let passing = |receiver: TokenStream, before| {
        called_on(quote!((match #receiver { #held => { #before #held } })), call)
    };
    let call = match Receiver::of(call) {
        Receiver::Pure => {
            let before = before(quote!(&#receiver));
            quote!(({ #before }, #call).1)
        }
        // Most likely input or output, which needs `&mut`.
        Receiver::Place if matches!(kind, PointKind::Read | PointKind::Write) => return None,
        Receiver::Place => passing(quote!(&#receiver), before(quote!(#held))).into_token_stream(),
        Receiver::Value => passing(quote!(#receiver), before(quote!(&#held))).into_token_stream(),
    };
    let data = observe(quote!((&&&#private::Probe(&#guard)).specula_guarded()), &out);
    Some(quote!(match #call { #guard => { #probes #private::lock_taken(#subject, |#out| #data); #guard } }))
}

fn condvar(call: &ExprMethodCall, site: &TokenStream, subject: &TokenStream) -> TokenStream {
    let (private, [stand_in, held], receiver) =
        (private(), ["condvar", "receiver"].map(local), &call.receiver);
    let probes = import_probes();
    let choose = |receiver: TokenStream| {
        let (simulated, own) = (called_on(quote!(#stand_in), call), called_on(receiver.clone(), call));
        quote! {
            match { #probes let #stand_in = (&&&&&#private::Probe(&#receiver)).specula_condvar(#site, #subject); #stand_in } {
                #private::Some(#stand_in) => #simulated,
                #private::None => #own,
            }
        }
    };
    let (on_receiver, on_held) = (choose(quote!(#receiver)), choose(quote!(#held)));
    match Receiver::of(call) {
        Receiver::Pure => on_receiver,
        Receiver::Place => quote!(match &#receiver { #held => #on_held }),
        Receiver::Value => quote!(match #receiver { mut #held => #on_held }),
    }
}
