//! How deep a check goes.

use std::num::NonZero;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Settings;
use crate::report::Risk;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Profile {
    #[default]
    Pr,
    Nightly,
}

impl Profile {
    pub fn name(self) -> &'static str {
        match self {
            Profile::Pr => "pr",
            Profile::Nightly => "nightly",
        }
    }
}

impl FromStr for Profile {
    type Err = String;

    fn from_str(text: &str) -> Result<Profile, String> {
        [Profile::Pr, Profile::Nightly]
            .into_iter()
            .find(|profile| profile.name() == text)
            .ok_or_else(|| "the profiles are `pr` and `nightly`".to_owned())
    }
}

/// `[profile.pr]` and `[profile.nightly]` of `specula.toml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profiles {
    pr: Depth,
    nightly: Depth,
}

/// What a profile sets, for all models or for those of one risk.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Depth {
    runs: Option<usize>,
    samples: Option<u64>,
    timeout: Option<NonZero<u32>>,
    max_depth: Option<usize>,
    max_states: Option<NonZero<u64>>,
    low: Option<Box<Depth>>,
    medium: Option<Box<Depth>>,
    high: Option<Box<Depth>>,
}

impl Settings {
    /// The settings for a model of this risk.
    pub fn at(&self, profile: Profile, risk: Risk) -> Settings {
        let (depth, [low, medium, high]) = match profile {
            Profile::Pr => (&self.profile.pr, [1, 2, 8]),
            Profile::Nightly => (&self.profile.nightly, [4, 20, 80]),
        };
        let (of_risk, halves): (_, u32) = match risk {
            Risk::Low => (&depth.low, low),
            Risk::Medium => (&depth.medium, medium),
            Risk::High => (&depth.high, high),
        };
        let scaled = Settings {
            runs: self.runs.saturating_mul(halves as usize).div_ceil(2),
            samples: self.samples.saturating_mul(halves.into()).div_ceil(2),
            timeout: self.timeout.saturating_mul(NonZero::new(halves / 2).unwrap_or(NonZero::<u32>::MIN)),
            profile: Profiles::default(),
            ..self.clone()
        };
        [depth].into_iter().chain(of_risk.as_deref()).fold(scaled, |settings, depth| Settings {
            runs: depth.runs.unwrap_or(settings.runs),
            samples: depth.samples.unwrap_or(settings.samples),
            timeout: depth.timeout.unwrap_or(settings.timeout),
            max_depth: depth.max_depth.or(settings.max_depth),
            max_states: depth.max_states.or(settings.max_states),
            ..settings
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn risk_and_profile_scale_the_effort_unless_a_table_says_otherwise() {
        let text = "runs = 10\n[profile.pr]\nmax_depth = 5\n[profile.pr.high]\nmax_depth = 9\n[profile.nightly.low]\nruns = 7";
        let settings: Settings = toml_edit::de::from_str(text).unwrap();
        let depths = |profile| {
            [Risk::Low, Risk::Medium, Risk::High]
                .map(|risk| settings.at(profile, risk))
                .map(|at| (at.runs, at.max_depth))
        };
        assert_eq!(depths(Profile::Pr), [(5, Some(5)), (10, Some(5)), (40, Some(9))]);
        assert_eq!(depths(Profile::Nightly), [(7, None), (100, None), (400, None)]);
    }
}
