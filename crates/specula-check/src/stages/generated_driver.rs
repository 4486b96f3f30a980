//! The driver of a type that has none: its public actions, over their argument domains, from `Default`.

use std::fmt::Write;

use heck::ToSnakeCase;
use quote::ToTokens;
use specula_source::annotation::ActionOptions;
use specula_source::index::{Function, Index, Role, StateType, TargetKind};
use specula_source::signature::{
    Parameter, Receiver, domain_shim, is_literal_range, is_named, parameters, words,
};
use syn::Expr;
use syn::ext::IdentExt;

use super::Subject;
use crate::report::Report;

/// With operations: so many threads, each making so many calls.
const THREADS: usize = 2;
const CALLS: usize = 2;

pub(super) struct Generated {
    pub(super) name: String,
    /// A function of that name, in Rust of any edition.
    pub(super) text: String,
    /// The type, and its module.
    pub(super) home: (String, usize),
    /// No other crate can use the type. The text then needs its module's names.
    pub(super) is_inside: bool,
    /// The public steps that it cannot call, each with the cause.
    pub(super) uncalled: Vec<(String, String)>,
}

/// The error says why there can be no such driver.
pub(super) fn write(
    index: &Index,
    library: Option<&str>,
    subject: &Subject,
    report: &mut Report,
) -> Result<Generated, String> {
    let state = subject.root_type(index).ok_or("its steps belong to more than one type, or to none")?;
    let entry_points = index.entry_points(&state.name);
    let is_open = index.target_of(state.module).kind == TargetKind::Library
        && entry_points.iter().all(|function| function.is_public);
    let public_path = library.zip(state.public_path.as_ref()).filter(|_| is_open);
    let public_path = public_path.map(|(library, path)| format!("{library}::{}", path.join("::")));
    let is_new = |function: &Function| {
        let builds_self = matches!(&function.signature.output, syn::ReturnType::Type(_, ty) if is_named(ty, "Self") || is_named(ty, &state.name));
        function.name == "new"
            && function.owner.as_ref() == Some(&state.name)
            && function.signature.inputs.is_empty()
            && builds_self
            && (function.is_public || public_path.is_none())
    };
    let constructor =
        if state.has_default { Some("default") } else { index.functions.iter().any(is_new).then_some("new") };
    let constructor = constructor
        .ok_or_else(|| format!("`{}` has neither `Default` nor a `new()` without arguments", state.name))?;
    if state.item.generics.type_params().any(|parameter| parameter.default.is_none())
        || state.item.generics.const_params().any(|parameter| parameter.default.is_none())
    {
        return Err(format!("`{}` is generic", state.name));
    }
    list_other_constructors(index, state, constructor, report);
    let is_inside = public_path.is_none();
    let path = public_path.unwrap_or_else(|| state.name.clone());
    let writer = Writer {
        index,
        state,
        constructor,
        library: library.filter(|_| !is_inside),
        path: if state.item.generics.params.is_empty() { path } else { format!("<{path}>") },
    };
    let (mut calls, mut uncalled) = (Vec::new(), Vec::new());
    for function in subject.functions(index).filter(|function| !function.steps.is_empty()) {
        // One that only other steps call needs no call of its own.
        if !function.is_public
            && !function.in_trait_impl
            && !entry_points.iter().any(|entry| std::ptr::eq(*entry, function))
        {
            continue;
        }
        match writer.call(function) {
            Ok(call) => calls.push((function, call)),
            Err(cause) => {
                report.uncovered(format!("without a driver, nothing calls `{}`: {cause}", function.name));
                uncalled.extend(function.steps.iter().map(|step| (step.name.clone(), cause.clone())));
            }
        }
    }
    if calls.is_empty() {
        return Err("none of its steps is a public method that can be called".to_owned());
    }
    let name = format!("any_use_of_{}", state.name.to_snake_case());
    Ok(Generated {
        text: format!("fn {name}(d: &mut specula::Driver) {{\n{}}}\n", writer.body(&calls)?),
        name,
        home: (state.name.clone(), state.module),
        is_inside,
        uncalled,
    })
}

