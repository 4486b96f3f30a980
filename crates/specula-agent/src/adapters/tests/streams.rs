//! What the dialects make of their agents' events, and of damaged ones. The events have the shapes that the
//! tested versions print, less the members that we ignore.

use std::time::Duration;

use serde_json::{Value, json};
use specula_check::project::AgentName;

use crate::adapters::dialect::Heard;
use crate::adapters::dialect_of;
use crate::{Ending, Spend};

const CLAUDE: &str = include_str!("streams/claude.ndjson");
const CODEX: &str = include_str!("streams/codex.ndjson");
const COPILOT: &str = include_str!("streams/copilot.ndjson");
const OPENCODE: &str = include_str!("streams/opencode.ndjson");
const COMMAND: &str = include_str!("streams/command.ndjson");

const TURNS: [(AgentName, &str); 5] = [
    (AgentName::Claude, CLAUDE),
    (AgentName::Codex, CODEX),
    (AgentName::Copilot, COPILOT),
    (AgentName::Opencode, OPENCODE),
    (AgentName::Command, COMMAND),
];

fn hear<'a>(name: AgentName, lines: impl IntoIterator<Item = &'a str>) -> Heard {
    let before = Spend { input_tokens: 1000, output_tokens: 100, usd: Some(1.0) };
    let (mut dialect, mut heard) = (dialect_of(name, before), Heard::default());
    for line in lines {
        match serde_json::from_str(line) {
            Ok(event) => dialect.read(&event, &mut heard),
            Err(_) => dialect.read_error(line, &mut heard),
        }
    }
    heard
}

#[test]
fn a_resumed_turn_counts_only_its_own_spend_and_knows_its_tokens_before_it_ends() {
    for (name, turn) in &TURNS[..4] {
        let heard = hear(*name, turn.lines());
        let usd = matches!(name, AgentName::Claude | AgentName::Opencode).then_some(0.5);
        assert_eq!(heard.spend, Spend { input_tokens: 210, output_tokens: 20, usd }, "{name}");
        assert_eq!((heard.ending, heard.activity.as_deref()), (Some(Ending::Finished), Some("write b.rs")));

        let cut_short = hear(*name, turn.trim_end().rsplit_once('\n').unwrap().0.lines());
        assert!(cut_short.spend.tokens() == 230 && cut_short.ending != Some(Ending::Finished), "{name}");
    }
}

fn failures() -> Vec<(AgentName, String, &'static str)> {
    let claude = |status: Option<u16>, class: &str| {
        let result =
            json!({"type": "result", "subtype": "success", "is_error": true, "api_error_status": status});
        (AgentName::Claude, format!("{}\n{result}", json!({"type": "assistant", "error": class})))
    };
    let codex =
        |said| (AgentName::Codex, json!({"type": "turn.failed", "error": {"message": said}}).to_string());
    let copilot =
        |data: Value| (AgentName::Copilot, json!({"type": "session.error", "data": data}).to_string());
    let opencode = |error: Value| (AgentName::Opencode, json!({"type": "error", "error": error}).to_string());
    let retry = r#"{"type":"system","subtype":"api_retry","attempt":2,"error_status":401}"#;
    let all = [
        (claude(Some(429), ""), "RateLimited"),
        (claude(Some(529), "server_error"), "Crashed"),
        (claude(Some(404), ""), "--agent-model"),
        (claude(Some(400), "billing_error"), "no credit"),
        (claude(None, "authentication_failed"), "claude auth login"),
        ((AgentName::Claude, format!("{retry}\n{}", CLAUDE.lines().last().unwrap())), "claude auth login"),
        (
            (AgentName::Claude, r#"{"type":"result","subtype":"error_max_budget_usd"}"#.to_owned()),
            "OverBudget",
        ),
        (codex("exceeded retry limit, last status: 429 Too Many Requests"), "RateLimited"),
        (codex("unexpected status 401 Unauthorized: rate limit"), "codex login"),
        (codex("unexpected status 500 at http://host:401/429"), "Crashed"),
        (codex("Your usage limit is reached"), "RateLimited"),
        (copilot(json!({"statusCode": 403})), "copilot login"),
        (copilot(json!({"errorType": "rate_limit"})), "RateLimited"),
        (opencode(json!({"name": "ProviderAuthError"})), "opencode auth login"),
        (opencode(json!({"data": {"statusCode": 429, "responseHeaders": {"retry-after": "7"}}})), "Some(7s)"),
        (opencode(json!({"data": {"statusCode": 429, "responseHeaders": {"retry-after": "NaN"}}})), "None }"),
    ];
    all.into_iter().map(|((name, lines), expected)| (name, lines, expected)).collect()
}

#[test]
fn each_failure_gets_the_ending_that_fits_it() {
    for (name, lines, expected) in failures() {
        let ending = format!("{:?}", hear(name, lines.lines()).ending);
        assert!(ending.contains(expected), "{lines}\ngives {ending}");
    }
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit.max(1) as u64) as usize
    }

    fn damage_value(&mut self, value: &mut Value) {
        let inner: Vec<_> = match value {
            Value::Object(members) => members.values_mut().collect(),
            Value::Array(items) => items.iter_mut().collect(),
            _ => Vec::new(),
        };
        let at = self.below(inner.len());
        if let Some(inner) = inner.into_iter().nth(at).filter(|_| self.below(8) > 0) {
            return self.damage_value(inner);
        }
        let odd = json!([
            null,
            true,
            -1,
            u64::MAX,
            1e308,
            -1e308,
            0.5,
            "",
            "--flag",
            "é\u{0}/",
            "status",
            [],
            [[]],
            {}
        ]);
        *value = odd[self.below(14)].clone();
    }

    fn damage(&mut self, lines: &mut Vec<String>) {
        let at = self.below(lines.len());
        match (self.below(5), serde_json::from_str(&lines[at])) {
            (0, _) => lines.insert(self.below(lines.len()), lines[at].clone()),
            (1, _) | (_, Err(_)) => {
                let mut bytes = lines[at].clone().into_bytes();
                let place = self.below(bytes.len());
                bytes.splice(place..bytes.len().min(place + self.below(4)), [self.below(256) as u8]);
                lines[at] = String::from_utf8_lossy(&bytes).into_owned();
            }
            (_, Ok(mut event)) => {
                self.damage_value(&mut event);
                lines[at] = event.to_string();
            }
        }
    }
}

#[test]
fn damaged_streams_cause_no_panic_and_no_absurd_figure() {
    let turns = TURNS.map(|(name, turn)| (name, turn.trim().to_owned()));
    let streams: Vec<_> = turns.into_iter().chain(failures().into_iter().map(|it| (it.0, it.1))).collect();
    for seed in 0..10_000 {
        let mut random = Random(seed);
        let (name, stream) = &streams[random.below(if seed % 2 == 0 { TURNS.len() } else { streams.len() })];
        let mut lines: Vec<_> = stream.lines().map(str::to_owned).collect();
        (0..=random.below(12)).for_each(|_| random.damage(&mut lines));
        let heard = hear(*name, lines.iter().map(String::as_str));
        assert!(heard.spend.usd.is_none_or(|usd| usd.is_finite() && usd >= 0.0), "seed {seed}: {heard:?}");
        assert!(heard.session.is_none_or(|id| !id.starts_with('-') && !id.contains('\0')), "seed {seed}");
        if let Some(Ending::RateLimited { retry_after: Some(wait) }) = heard.ending {
            assert!(wait <= Duration::from_secs(7 * 24 * 3600), "seed {seed}");
        }
    }
}
