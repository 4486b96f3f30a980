//! One step of the code.

use crate::wire::{wire_enum, wire_struct};
use crate::{Branch, Fields, Value};

/// The variable under which a driver records the set of actors that wait and have not been woken.
pub const PARKED: &str = "parked";

/// Whether a Rust name and a TLA+ name mean the same: `evict_lowest` is `EvictLowest`.
pub fn same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|&c| c != b'_').map(|c| c.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

wire_enum! {
    /// What made a step.
    pub enum Kind {
        /// A function marked `#[action]`.
        Action = "action",
        /// A region marked with `step!`.
        Step = "step",
        /// The part of an `#[operation]` from one synchronisation point to the next.
        Segment = "segment",
        /// A call, fault or move of a driver that ran no marked code.
        Driver = "driver",
    }
}

wire_struct! {
    /// Where a step stands in the source.
    pub struct Site {
        pub action: String,
        pub kind: Kind,
        /// The name of the function around it.
        pub function: String,
        /// As `file!()` gives it.
        pub file: String,
        pub line: u32,
    }
}

wire_struct! {
    /// A step, with what it could see.
    pub struct Event {
        pub site: Site,
        /// The thread or task, numbered from 0. A driver's own calls have none.
        pub actor: Option<u32>,
        /// The id of `self`, for a type with several instances.
        pub instance: Option<Value>,
        /// Tells apart the objects of one test; it is not compared with the model.
        pub object: Option<u64>,
        /// The step took effect between these two ticks of the trace's clock; they are equal in one sequence.
        pub order: [u64; 2],
        /// Arguments, and the answers of `choose!`.
        pub args: Fields,
        pub result: Option<Value>,
        /// The branches that it took in marked code, each once, in the order of the source.
        pub path: Vec<Branch>,
        pub before: Fields,
        pub after: Fields,
        /// The parked actors that this step woke.
        pub woke: Vec<u32>,
        /// What the Rust invariants said after the step.
        pub invariants: Vec<(String, bool)>,
        pub panicked: bool,
        /// Two synchronisation points, as `file:line`, that this supposedly atomic step passed.
        pub split_at: Vec<String>,
    }
}

impl Site {
    /// The function's name in the model, which its annotation can keep when a fix renames the function.
    pub fn function_as_marked(&self) -> &str {
        let is_ordinal =
            |(_, last): &(&str, &str)| self.action != self.function && last.parse::<usize>().is_ok();
        match self.kind {
            Kind::Action => &self.action,
            Kind::Segment => {
                self.action.rsplit_once('_').filter(is_ordinal).map_or(&self.action, |(name, _)| name)
            }
            Kind::Step | Kind::Driver => &self.function,
        }
    }
}

impl Event {
    pub fn new(site: Site) -> Event {
        Event {
            site,
            actor: None,
            instance: None,
            object: None,
            order: [0, 0],
            args: Vec::new(),
            result: None,
            path: Vec::new(),
            before: Vec::new(),
            after: Vec::new(),
            woke: Vec::new(),
            invariants: Vec::new(),
            panicked: false,
            split_at: Vec::new(),
        }
    }

    pub fn add_branch(&mut self, mut branch: Branch) {
        branch.file.take_if(|file| *file == self.site.file);
        if let Err(at) = self.path.binary_search(&branch) {
            self.path.insert(at, branch);
        }
    }

    /// The value that this event gives to a parameter of its TLA+ action, if it gives one.
    pub fn parameter(&self, name: &str) -> Option<Value> {
        let actor = || self.actor.map(|actor| Value::Int(actor.into()));
        match self.args.iter().rfind(|(argument, _)| same_name(argument, name)) {
            Some((_, value)) => Some(value.clone()),
            None if name == "self" => self.instance.clone().or_else(actor),
            None if name == "actor" => actor(),
            None => None,
        }
    }
}

impl std::fmt::Display for Event {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let instance = self.instance.iter().map(|id| format!("self = {id}"));
        let args: Vec<_> =
            instance.chain(self.args.iter().map(|(name, value)| format!("{name} = {value}"))).collect();
        f.write_str(&self.site.action)?;
        if !args.is_empty() {
            write!(f, "({})", args.join(", "))?;
        }
        let mut result = self.result.iter().filter(|result| **result != Value::Tuple(Vec::new()));
        result.try_for_each(|result| write!(f, " -> {result}"))
    }
}