/// One that only calls the other, or is called by it with no arguments, gives the same state.
fn list_other_constructors(index: &Index, state: &StateType, used: &str, report: &mut Report) {
    let own = || index.functions.iter().filter(|function| function.owner.as_ref() == Some(&state.name));
    let delegates = |function: &Function, to: &str| {
        matches!(&function.body.stmts[..], [syn::Stmt::Expr(Expr::Call(call), None)]
            if call.args.is_empty() && words(&call.func).last().is_some_and(|name| name == to))
    };
    let builds = |function: &&Function| {
        let is_same =
            delegates(function, used) || own().any(|it| it.name == used && delegates(it, &function.name));
        function.is_public
            && function.name != used
            && function.signature.receiver().is_none()
            && words(&function.signature.output).iter().any(|word| word == "Self" || *word == state.name)
            && !is_same
    };
    let others: Vec<_> = own().filter(builds).map(|function| format!("`{}`", function.name)).collect();
    if !others.is_empty() {
        report.uncovered(format!(
            "`{0}` starts from `{0}::{used}()`; to start from {1}, write a driver",
            state.name,
            others.join(" or ")
        ));
    }
}

struct Writer<'a> {
    index: &'a Index,
    state: &'a StateType,
    path: String,
    constructor: &'static str,
    /// `None` for a driver inside the crate.
    library: Option<&'a str>,
}

/// A method call with its picks, less the receiver.
struct Call {
    picks: Vec<String>,
    method: String,
}

