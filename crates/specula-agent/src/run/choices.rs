//! What the command line says in place of `[agent]` in `specula.toml`.

use std::num::NonZero;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use specula_check::Package;
use specula_check::project::{AgentName, AgentSettings};
use specula_check::report::{Fallible, Problem};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Choices {
    pub agent: Option<AgentName>,
    pub model: Option<String>,
    /// An absolute path.
    pub guidance: Option<PathBuf>,
    pub usd: Option<f64>,
    pub tokens: Option<NonZero<u64>>,
    pub minutes: Option<NonZero<u64>>,
    pub rounds: Option<NonZero<u32>>,
}

impl Choices {
    /// Those of a resumption, over those that the run had.
    pub(super) fn over(self, earlier: Choices) -> Choices {
        let is_same_agent = self.agent.is_none() || self.agent == earlier.agent;
        let is_metered = self.agent != Some(AgentName::External);
        Choices {
            agent: self.agent.or(earlier.agent),
            model: self.model.or(earlier.model.filter(|_| is_same_agent)),
            guidance: self.guidance.or(earlier.guidance),
            usd: self.usd.or(earlier.usd.filter(|_| is_metered)),
            tokens: self.tokens.or(earlier.tokens.filter(|_| is_metered)),
            minutes: self.minutes.or(earlier.minutes),
            rounds: self.rounds.or(earlier.rounds),
        }
    }

    /// The settings are the user's of today, and never a copy's.
    pub(super) fn settings(&self, package: &Package<'_>) -> Fallible<AgentSettings> {
        let mut settings = package.settings()?.agent;
        if self.agent.is_some() && settings.name.is_some() && self.agent != settings.name {
            let AgentSettings { command, secrets, guidance, budget, .. } = settings;
            settings = AgentSettings { command, secrets, guidance, budget, ..AgentSettings::default() };
        }
        if self.agent == Some(AgentName::External) {
            settings.stages.clear();
        }
        settings.name = self.agent.or(settings.name);
        settings.model = self.model.clone().or(settings.model);
        settings.guidance =
            self.guidance.clone().or(settings.guidance.map(|it| package.directory().join(it)));
        let commands = settings.stages.values_mut().flat_map(|stage| &mut stage.command);
        for program in commands.chain([&mut settings.command]).filter_map(|command| command.first_mut()) {
            if program.contains(std::path::is_separator) {
                *program = package.directory().join(&*program).to_string_lossy().into_owned();
            }
        }
        let budget = &mut settings.budget;
        (budget.usd, budget.tokens) = (self.usd.or(budget.usd), self.tokens.or(budget.tokens));
        (budget.minutes, budget.rounds) = (self.minutes.or(budget.minutes), self.rounds.or(budget.rounds));
        if budget.usd.is_some_and(|usd| !(usd.is_finite() && usd > 0.0)) {
            return Err(Problem::error("config", "the budget in dollars must be more than 0").into());
        }
        Ok(settings)
    }
}
