//! Puts a shim at each synchronisation point. Whatever compiled before must compile after, with the same types
//! and the same lifetimes of temporaries, so each shim is a `match` around the user's own call.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use specula_source::annotation::Region;
use specula_source::points::{self, Point, PointKind, PointVisitor, Position, segment_name};
use syn::{Expr, ExprCall, ExprMethodCall, Ident, Macro};

use crate::support::{import_probes, local, observe, private, site, subject, uncoerced};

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
            Naming::Segments(operation) if point.kind.starts_step() => {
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
            (PointKind::Channel, Expr::MethodCall(call)) => channel(call, &site, &subject),
            (PointKind::Spawn, Expr::Call(call)) => Some(spawn(call, point.span)),
            (kind, Expr::MethodCall(call)) => lock(kind, call, &site, &subject),
            _ => None,
        };
        if let Some(shimmed) = shimmed {
            *expression = Expr::Verbatim(uncoerced(shimmed));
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

/// Borrows a receiver as a method call does. With `&`, a closure would capture a reference's variable and not
/// what it points to, and could no longer outlive that variable.
fn borrowed(receiver: &impl ToTokens) -> TokenStream {
    quote!(#receiver.specula_borrow())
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
        PointKind::TryLock if call.method == "try_read" => "TryRead",
        PointKind::TryLock if call.method == "try_write" => "TryWrite",
        PointKind::TryLock => "TryLock",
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
            let before = before(borrowed(receiver));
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
        let lent = borrowed(&receiver);
        quote! {
            match { #probes let #stand_in = (&&&&&#private::Probe(#lent)).specula_condvar(#site, #subject); #stand_in } {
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

/// A gate before the call and, for the methods of `std`'s that block, a stand-in for the receiver.
fn channel(call: &ExprMethodCall, site: &TokenStream, subject: &TokenStream) -> Option<TokenStream> {
    let (private, probes, receiver) = (private(), import_probes(), &call.receiver);
    let [held, reach, at, object] = ["receiver", "reach", "site", "subject"].map(local);
    let method = call.method.to_string();
    let may_block = ["send", "recv", "recv_timeout"].contains(&method.as_str());
    let gate = |receiver: TokenStream| {
        let probe = quote!((&&&&&#private::Probe(#receiver)));
        let found = may_block.then(|| quote!(let #reach = #probe.specula_blocking(#at, #object);));
        quote!(#probes let (#at, #object) = (#site, #subject); #probe.specula_channel(#method, #at, #object); #found)
    };
    match Receiver::of(call) {
        // It may need `&mut`, so it cannot be borrowed in passing.
        Receiver::Place => None,
        Receiver::Value => {
            let (gate, passed) =
                (gate(quote!(&#held)), if may_block { quote!(#reach.around(#held)) } else { quote!(#held) });
            Some(
                called_on(quote!((match #receiver { #held => { #gate #passed } })), call).into_token_stream(),
            )
        }
        Receiver::Pure if !can_go_first(call) => {
            let gate = gate(borrowed(receiver));
            Some(quote!(({ #gate }, #call).1))
        }
        Receiver::Pure => Some(argument_first(call, |call| {
            let lent = borrowed(receiver);
            let (gate, simulated) = (gate(lent.clone()), called_on(quote!(#held), call));
            if !may_block {
                return quote!(({ #gate }, #call).1);
            }
            quote!(match { #gate #reach.beside(#lent) } { #private::Some(#held) => #simulated, #private::None => #call })
        })),
    }
}

/// Whether the call means the same with its argument evaluated before the receiver, and in a scope of its own.
fn can_go_first(call: &ExprMethodCall) -> bool {
    fn leaves_no_temporary(value: &Expr) -> bool {
        match value {
            Expr::Call(call) => call.args.iter().all(leaves_no_temporary),
            Expr::MethodCall(call) => is_pure(&call.receiver) && call.args.iter().all(leaves_no_temporary),
            Expr::Tuple(tuple) => tuple.elems.iter().all(leaves_no_temporary),
            Expr::Struct(record) => record.fields.iter().all(|field| leaves_no_temporary(&field.expr)),
            Expr::Reference(borrow) => {
                matches!(*borrow.expr, Expr::Path(_) | Expr::Field(_)) && is_pure(&borrow.expr)
            }
            // A closure's parameters get their types only from the real call.
            Expr::Closure(closure) => closure.inputs.is_empty(),
            Expr::Verbatim(_) => true,
            Expr::Macro(call) => call.mac.path.is_ident("format"),
            _ => is_pure(value),
        }
    }
    let is_indexed = call.receiver.to_token_stream().to_string().contains('[');
    call.args.iter().all(|argument| leaves_no_temporary(argument) && (!is_indexed || is_pure(argument)))
}

/// Evaluates the argument, which may have points of its own, and hands `shim` a call that only names its value.
fn argument_first(call: &ExprMethodCall, shim: impl FnOnce(&ExprMethodCall) -> TokenStream) -> TokenStream {
    let Some(argument) = call.args.first() else { return shim(call) };
    let (private, [slot, value]) = (private(), ["slot", "argument"].map(local));
    let with =
        |argument| ExprMethodCall { args: [Expr::Verbatim(argument)].into_iter().collect(), ..call.clone() };
    let (sample, shimmed) = (with(quote!(#slot.sample())), shim(&with(quote!(#value))));
    quote! {
        match #private::Slot::EMPTY {
            #slot => match #slot.fill(if false { let _ = #sample; #slot.stop() }, #argument) { #value => #shimmed },
        }
    }
}

fn spawn(call: &ExprCall, span: Span) -> TokenStream {
    let (private, probes, [pending, way]) = (private(), import_probes(), ["spawn", "way"].map(local));
    let (function, future) = (&call.func, &call.args);
    // The new actor's place is that of this call.
    let made = quote_spanned!(span=> #way.call(#pending));
    quote! {
        match #private::Spawn::new(#function, #future) {
            #pending => { #probes let #way = (&&#private::Probe(&#pending)).specula_spawn(); #made }
        }
    }
}
