//! The targets of the fuzzer. Each takes any text, and panics only where the product is at fault.

mod mutation;
mod rust;
mod tla;

pub use mutation::mutate;
use specula_agent::adapters::{CLIS, read_output};
use specula_check::project::AgentName;

/// Says whether the text got past the first parser.
pub type Target = fn(&str) -> bool;

pub const TARGETS: [(&str, Target); 6] = [
    ("agent", agent),
    ("cfg", tla::cfg),
    ("module", tla::module),
    ("rust", rust::package),
    ("tlc", tla::transcript),
    ("trace", tla::trace),
];

pub fn target(name: &str) -> Option<Target> {
    TARGETS.into_iter().find(|(known, _)| *known == name).map(|(_, target)| target)
}

fn agent(output: &str) -> bool {
    let names = CLIS.into_iter().map(|cli| cli.name).chain([AgentName::Command]);
    let replies: Vec<_> = names.map(|name| read_output(name, output)).collect();
    for reply in &replies {
        assert!(reply.spend.usd.is_none_or(|usd| usd.is_finite() && usd >= 0.0), "{:?}", reply.spend);
        assert!(reply.session.as_ref().is_none_or(|id| !id.starts_with('-') && !id.contains('\0')));
    }
    replies.iter().any(|reply| reply.spend.tokens() > 0)
}
