//! Random small specifications, with finite state spaces.

use super::expressions::{CONSTANTS, DECLARATIONS, Generator};

/// A state variable: its type, all its values, and how to bring any value `$` of that type among them.
#[derive(Clone, Copy)]
struct Variable {
    name: &'static str,
    kind: &'static str,
    values: &'static str,
    clamp: &'static str,
}

const VARIABLES: &[Variable] = &[
    Variable { name: "x", kind: "int", values: "0..3", clamp: "$ % 4" },
    Variable { name: "y", kind: "int", values: "0..2", clamp: "$ % 3" },
    Variable { name: "on", kind: "bool", values: "BOOLEAN", clamp: "$" },
    Variable { name: "who", kind: "mv", values: "Values", clamp: "$" },
    Variable { name: "held", kind: "set int", values: "SUBSET (1..2)", clamp: "$ \\cap 1..2" },
    Variable { name: "queue", kind: "seq bool", values: "[1..1 -> BOOLEAN]", clamp: "Short($)" },
    Variable { name: "row", kind: "rec bool str", values: "[fa : BOOLEAN, fb : {\"ka\"}]", clamp: "$" },
    Variable { name: "seen", kind: "fun mv bool", values: "[{m1} -> BOOLEAN]", clamp: "$" },
];

const NO_DEADLOCK: &str = "CHECK_DEADLOCK FALSE\n";
const ACTIONS: &[&str] = &["A", "B", "C"];

/// Actions made of other actions `$i` and state predicates `$p`. `$k` is a fresh name.
const COMPOUND: &[&str] = &[
    "$i \\/ $i",
    "$i \\/ $i",
    "IF $p THEN $i ELSE $i",
    "CASE $p -> $i [] OTHER -> $i",
    "$i /\\ $p'",
    "$i /\\ ($p => $p')",
    "$i /\\ ~$i",
    "($i \\/ $i) /\\ ($i \\/ $p)",
    "$i /\\ UNCHANGED (x % 2)",
    "ENABLED $i /\\ $i",
    "[$i]_vars",
    "<<$i>>_x",
    "\\A $k \\in 1..2 : $i",
    "LET $k == $i IN $k \\/ ($p /\\ $k)",
    "Both($p, $i)",
];

/// A specification to refine, of a number that never skips.
const ABSTRACT: &str = "---- MODULE Abstract ----
VARIABLE level
Safe == level \\in 0..1 /\\ [][level' \\in {level + 1, level - 1, 0}]_level
====
";

/// In each, `$p` is a state predicate, `$a` an action and `$t` another of these formulas.
const TEMPORAL: &[&str] = &[
    "<>$p",
    "[]<>$p",
    "<>[]$p",
    "$p ~> $p",
    "[]($p => <>$p)",
    "[]($p => []$p)",
    "<>($p /\\ []$p)",
    "[]<><<$a>>_vars",
    "<>[][$a]_vars",
    "WF_vars($a)",
    "SF_vars($a)",
    "\\A k \\in 0..1 : x = k ~> $p",
    "\\E k \\in 0..3 : <>[](x = k)",
    "[]<>ENABLED <<$a>>_vars",
    "$t \\/ $t",
    "$t /\\ $t",
    "$t => $t",
    "~$t",
];

/// A module named `Random` and its cfg. The seed's remainder decides what kind of property it checks.
pub(crate) fn generate(seed: u64) -> (String, String) {
    let mut generator = Generator::new(seed);
    let mut variables = VARIABLES[1..].to_vec();
    generator.random.shuffle(&mut variables);
    variables.truncate(generator.random.usize(1..=2));
    variables.push(VARIABLES[0]);
    let known: Vec<_> = variables.iter().map(|variable| (variable.name, variable.kind)).collect();
    generator.with(&known, |generator| Writer { generator, variables: &variables }.module(seed))
}

struct Writer<'a> {
    generator: &'a mut Generator,
    variables: &'a [Variable],
}

