//! TLC runs commands and writes files without asking, so a model that could is refused beforehand.

use specula_engine::Model;
use specula_tla::tree::{Def, Expr, ExprKind};

use crate::Error;

const COMMANDS: &[&str] = &["IOExec", "IOEnvExec", "IOExecTemplate", "IOEnvExecTemplate"];
const WRITERS: &[&str] = &[
    "Serialize",
    "IOSerialize",
    "JsonSerialize",
    "ndJsonSerialize",
    "CSVWrite",
    "CSVWriteRecord",
    "_TLCTraceSerialize",
];
/// TLC binds its own code to these modules' operators by name, whoever wrote the text.
const MODULES: &[&str] = &["IOUtils", "Json", "CSV", "_TLCTrace"];

/// Any mention counts, since TLC also evaluates constant definitions that nothing uses.
pub(crate) fn require_allowed(model: &Model) -> Result<(), Error> {
    let (spec, host) = (model.spec(), model.host());
    let assumptions = spec.assumptions.iter().map(|assumption| &assumption.expr);
    let mut pending: Vec<&Expr> = spec.defs.iter().filter_map(Def::expr).chain(assumptions).collect();
    while let Some(expr) = pending.pop() {
        expr.for_each_child(|child| pending.push(child));
        let ExprKind::Call(def, _) = expr.kind else { continue };
        let (effect, flag) = match (&*spec[def].module, &*spec[def].name) {
            (module, _) if !MODULES.contains(&module) => continue,
            (_, name) if COMMANDS.contains(&name) && !host.allow_exec => ("runs a command", "--allow-exec"),
            (_, name) if WRITERS.contains(&name) && !host.allow_write => ("writes a file", "--allow-write"),
            _ => continue,
        };
        let (place, operator) = (spec.sources.location(expr.span), spec[def].name.to_string());
        return Err(Error::Forbidden { place, operator, effect, flag });
    }
    Ok(())
}
