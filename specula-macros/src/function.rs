//! `#[action]` and `#[operation]`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use specula_source::annotation::ActionOptions;
use specula_source::atomicity::split_of_action;
use specula_source::points::returned_future;
use specula_source::signature::{Receiver, domain_shim, is_named, parameters, words};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{Block, ItemFn, Lifetime, ReturnType, Signature, Type, Visibility};

use crate::exits::Exits;
use crate::shims::{Naming, Shims};
use crate::support::{
    Mode, import_probes, local, observe, on_function, package_names, private, site, subject,
};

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
    let (body, in_future) = match returned_future(&mut function.block) {
        Some(future) => (&mut future.block, true),
        None => (&mut *function.block, false),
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
        // A future captures what it mentions; `async_trait` has it capture everything already.
        let sees_arguments = !in_future || is_async_trait;
        let instrumented = Instrumented {
            marked,
            signature: &signature,
            action: options.action_name(&signature),
            in_future,
            sees_arguments,
        };
        *body = instrumented.body(body.clone());
    }
    let domains = if matches!(function.vis, Visibility::Public(_)) {
        domain_shims(&options, &signature)
    } else {
        TokenStream::new()
    };
    Ok(Some(quote!(#function #domains)))
}

struct Instrumented<'a> {
    marked: Marked,
    signature: &'a Signature,
    action: String,
    in_future: bool,
    sees_arguments: bool,
}

impl Instrumented<'_> {
    fn body(&self, mut body: Block) -> Block {
        let (private, probes, [step, result, out]) =
            (private(), import_probes(), ["step", "result", "out"].map(local));
        let name = self.signature.ident.unraw().to_string();
        let receiver = if self.sees_arguments { Receiver::of(self.signature) } else { Receiver::None };
        let this = self.signature.receiver().map(|receiver| receiver.self_token);
        let returned = self.returned();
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
            _ => Some(quote!(&*#this)),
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
            None => quote!(#body),
            Some(returned) => {
                let still_there = match receiver {
                    Receiver::Shared => self.marked == Marked::Action,
                    Receiver::Exclusive => !self.in_future && !may_borrow(returned, self.signature),
                    _ => false,
                };
                let (after, value) =
                    (subject(object.filter(|_| still_there)), observe(quote!(&#result), &out));
                let is_unit = matches!(returned, Type::Tuple(tuple) if tuple.elems.is_empty());
                let value =
                    if is_unit { quote!(#private::None) } else { quote!(#private::Some(&|#out| #value)) };
                quote! {
                    let #result: #returned = #label: #body;
                    #[allow(unreachable_code)]
                    let () = #step.leave(#after, #value);
                    #result
                }
            }
        };
        let statements = syn::Expr::Verbatim(quote!(#probes #begin #rest));
        Block { brace_token: Default::default(), stmts: vec![syn::Stmt::Expr(statements, None)] }
    }

    /// The type of the result, if a `let` can name it.
    fn returned(&self) -> Option<Type> {
        let ty = match &self.signature.output {
            ReturnType::Default => syn::parse_quote!(()),
            ReturnType::Type(_, ty) if self.in_future => output_of_future(ty)?,
            ReturnType::Type(_, ty) => (**ty).clone(),
        };
        (!words(&ty).iter().any(|word| word == "impl" || word == "!")).then_some(ty)
    }

    fn arguments(&self) -> TokenStream {
        let (private, out) = (private(), local("out"));
        let is_plumbing = |ty: &Type| matches!(ty, Type::Reference(to) if is_named(&to.elem, "Context") && to.mutability.is_some());
        let recorded = parameters(self.signature)
            .into_iter()
            .filter(|parameter| self.sees_arguments && !is_plumbing(&parameter.ty));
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

/// Whether the result may hold on to `&mut self`, which then cannot be read. A path can hide a lifetime, so only
/// names known to have none are safe. The next step's record of its starting state makes up for the loss.
fn may_borrow(ty: &Type, signature: &Signature) -> bool {
    const OWNING: &str = "bool char u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 Self String Option Result Poll Box Arc Rc \
        Vec VecDeque BTreeMap BTreeSet HashMap HashSet Duration Instant ControlFlow";
    let (words, names) = (words(ty), package_names());
    let is_owning = |word: &str| {
        OWNING.split(' ').any(|known| known == word)
            || names.types_without_lifetimes.contains(word)
            || signature.generics.type_params().any(|parameter| parameter.ident == word)
            || (word.len() == 1 && word.starts_with(char::is_uppercase))
    };
    words.iter().enumerate().any(|(at, word)| {
        let is_module =
            words.get(at + 1).is_some_and(|next| next == ":") && word.starts_with(char::is_lowercase);
        !(is_module || is_owning(word) || "<>,:;".contains(word.as_str()))
    })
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
        (!words(&ty).iter().any(|word| word == "impl")).then_some(shim)
    });
    shims.collect()
}
