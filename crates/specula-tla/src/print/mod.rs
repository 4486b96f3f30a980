//! Prints a [`syntax`](crate::syntax) tree as readable TLA+ that parses back to the same tree.
//!
//! Each expression goes on one line if it fits, and otherwise breaks with its parts under one another.
//! No line of an expression starts left of its first character, so every list item keeps its lines.

mod expr;

use std::fmt::{self, Display};

use crate::operators::{self, Fixity};
use crate::syntax::{Declaration, Definition, Expr, Instance, Module, Statement, Unit, Word};

const WIDTH: usize = 100;
const INDENT: usize = 4;

impl Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Printer::run(|printer| printer.module(self))?)
    }
}

impl Display for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Printer::run(|printer| printer.definition(self))?)
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Printer::run(|printer| printer.expr(self))?)
    }
}

/// Its methods fail only while `one_line` is set, to say that the text does not fit.
#[derive(Default)]
struct Printer {
    text: String,
    column: usize,
    one_line: bool,
}

impl Printer {
    fn run(work: impl FnOnce(&mut Printer) -> fmt::Result) -> Result<String, fmt::Error> {
        let mut printer = Printer::default();
        work(&mut printer).map(|()| printer.text)
    }

    fn put(&mut self, text: &str) -> fmt::Result {
        self.text.push_str(text);
        self.column += text.chars().count();
        if self.one_line && self.column > WIDTH { Err(fmt::Error) } else { Ok(()) }
    }

    fn new_line(&mut self, column: usize) -> fmt::Result {
        if self.one_line {
            return Err(fmt::Error);
        }
        self.text.push('\n');
        self.text.extend(std::iter::repeat_n(' ', column));
        self.column = column;
        Ok(())
    }

    /// A space on one line, and otherwise a new line.
    fn gap(&mut self, column: usize) -> fmt::Result {
        if self.one_line { self.put(" ") } else { self.new_line(column) }
    }

    /// Prints on one line if that fits, and otherwise prints nothing.
    fn fits(&mut self, work: impl FnOnce(&mut Self) -> fmt::Result) -> bool {
        let (length, column, one_line) = (self.text.len(), self.column, self.one_line);
        self.one_line = true;
        let fitted = work(self).is_ok();
        self.one_line = one_line;
        if !fitted {
            self.text.truncate(length);
            self.column = column;
        }
        fitted
    }

    /// Takes all of the gaps in `work` as spaces, or all as new lines.
    fn group(&mut self, work: impl Fn(&mut Self) -> fmt::Result) -> fmt::Result {
        crate::with_stack(|| if !self.one_line && self.fits(&work) { Ok(()) } else { work(self) })
    }

    /// Items with commas between them: on one line, or under one another.
    fn list<T>(&mut self, items: &[T], each: impl Fn(&mut Self, &T) -> fmt::Result) -> fmt::Result {
        let column = self.column;
        self.group(|this| {
            items.iter().enumerate().try_for_each(|(index, item)| {
                if index > 0 {
                    this.put(",")?;
                    this.gap(column)?;
                }
                each(this, item)
            })
        })
    }

    fn names(&mut self, names: &[Word]) -> fmt::Result {
        self.list(names, |this, word| this.put(&word.name))
    }

    fn module(&mut self, module: &Module) -> fmt::Result {
        self.put(&format!("---- MODULE {} ----", module.name.name))?;
        if !module.extends.is_empty() {
            self.new_line(0)?;
            self.put("EXTENDS ")?;
            self.names(&module.extends)?;
        }
        let mut joined = false;
        for unit in &module.units {
            if !joined {
                self.new_line(0)?;
            }
            self.new_line(0)?;
            self.unit(unit)?;
            joined = matches!(unit, Unit::Definition { definition: Definition::Recursive(_), .. });
        }
        self.new_line(0)?;
        self.new_line(0)?;
        self.put("====")
    }

    fn unit(&mut self, unit: &Unit) -> fmt::Result {
        if matches!(unit, Unit::Definition { local: true, .. } | Unit::Instance { local: true, .. }) {
            self.put("LOCAL ")?;
        }
        match unit {
            Unit::Variables(names) => {
                self.put(if names.len() == 1 { "VARIABLE " } else { "VARIABLES " })?;
                self.names(names)
            }
            Unit::Constants(constants) => {
                self.put(if constants.len() == 1 { "CONSTANT " } else { "CONSTANTS " })?;
                self.list(constants, Self::declaration)
            }
            Unit::Definition { definition, .. } => self.definition(definition),
            Unit::Instance { instance, .. } => self.instance(instance),
            Unit::Assumption(statement) => self.statement("ASSUME ", statement),
            Unit::Theorem(statement) => self.statement("THEOREM ", statement),
            Unit::Module(module) => crate::with_stack(|| self.module(module)),
        }
    }

    fn statement(&mut self, keyword: &str, statement: &Statement) -> fmt::Result {
        self.put(keyword)?;
        if let Some(word) = &statement.name {
            self.put(&format!("{} == ", word.name))?;
        }
        self.expr(&statement.expr)
    }

    fn declaration(&mut self, declaration: &Declaration) -> fmt::Result {
        let placeholder = Declaration { name: Word { name: "_".into(), ..declaration.name }, arity: 0 };
        self.head(&declaration.name, &vec![placeholder; declaration.arity])
    }

    /// `F(a, b)`, `a + b` or a name alone.
    fn head(&mut self, word: &Word, params: &[Declaration]) -> fmt::Result {
        let name = &word.name;
        match (operators::find(name).map(|operator| operator.fixity), params) {
            (Some(Fixity::Prefix), [only]) => self.put(&format!("{name} {}", only.name.name)),
            (Some(Fixity::Postfix), [only]) => self.put(&format!("{} {name}", only.name.name)),
            (Some(_), [left, right]) => self.put(&format!("{} {name} {}", left.name.name, right.name.name)),
            (_, []) => self.put(name),
            _ => {
                self.put(&format!("{name}("))?;
                self.list(params, Self::declaration)?;
                self.put(")")
            }
        }
    }

    fn definition(&mut self, definition: &Definition) -> fmt::Result {
        let column = self.column;
        let body = match definition {
            Definition::Recursive(declarations) => {
                self.put("RECURSIVE ")?;
                return self.list(declarations, Self::declaration);
            }
            Definition::Instance { name, params, instance } => {
                self.head(name, params)?;
                self.put(" == ")?;
                return self.instance(instance);
            }
            Definition::Operator(operator) => {
                self.head(&operator.name, &operator.params)?;
                &operator.body
            }
            Definition::Function { name, bounds, body } => {
                self.put(&format!("{}[", name.name))?;
                self.list(bounds, Self::bound)?;
                self.put("]")?;
                body
            }
        };
        self.put(" ==")?;
        self.hanging(column, body)
    }

    /// The rest of a line if the body fits there, and otherwise an indented block.
    fn hanging(&mut self, column: usize, body: &Expr) -> fmt::Result {
        self.group(|this| {
            this.gap(column + INDENT)?;
            this.expr(body)
        })
    }

    fn instance(&mut self, instance: &Instance) -> fmt::Result {
        self.put(&format!("INSTANCE {}", instance.module.name))?;
        if !instance.substitutions.is_empty() {
            self.put(" WITH ")?;
        }
        self.list(&instance.substitutions, |this, (target, value)| {
            this.put(&format!("{} <- ", target.name))?;
            this.expr(value)
        })
    }
}
