//! The framing of TLC's `-tool` output: numbered messages between marker lines.

/// The numbers that TLC gives to the messages that we read.
pub(crate) mod code {
    pub(crate) const OUT_OF_MEMORY: std::ops::RangeInclusive<u32> = 1001..=1003;
    pub(crate) const INITIAL_STATE_FAILED: u32 = 2102;
    pub(crate) const EVALUATION_STACK: u32 = 2103;
    pub(crate) const ASSUMPTION: u32 = 2104;
    pub(crate) const INITIAL_INVARIANT: u32 = 2107;
    pub(crate) const INITIAL_PROPERTY: u32 = 2108;
    pub(crate) const INVARIANT: u32 = 2110;
    pub(crate) const ACTION_PROPERTY: u32 = 2112;
    pub(crate) const DEADLOCK: u32 = 2114;
    pub(crate) const TEMPORAL_PROPERTY: u32 = 2116;
    pub(crate) const BEHAVIOR_FOLLOWS: u32 = 2121;
    pub(crate) const BACK_TO_STATE: u32 = 2122;
    pub(crate) const ASSERTION: u32 = 2132;
    pub(crate) const FINISHED: u32 = 2186;
    pub(crate) const SIMULATING: u32 = 2188;
    pub(crate) const SUCCESS: u32 = 2193;
    pub(crate) const DEPTH: u32 = 2194;
    pub(crate) const TOTALS: u32 = 2199;
    pub(crate) const PROGRESS: u32 = 2200;
    pub(crate) const SIMULATION_TOTALS: u32 = 2210;
    pub(crate) const LONE_STATE: u32 = 2216;
    pub(crate) const STATE: u32 = 2217;
    pub(crate) const STUTTERING: u32 = 2218;
    pub(crate) const PARSER_ENDS: u32 = 2219;
    pub(crate) const PARSER_STARTS: u32 = 2220;
    pub(crate) const LASSO_FOLLOWS: u32 = 2264;
    pub(crate) const POSTCONDITION: u32 = 2404;
    pub(crate) const PARSING_FAILED: u32 = 3002;
    pub(crate) const SERVER_READY: u32 = 7000;
}

#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub(crate) code: u32,
    pub(crate) is_error: bool,
    pub(crate) text: String,
}

pub(crate) enum Line {
    Outside,
    Inside,
    Ends(Message),
}

#[derive(Default)]
pub(crate) struct Framer {
    open: Option<Message>,
    /// A message may quote others, whose text becomes part of it.
    quoted: usize,
}

impl Framer {
    pub(crate) fn read(&mut self, line: &str) -> Line {
        let Some(message) = &mut self.open else {
            self.open = line.strip_prefix(START).and_then(header);
            return if self.open.is_some() { Line::Inside } else { Line::Outside };
        };
        // A quoted message can start in the middle of a line.
        if let Some((before, _)) = line.split_once(START).filter(|(_, rest)| header(rest).is_some()) {
            message.text += before;
            self.quoted += 1;
        } else if !line.starts_with("@!@!@ENDMSG ") {
            message.text.extend([line, "\n"]);
        } else if self.quoted > 0 {
            self.quoted -= 1;
        } else {
            message.text.truncate(message.text.trim_end().len());
            return self.open.take().map_or(Line::Inside, Line::Ends);
        }
        Line::Inside
    }
}

const START: &str = "@!@!@STARTMSG ";

fn header(text: &str) -> Option<Message> {
    let (code, class) = text.strip_suffix(" @!@!@")?.split_once(':')?;
    Some(Message { code: code.parse().ok()?, is_error: matches!(class, "1" | "2"), text: String::new() })
}
