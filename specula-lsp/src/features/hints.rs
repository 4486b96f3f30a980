//! A hint at the end of each path that no run of the code took.

use std::collections::{BTreeMap, BTreeSet};

use lsp_types::{InlayHint, InlayHintLabel, InlayHintParams, InlayHintTooltip};
use specula_check::report::Location;

use crate::documents::path_of;
use crate::server::Server;

pub(crate) fn of(server: &Server, params: &InlayHintParams) -> Option<Vec<InlayHint>> {
    let file = path_of(&params.text_document.uri)?;
    let results = server.results_for(&file);
    let checked = results.checked.as_ref()?;
    let mut by_line: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for action in results.symbols().filter_map(|(model, symbol)| results.coverage(model, symbol)) {
        for path in action.paths.iter().filter(|path| path.reachable && !path.taken) {
            let line = checked.places.range_in(&file, &Location { range: None, ..path.location.clone() });
            if let Some(line) =
                line.filter(|line| (params.range.start.line..=params.range.end.line).contains(&line.end.line))
            {
                by_line.entry((line.end, &action.name)).or_default().insert(path.number);
            }
        }
    }
    let hint = |((position, action), numbers): ((_, &String), BTreeSet<usize>)| {
        let (noun, stale) = (
            if numbers.len() == 1 { "path" } else { "paths" },
            if checked.is_stale { " (stale)" } else { "" },
        );
        let numbers: Vec<_> = numbers.iter().map(ToString::to_string).collect();
        InlayHint {
            position,
            label: InlayHintLabel::String(format!("{noun} {} never taken{stale}", numbers.join(", "))),
            tooltip: Some(InlayHintTooltip::String(format!(
                "No test or driver took this way through {action}. Hover over its name for the guard."
            ))),
            padding_left: Some(true),
            kind: None,
            text_edits: None,
            padding_right: None,
            data: None,
        }
    };
    Some(by_line.into_iter().map(hint).collect())
}
