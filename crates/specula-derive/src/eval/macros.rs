//! The macros that the evaluator knows. Each is read as the expression that it stands for.

mod rules;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use specula_source::annotation::{Choice, Region};
use specula_source::signature::words;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Macro, Stmt, Token};

use super::{Flow, Machine, Stop, Value, boolean, shown, unit};
use crate::program::{STANDARD, address, name_of};
use crate::term::Term;
use crate::types::Kind;

const PRINTING: [&str; 10] =
    ["println", "eprintln", "print", "eprint", "trace", "debug", "info", "warn", "error", "log"];

pub(super) fn arguments(call: &Macro) -> Option<Vec<Expr>> {
    Some(call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).ok()?.into_iter().collect())
}

/// The first string among the arguments, which is the message.
fn message(call: &Macro) -> Option<String> {
    let is_text = |argument: Expr| {
        if let Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) = argument {
            Some(text.value())
        } else {
            None
        }
    };
    arguments(call)?.into_iter().find_map(is_text)
}

fn expansion(name: &str, call: &Macro) -> Option<TokenStream> {
    let (tokens, span) = (&call.tokens, call.path.span());
    Some(match name.trim_start_matches("debug_") {
        "vec" => quote_spanned!(span=> [#tokens]),
        "dbg" | "pin" => quote_spanned!(span=> (#tokens)),
        "matches" => {
            let parts = |input: syn::parse::ParseStream<'_>| {
                Ok((input.parse::<Expr>()?, input.parse::<Token![,]>()?, input.parse::<TokenStream>()?))
            };
            let (subject, _, pattern) = call.parse_body_with(parts).ok()?;
            let mut pattern: Vec<_> = pattern.into_iter().collect();
            pattern.pop_if(|last| last.to_string() == ",");
            quote_spanned!(span=> match (#subject) { #(#pattern)* => true, _ => false })
        }
        "assert" => arguments(call)?.first().map(|condition| quote!(#condition))?,
        comparison @ ("assert_eq" | "assert_ne") => {
            let (sides, sign) = (
                arguments(call)?,
                if comparison == "assert_eq" { quote_spanned!(span=> ==) } else { quote_spanned!(span=> !=) },
            );
            let (left, right) = (sides.first()?, sides.get(1)?);
            quote_spanned!(span=> &(#left) #sign &(#right))
        }
        "ready" => quote_spanned!(span=> match (#tokens) {
            std::task::Poll::Ready(value) => value,
            std::task::Poll::Pending => return std::task::Poll::Pending,
        }),
        "write" | "writeln" => {
            let mut given = arguments(call).filter(|all| !all.is_empty())?;
            let (text, end) = (given.remove(0), if name == "write" { "" } else { "\n" });
            let piece =
                if given.is_empty() { quote!("") } else { quote_spanned!(span=> format!(#(#given),*)) };
            quote_spanned!(span=> std::result::Result::<(), ()>::Ok((#text).push_str(&(#piece + #end))))
        }
        "step" => call.parse_body::<Region>().ok().map(|Region { body, .. }| quote!(#body))?,
        "choose" => {
            let Choice { values, .. } = call.parse_body().ok()?;
            values.map_or(quote_spanned!(span=> [false, true]), |values| quote!(#values))
        }
        // What is printed is only borrowed, but computing it may panic.
        _ => {
            let values = arguments(call)
                .unwrap_or_default()
                .into_iter()
                .map(|it| if let Expr::Assign(named) = it { *named.right } else { it });
            quote_spanned!(span=> (#(&(#values),)*))
        }
    })
}

impl<'a> Machine<'a> {
    fn own_macro(&mut self, call: &'a Macro, name: &str) -> Flow<'a> {
        let expand = || {
            let items = self.program.index.modules.iter().flat_map(|module| &module.items);
            if let [only] = rules::definitions(items, name)[..] { rules::expand(only, call) } else { None }
        };
        let Some(expanded @ Expr::Block(body)) = self.program.expansion(call, expand) else {
            return self.hole(format!("`{name}!` cannot be expanded here, or has more than one definition"));
        };
        // Such a local would outlive the block.
        let given = words(&call.tokens);
        let names_local = |statement: &Stmt| matches!(statement, Stmt::Local(it) if words(&it.pat).iter().any(|word| given.contains(word)));
        if body.block.stmts.iter().any(names_local) {
            return self.hole(format!("`{name}!` declares a local for its caller"));
        }
        self.eval(expanded)
    }

    pub(super) fn macro_call(&mut self, call: &'a Macro) -> Flow<'a> {
        let name = call.path.segments.last().map(|last| name_of(&last.ident)).unwrap_or_default();
        self.blame(&call.path);
        let is_standard = call.path.segments.len() > 1
            && STANDARD.iter().any(|standard| call.path.segments[0].ident == standard);
        if !self.in_library() && !is_standard && self.program.defines_macro(&name) {
            return self.own_macro(call, &name);
        }
        if name == "cfg" {
            let tokens = &call.tokens;
            return Ok(boolean(Term::bool(self.program.keeps(&[syn::parse_quote!(#[cfg(#tokens)])]))));
        }
        let expanded = self.program.expansion(call, || syn::parse2(expansion(&name, call)?).ok());
        let unknown =
            |machine: &mut Self| machine.hole(format!("the macro `{}!` is not expanded", shown(&call.path)));
        let Some(expanded) = expanded else { return unknown(self) };
        let first_word =
            || call.tokens.clone().into_iter().next().map(|word| word.to_string()).unwrap_or_default();
        match name.as_str() {
            "vec" => self.list(expanded, Kind::Vec),
            "dbg" | "pin" | "ready" | "write" | "writeln" => self.eval(expanded),
            "matches" => self.joined(&|machine| machine.scoped(|machine| machine.eval(expanded))),
            "step" => self.region(&first_word(), expanded),
            "choose" => {
                // The code's own answer is not used under a driver, so it may be beyond the model.
                let values = self.eval(expanded)?;
                let name = Value::Data(Term::string(&first_word()), Kind::Str.ty());
                self.call_library("specula_pick", address(call), vec![name, values])
            }
            "assert" | "assert_eq" | "assert_ne" | "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let holds = self.scoped(|machine| {
                    machine.eval(expanded).and_then(|it| machine.truth(&it)).map(boolean)
                })?;
                let holds = self.term(&holds)?;
                self.blame(&call.path);
                self.check(&holds, &message(call).unwrap_or_else(|| "assertion failed".to_owned()))
                    .map(|()| unit())
            }
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                self.stop(Stop::Panic(message(call).unwrap_or_else(|| format!("{name}!()"))))
            }
            "format" => self.format(call, expanded),
            printing if PRINTING.contains(&printing) => {
                // A logger evaluates its arguments only where its level is on.
                if printing.contains("print") {
                    self.scoped(|machine| machine.eval(expanded))?;
                }
                Ok(unit())
            }
            _ => unknown(self),
        }
    }
}
