//! What a program offers: its state type, its calls with their arguments, and its invariants.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use quote::ToTokens;
use specula_source::index::{Cfg, Function, Index, Role, StateType, Target, TargetKind};
use specula_source::signature::parameters;

use crate::Program;

pub(crate) struct Machine<'p> {
    pub program: &'p Program,
    pub file: PathBuf,
    pub index: Index,
    /// The position of the type that has the actions.
    state: usize,
}

/// An argument's name, its values, and how it is passed.
type Argument = (String, String, String);

impl<'p> Machine<'p> {
    pub(crate) fn read(program: &'p Program, folder: &Path) -> Result<Machine<'p>, String> {
        let file = folder.join(&program.name).with_extension("rs");
        crate::write(&file, &program.source)?;
        let target = Target { name: program.name.clone(), kind: TargetKind::Library, root: file.clone() };
        let index = Index::read(vec![target], &Cfg::default());
        if let Some(problem) = index.problems.first() {
            return Err(format!("{}: {problem:?}", file.display()));
        }
        let action = index.functions.iter().find(|function| matches!(function.role, Role::Action(_)));
        let owner = action.and_then(|action| action.owner.as_ref());
        let state = index.types.iter().position(|state| Some(&state.name) == owner);
        let state = state.ok_or_else(|| format!("{}: no state type has an action", file.display()))?;
        Ok(Machine { program, file, index, state })
    }

    pub(crate) fn state(&self) -> &StateType {
        &self.index.types[self.state]
    }

    fn constructor(&self) -> String {
        format!("{}::{}()", self.state().name, if self.state().has_default { "default" } else { "new" })
    }

    /// Each action's name, its arguments, and the text of a call.
    fn actions(&self) -> impl Iterator<Item = (&str, Vec<Argument>, String)> {
        self.index.functions.iter().filter_map(|function| {
            let Role::Action(options) = &function.role else { return None };
            let arguments = parameters(&function.signature).into_iter().map(|parameter| {
                let domain = options.domains.iter().find(|domain| domain.argument == parameter.name);
                let values =
                    domain.map_or("[false, true]".into(), |it| it.values.to_token_stream().to_string());
                let sign = if parameter.picked().1 { "&" } else { "" };
                (parameter.name.to_string(), values, format!("{sign}{}", parameter.name))
            });
            let arguments: Vec<Argument> = arguments.collect();
            let passed: Vec<_> = arguments.iter().map(|(.., passed)| passed.as_str()).collect();
            let call = format!("{}({})", function.name, passed.join(", "));
            Some((function.name.as_str(), arguments, call))
        })
    }

    pub(crate) fn invariants(&self) -> impl Iterator<Item = &Function> {
        self.index.functions.iter().filter(|function| matches!(function.role, Role::Invariant(_)))
    }

    /// The driver that `check` gives a type that has none.
    pub(crate) fn driver(&self) -> String {
        let mut text =
            format!("fn any_use(d: &mut specula::Driver) {{ let object = d.owned({});", self.constructor());
        for (name, arguments, call) in self.actions() {
            _ = write!(text, "d.call({name:?}, move || {{");
            for (name, values, _) in arguments {
                _ = write!(text, "let {name} = specula::pick({name:?}, {values});");
            }
            _ = write!(text, "let _ = object.get().{call}; }});");
        }
        text + "}"
    }

    /// The code without its annotations, line for line, and with what `explorer.rs` asks of it.
    pub(crate) fn plain_code(&self) -> String {
        let is_code = |line: &&str| !line.trim_start().starts_with("#[specula::");
        let mut text = String::new();
        for line in self.program.source.lines() {
            _ = writeln!(text, "{}", Some(line).filter(is_code).unwrap_or_default());
        }
        _ = writeln!(
            text,
            "pub fn start() -> Box<dyn crate::Machine> {{ Box::new({}) }}",
            self.constructor()
        );
        _ = writeln!(text, "impl crate::Machine for {} {{", self.state().name);
        text += "fn explorer_copy(&self) -> Box<dyn crate::Machine> { Box::new(self.clone()) }\n";
        text += "fn explorer_visit(&self, explorer: &mut crate::Explorer) {\n";
        for Function { name, .. } in self.invariants() {
            _ = writeln!(text, "explorer.invariant(&|| self.{name}());");
        }
        for (name, arguments, call) in self.actions() {
            arguments.iter().for_each(|(name, values, _)| _ = write!(text, "for {name} in {values} {{ "));
            let shown: String = arguments.iter().map(|(name, ..)| format!("&{name},")).collect();
            let copies: String =
                arguments.iter().map(|(name, ..)| format!("let {name} = Clone::clone(&{name});")).collect();
            _ = writeln!(
                text,
                "explorer.call({name:?}, &[{shown}], &|| {{ {copies} let mut next = self.clone(); \
                (format!(\"{{:?}}\", next.{call}), next.explorer_copy()) }}); {}",
                "}".repeat(arguments.len())
            );
        }
        text + "}}\n"
    }
}