impl Writer<'_> {
    fn body(&self, calls: &[(&Function, Call)]) -> Result<String, String> {
        let concurrent = calls.iter().any(|(function, _)| {
            !matches!(function.role, Role::Action(_)) && Receiver::of(&function.signature) == Receiver::Shared
        });
        let exclusive =
            calls.iter().find(|(function, _)| Receiver::of(&function.signature) == Receiver::Exclusive);
        let (holder, receiver) = match exclusive {
            Some((function, _)) if concurrent => {
                return Err(format!("`{}` takes `&mut self`, and other steps need threads", function.name));
            }
            Some(_) => ("owned", "object.get()"),
            None => ("shared", "object"),
        };
        let mut text = format!("    let object = d.{holder}({}::{}());\n", self.path, self.constructor);
        let block = |text: &mut String, indent: &str, call: &Call| {
            call.picks.iter().for_each(|pick| _ = writeln!(text, "{indent}{pick}"));
            _ = writeln!(text, "{indent}let _ = {receiver}.{};", call.method);
        };
        if !concurrent {
            for (function, call) in calls {
                _ = writeln!(text, "    d.call({:?}, move || {{", function.steps[0].name);
                block(&mut text, "        ", call);
                text.push_str("    });\n");
            }
            return Ok(text);
        }
        let names: Vec<_> = calls.iter().map(|(function, _)| &function.name).collect();
        _ = writeln!(
            text,
            "    let threads = d.threads({THREADS}, move || {{\n        for _ in 0..{CALLS} {{"
        );
        _ = writeln!(text, "            match specula::pick(\"call\", {names:?}) {{");
        for (function, call) in calls {
            _ = writeln!(text, "                {:?} => {{", function.name);
            block(&mut text, "                    ", call);
            text.push_str("                }\n");
        }
        // Calls at random may well wait for something that nobody does.
        Ok(
            text + "                _ => unreachable!(),\n            }\n        }\n    });\n    threads.may_wait();\n"
        )
    }

    fn call(&self, function: &Function) -> Result<Call, String> {
        let signature = &function.signature;
        let refusals = [
            (
                function.owner.as_ref() != Some(&self.state.name),
                format!("it is not a method of `{}`", self.state.name),
            ),
            (function.in_trait_impl, "it belongs to a trait".to_owned()),
            (
                !matches!(Receiver::of(signature), Receiver::Shared | Receiver::Exclusive),
                "it takes neither `&self` nor `&mut self`".to_owned(),
            ),
            (signature.asyncness.is_some(), "it is async".to_owned()),
            (signature.unsafety.is_some(), "it is unsafe".to_owned()),
            (signature.generics.type_params().next().is_some(), "it is generic".to_owned()),
            (parameters(signature).len() + 1 != signature.inputs.len(), "an argument has no name".to_owned()),
        ];
        if let Some((_, cause)) = refusals.into_iter().find(|(applies, _)| *applies) {
            return Err(cause);
        }
        let options = match &function.role {
            Role::Action(options) | Role::Operation(options) => options.clone(),
            _ => ActionOptions::default(),
        };
        let (mut picks, mut arguments) = (Vec::new(), Vec::new());
        for parameter in parameters(signature) {
            let (ty, borrowed) = parameter.picked();
            let pick = if words(&ty).iter().all(|word| self.is_recordable(word)) {
                "pick"
            } else {
                "pick_unobserved"
            };
            let domain = self.domain(function, &options, &parameter)?;
            let local =
                if parameter.name == "object" { "object_".to_owned() } else { parameter.name.to_string() };
            let mutability = if matches!(&parameter.ty, syn::Type::Reference(to) if to.mutability.is_some()) {
                "mut "
            } else {
                ""
            };
            picks.push(format!(
                "let {mutability}{local} = specula::{pick}({:?}, {domain});",
                parameter.name.unraw().to_string()
            ));
            arguments.push(if borrowed { format!("&{mutability}{local}") } else { local });
        }
        Ok(Call { picks, method: format!("{}({})", signature.ident, arguments.join(", ")) })
    }

    fn domain(
        &self,
        function: &Function,
        options: &ActionOptions,
        parameter: &Parameter,
    ) -> Result<String, String> {
        match options
            .domains
            .iter()
            .find(|domain| domain.argument == parameter.name)
            .map(|domain| &domain.values)
        {
            Some(values @ Expr::Range(range)) if is_literal_range(values) => Ok([
                range.start.to_token_stream(),
                range.limits.to_token_stream(),
                range.end.to_token_stream(),
            ]
            .map(|part| part.to_string())
            .concat()),
            // Only a public function has a shim; the driver of any other is inside the crate.
            Some(values) if !function.is_public => {
                let owned =
                    if is_named(&parameter.ty, "String") { ".into_iter().map(String::from)" } else { "" };
                Ok(format!("({}){owned}", values.to_token_stream())
                    .replace("Self ::", &format!("{}::", self.path)))
            }
            Some(_) => {
                Ok(format!("{}::{}()", self.path, domain_shim(&function.signature.ident, &parameter.name)))
            }
            None if is_named(&parameter.picked().0, "bool") => Ok("[false, true]".to_owned()),
            None => self.variants(&parameter.picked().0).ok_or_else(|| {
                format!("its argument `{0}` has no domain, such as `{0} in 0..3`", parameter.name)
            }),
        }
    }

    /// All values of an enum of the package that has no data.
    fn variants(&self, ty: &syn::Type) -> Option<String> {
        let (module, declared) = self.index.plain_enum(ty)?;
        let path = match self.library {
            Some(library) => format!(
                "{library}::{}",
                self.index.public_path(module, &declared.ident.to_string())?.join("::")
            ),
            None => ty.to_token_stream().to_string().replace(' ', ""),
        };
        let variants: Vec<_> =
            declared.variants.iter().map(|variant| format!("{path}::{}", variant.ident)).collect();
        Some(format!("[{}]", variants.join(", ")))
    }

    fn is_recordable(&self, word: &str) -> bool {
        const KNOWN: &str = "bool char u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize str String static Option Result Vec VecDeque \
            BTreeSet BTreeMap HashSet HashMap Box < > , ; & '";
        KNOWN.split(' ').any(|known| known == word) || self.index.state_type(word).is_some()
    }
}
