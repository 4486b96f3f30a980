//! `#[action]` and `#[operation]`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use specula_source::annotation::ActionOptions;
use specula_source::atomicity::split_of_action;
use specula_source::branches::note_in_block;
use specula_source::points::returned_future;
use specula_source::signature::{Receiver, domain_shim, is_named, is_primitive, parameters, words};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{Block, ItemFn, Lifetime, ReturnType, Signature, Type, Visibility};

use crate::borrowing::{is_self, mentions_self, outlives_body};
use crate::exits::Exits;
use crate::shims::{Naming, Shims};
use crate::spawns::Spawns;
use crate::support::{Mode, import_probes, local, observe, on_function, private, site, subject};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Marked {
    Action,
    Operation,
}

pub(crate) fn action(arguments: TokenStream, item: TokenStream, mode: Mode) -> TokenStream {
    on_function("action", item, |function| expand(Marked::Action, arguments, function, mode))
}

pub(crate) fn operation(arguments: TokenStream, item: TokenStream, mode: Mode) -> TokenStream {
    on_function("operation", item, |function| expand(Marked::Operation, arguments, function, mode))
}

fn expand(
    marked: Marked,
    arguments: TokenStream,
    mut function: ItemFn,
    mode: Mode,
) -> syn::Result<Option<TokenStream>> {
    let options = ActionOptions::parse(arguments, &function.sig)?;
    let signature = function.sig.clone();
    let is_async_trait =
        signature.generics.lifetimes().any(|parameter| parameter.lifetime.ident == "async_trait");
    // It is the future's body that takes the steps, and not the call that makes the future.
    let (body, maker) = match returned_future(&mut function.block) {
        Some(future) if is_async_trait => (&mut future.block, Maker::AsyncTrait),
        Some(future) => (&mut future.block, Maker::Future { moves: future.capture.is_some() }),
        None => (&mut *function.block, Maker::Itself),
    };
    if let Some(split) = split_of_action(body).filter(|_| marked == Marked::Action) {
        let what = format!("`{}`", signature.ident);
        return Err(
            split.to_error(&what, "mark it `#[specula::operation]`, which makes each a step of its own")
        );
    }
    if mode == Mode::Plain {
        return Ok(None);
    }
    // Nothing can be recorded in a constant. A driver's call of it is recorded under the call's name.
    if signature.constness.is_none() {
        let instrumented =
            Instrumented { marked, signature: &signature, action: options.action_name(&signature), maker };
        *body = instrumented.body(body.clone());
    }
    let domains = if matches!(function.vis, Visibility::Public(_)) {
        domain_shims(&options, &signature)
    } else {
        TokenStream::new()
    };
    Ok(Some(quote!(#function #domains)))
}

/// What runs the marked body.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Maker {
    Itself,
    /// A future that the function returns. It captures what it mentions, and must not come to borrow more.
    Future {
        moves: bool,
    },
    /// A future that captures every argument already.
    AsyncTrait,
}

struct Instrumented<'a> {
    marked: Marked,
    signature: &'a Signature,
    action: String,
    maker: Maker,
}

impl Instrumented<'_> {
    fn receiver(&self, body: &Block) -> Receiver {
        match (self.maker, Receiver::of(self.signature)) {
            (Maker::Itself | Maker::AsyncTrait, receiver) => receiver,
            (Maker::Future { moves: true }, receiver @ (Receiver::Shared | Receiver::Exclusive))
                if mentions_self(body) =>
            {
                receiver
            }
            _ => Receiver::None,
        }
    }

    fn body(&self, mut body: Block) -> Block {
        let (private, probes, [step, result, out]) =
            (private(), import_probes(), ["step", "result", "out"].map(local));
        let name = self.signature.ident.unraw().to_string();
        let receiver = self.receiver(&body);
        if self.maker == Maker::AsyncTrait && receiver == Receiver::Exclusive {
            reborrow_self(&mut body);
        }
        let this = self.signature.receiver().map(|receiver| receiver.self_token);
        let returned = self.returned();
        let still_there = match (receiver, &returned) {
            (Receiver::Shared, _) => self.marked == Marked::Action,
            (Receiver::Exclusive, Some(returned)) => outlives_body(self.signature, returned, &body),
            _ => false,
        };
        note_in_block(&mut body, &crate::forks::note);
        Spawns::default().visit_block_mut(&mut body);
        let label = Lifetime::new("'__specula_body", Span::mixed_site());
        if returned.is_some() {
            Exits { label: &label }.visit_block_mut(&mut body);
        }
        let naming =
            if self.marked == Marked::Action { Naming::Silent } else { Naming::Segments(&self.action) };
        Shims { naming, function: Some(&name), receiver: this.filter(|_| receiver == Receiver::Shared) }
            .rewrite_block(&mut body);

        let object = match receiver {
            Receiver::None => None,
            Receiver::Owned => Some(quote!(&#this)),
            Receiver::Shared | Receiver::Exclusive => Some(quote!(&*#this)),
            Receiver::Pinned | Receiver::Pointer => Some(quote!(#private::this::<Self>(&#this))),
        };
        let (arguments, exclusive, at) =
            (self.arguments(), receiver.is_exclusive(), self.signature.ident.span());
        let begin = if self.marked == Marked::Action {
            let (site, subject) = (site(&self.action, "Action", Some(&name), at), subject(object.clone()));
            quote!(let #step = #private::Step::begin(#site, #exclusive); #step.enter(#subject, #arguments);)
        } else {
            let (site, subject) = (
                site(&self.action, "Segment", Some(&name), at),
                subject(object.clone().filter(|_| exclusive)),
            );
            quote!(let #step = #private::Operation::begin(#site, #subject, #arguments);)
        };

        let rest = match &returned {
            None => body.stmts.iter().map(ToTokens::to_token_stream).collect(),
            Some(returned) => {
                let (after, value) =
                    (subject(object.filter(|_| still_there)), observe(quote!(&#result), &out));
                let is_unit = matches!(returned, Type::Tuple(tuple) if tuple.elems.is_empty());
                let value =
                    if is_unit { quote!(#private::None) } else { quote!(#private::Some(&|#out| #value)) };
                // A block ends its temporaries as the edition of its first token says, so the label needs its own.
                // A second statement keeps the user's block from being taken for needless braces.
                body.stmts.insert(0, syn::parse_quote!(#probes));
                quote! {
                    let #result: #returned = #label: { #body };
                    #[allow(unreachable_code)]
                    let () = #step.leave(#after, #value);
                    #result
                }
            }
        };
        let statements = syn::Expr::Verbatim(quote!(#probes #begin #rest));
        Block { brace_token: body.brace_token, stmts: vec![syn::Stmt::Expr(statements, None)] }
    }

    /// The type of the result, if a `let` can name it.
    fn returned(&self) -> Option<Type> {
        let ty = match &self.signature.output {
            ReturnType::Default => syn::parse_quote!(()),
            ReturnType::Type(_, ty) if self.maker != Maker::Itself => output_of_future(ty)?,
            ReturnType::Type(_, ty) => (**ty).clone(),
        };
        let is_never = matches!(words(&ty).as_slice(), [only] if only == "!");
        (!is_never && !words(&ty).iter().any(|word| word == "impl")).then_some(ty)
    }

    fn arguments(&self) -> TokenStream {
        let (private, out) = (private(), local("out"));
        let is_plumbing = |ty: &Type| matches!(ty, Type::Reference(to) if is_named(&to.elem, "Context") && to.mutability.is_some());
        let is_in_sight = |ty: &Type| match self.maker {
            Maker::Future { moves } => moves && is_primitive(ty),
            _ => true,
        };
        let recorded = parameters(self.signature)
            .into_iter()
            .filter(|parameter| is_in_sight(&parameter.ty) && !is_plumbing(&parameter.ty));
        let recorded = recorded
            .map(|parameter| parameter.name)
            .filter(|name| !name.to_string().starts_with('_'))
            .map(|argument| {
                let (name, value) = (argument.unraw().to_string(), observe(quote!(&#argument), &out));
                quote!(#private::Step::argument(#out, #name, |#out| #value);)
            });
        quote!(|#out| { #(#recorded)* })
    }
}

fn output_of_future(future: &Type) -> Option<Type> {
    struct Output(Option<Type>);
    impl VisitMut for Output {
        fn visit_assoc_type_mut(&mut self, binding: &mut syn::AssocType) {
            self.0 = self.0.take().or_else(|| (binding.ident == "Output").then(|| binding.ty.clone()));
        }
    }
    let mut output = Output(None);
    output.visit_type_mut(&mut future.clone());
    output.0
}

/// `async_trait` moves `self` into a variable. A reborrow leaves it readable after the body.
fn reborrow_self(body: &mut Block) {
    for statement in &mut body.stmts {
        if let syn::Stmt::Local(syn::Local { init: Some(syn::LocalInit { expr, .. }), .. }) = statement
            && is_self(expr)
        {
            **expr = syn::parse_quote!(&mut *#expr);
        }
    }
}

/// A domain may name private constants, so a generated driver gets its values from here.
fn domain_shims(options: &ActionOptions, signature: &Signature) -> TokenStream {
    let (private, parameters) = (private(), parameters(signature));
    let shims = options.domains.iter().filter(|_| signature.generics.type_params().next().is_none()).filter_map(|domain| {
        let (ty, _) = parameters.iter().find(|parameter| parameter.name == domain.argument)?.picked();
        let (name, values) = (domain_shim(&signature.ident, &domain.argument), &domain.values);
        let mut values = quote!(#private::IntoIterator::into_iter(#values));
        if is_named(&ty, "String") {
            values = quote!(#private::Iterator::map(#values, #private::String::from));
        }
        let shim = quote!(#[doc(hidden)] pub fn #name() -> #private::Vec<#ty> { #private::Iterator::collect(#values) });
        let is_needed = !specula_source::signature::is_literal_range(&domain.values);
        (is_needed && !words(&ty).iter().any(|word| word == "impl")).then_some(shim)
    });
    shims.collect()
}