impl Writer<'_> {
    fn module(&mut self, seed: u64) -> (String, String) {
        let names = names(self.variables);
        let mut module = format!(
            "---- MODULE Random ----\nEXTENDS Integers, Sequences, FiniteSets, Bags, TLC\n{DECLARATIONS}\
             VARIABLES {names}\nvars == <<{names}>>\nShort(s) == IF Len(s) > 2 THEN SubSeq(s, 2, 3) ELSE s\n\
             Assign(variable, value) == variable' = value\nBoth(one, other) == one /\\ other\nInit == {}\n",
            self.init()
        );
        for action in ACTIONS {
            module += &format!("{action} == {}\n", self.action(self.variables, 2));
        }
        let next = self.generator.pick(&["A \\/ B \\/ C", "A \\/ B \\/ C", "A \\/ B \\/ (~ENABLED A /\\ C)"]);
        let (definitions, checks) = self.checks(seed);
        module += &format!(
            "Next == {next}\nSpec == Init /\\ [][Next]_vars{}\n{definitions}====\n",
            self.fairness()
        );
        (module, format!("{CONSTANTS}SPECIFICATION Spec\n{checks}\n"))
    }

    /// Definitions, and the cfg lines that name them.
    fn checks(&mut self, seed: u64) -> (String, String) {
        let (formula, keyword) = match seed % 8 {
            0 => return (String::new(), "CHECK_DEADLOCK TRUE".to_owned()),
            1 => (self.expand("$p \\/ $p \\/ $p"), "INVARIANT"),
            2 => (
                self.expand("$p \\/ (ENABLED $a <=> ENABLED <<$a>>_x) \\/ ~ENABLED ($a /\\ $p')"),
                "INVARIANT",
            ),
            3 if self.generator.one_in(2) => {
                let level = self.generator.of_type("int", 2);
                let mapping = format!("Mapped == INSTANCE Abstract WITH level <- (x + {level}) % 3");
                return (
                    format!("{ABSTRACT}{mapping}\nGoal == Mapped!Safe\n"),
                    format!("{NO_DEADLOCK}PROPERTY Goal"),
                );
            }
            3 => (self.expand("[][$p \\/ $p' \\/ $a]_vars"), "PROPERTY"),
            _ => (self.temporal(2), "PROPERTY"),
        };
        let mut definitions = format!("Goal == {formula}\n");
        let mut lines = format!("{NO_DEADLOCK}{keyword} Goal");
        for (keyword, name, text) in
            [("CONSTRAINT", "Near", "$p \\/ $p"), ("ACTION_CONSTRAINT", "Slow", "x' >= x \\/ $p")]
        {
            if self.generator.one_in(5) {
                definitions += &format!("{name} == {}\n", self.expand(text));
                lines += &format!("\n{keyword} {name}");
            }
        }
        (definitions, lines)
    }

    fn init(&mut self) -> String {
        let start = |variable: &Variable| match self.generator.one_in(3) {
            true => format!("{} \\in {}", variable.name, variable.values),
            false => format!("{} = (CHOOSE first \\in {} : TRUE)", variable.name, variable.values),
        };
        self.variables.iter().map(start).collect::<Vec<_>>().join(" /\\ ")
    }

    fn fairness(&mut self) -> String {
        let conditions = ["WF_vars(Next)", "WF_vars($a)", "SF_vars($a)", "WF_x($a)", "SF_vars($a /\\ $p)"];
        let mut text = String::new();
        for _ in 0..self.generator.random.u32(..4) {
            let condition = self.generator.pick(&conditions);
            text += &format!(" /\\ {}", self.expand(condition));
        }
        text
    }

    fn temporal(&mut self, depth: u32) -> String {
        // The quantified forms bind `k`, but never around another formula, so nothing is shadowed.
        let forms: Vec<_> = TEMPORAL.iter().filter(|form| depth > 0 || !form.contains("$t")).collect();
        let form = self.generator.pick(&forms);
        let mut text = self.expand(form);
        while text.contains("$t") {
            text = text.replacen("$t", &format!("({})", self.temporal(depth - 1)), 1);
        }
        text
    }

    fn expand(&mut self, form: &str) -> String {
        let mut text = form.to_owned();
        while text.contains("$p") {
            text = text.replacen("$p", &self.predicate(), 1);
        }
        while text.contains("$a") {
            text = text.replacen("$a", self.generator.pick(ACTIONS), 1);
        }
        text
    }

    /// It always mentions a variable, since TLC refuses some formulas that are constant.
    fn predicate(&mut self) -> String {
        let variable = self.generator.pick(self.variables);
        let relation = self.generator.pick(&["=", "#", "#"]);
        match self.generator.random.u32(..4) {
            0 => format!("(x {} {})", self.generator.pick(&["<", "=", ">="]), self.generator.random.u32(..4)),
            1 => format!("(x > 1 <=> {})", self.generator.of_type("bool", 2)),
            _ => format!("({} {relation} {})", variable.name, self.value(variable, 1)),
        }
    }

    fn value(&mut self, variable: Variable, depth: u32) -> String {
        format!("({})", variable.clamp.replace('$', &self.generator.of_type(variable.kind, depth)))
    }

    /// An action that gives each of these variables its next value.
    fn action(&mut self, variables: &[Variable], depth: u32) -> String {
        if depth == 0 {
            return self.assignments(variables);
        }
        let inner = |writer: &mut Writer<'_>| format!("({})", writer.action(variables, depth - 1));
        match self.generator.random.u32(..9) {
            0 => {
                let (name, kind, set) = self.binder();
                format!("\\E {name} \\in {set} : {}", self.knowing(&name, kind, inner))
            }
            1 => {
                let (name, value) = (self.generator.fresh_name(), self.generator.of_type("int", 1));
                format!("LET {name} == {value} IN {}", self.knowing(&name, "int", inner))
            }
            2..=4 => format!("{} /\\ {}", self.predicate(), inner(self)),
            _ => {
                let form = self.generator.pick(COMPOUND).replace("$k", &self.generator.fresh_name());
                let mut text = self.expand(&form);
                while text.contains("$i") {
                    text = text.replacen("$i", &inner(self), 1);
                }
                text
            }
        }
    }

    fn binder(&mut self) -> (String, &'static str, String) {
        let (kind, set) = self.generator.pick(&[("int", "set int"), ("mv", "set mv"), ("bool", "set bool")]);
        (self.generator.fresh_name(), kind, self.generator.of_type(set, 1))
    }

    fn knowing(
        &mut self,
        text: &str,
        kind: &'static str,
        build: impl FnOnce(&mut Writer<'_>) -> String,
    ) -> String {
        let variables = self.variables;
        self.generator.with(&[(text, kind)], |generator| build(&mut Writer { generator, variables }))
    }

    /// Later assignments may read the earlier ones.
    fn assignments(&mut self, variables: &[Variable]) -> String {
        let Some((&variable, rest)) = variables.split_first() else { return "TRUE".to_owned() };
        let name = variable.name;
        let first = match self.generator.random.u32(..8) {
            0 if rest.len() == 1 => return format!("UNCHANGED <<{}>>", names(variables)),
            0 | 1 => format!("UNCHANGED {name}"),
            2 => format!("{name}' \\in {{{}, {}}}", self.value(variable, 1), self.value(variable, 1)),
            3 => format!("Assign({name}, {})", self.value(variable, 2)),
            4 | 5 if variable.kind == "int" => {
                format!("{name}' = {}", variable.clamp.replace('$', &format!("({name} + 1)")))
            }
            _ => format!("{name}' = {}", self.value(variable, 2)),
        };
        format!(
            "{first} /\\ {}",
            self.knowing(&format!("{name}'"), variable.kind, |writer| writer.assignments(rest))
        )
    }
}

fn names(variables: &[Variable]) -> String {
    variables.iter().map(|variable| variable.name).collect::<Vec<_>>().join(", ")
}
