//! How much of a project a check took on.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::project::Profile;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    pub profile: Profile,
    /// The revision of `--since`.
    pub since: Option<String>,
    /// What the changes since then cannot affect, and was not checked: `package` or `package/Model`.
    pub skipped: Vec<String>,
    /// For each package whose result cannot be kept, the reason.
    pub uncached: Vec<String>,
    /// Present until `merge` has joined the shards: the report lacks the models of the others.
    pub shard: Option<ShardOf>,
    /// The jobs of this shard, and those that it saw and left to the others.
    pub taken: Vec<String>,
    pub left: Vec<String>,
}

/// One of `count` parts of a check, numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub number: usize,
    pub count: usize,
}

/// A shard, with what all shards of one check have in common.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShardOf {
    #[serde(flatten)]
    pub shard: Shard,
    pub version: String,
    pub commit: Option<String>,
    /// The flags that decide what is checked.
    pub flags: String,
}

impl Shard {
    /// Jobs are dealt out in turn. Each package starts one shard further on.
    pub(crate) fn takes(self, package: usize, job: usize) -> bool {
        (package + job) % self.count + 1 == self.number
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Shard, String> {
        let numbers = text.split_once('/').and_then(|(k, n)| Some((k.parse().ok()?, n.parse().ok()?)));
        match numbers {
            Some((number, count)) if (1..=count).contains(&number) => Ok(Shard { number, count }),
            _ => Err("write K/N with K from 1 to N, such as 2/4".to_owned()),
        }
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}
