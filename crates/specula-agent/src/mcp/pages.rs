//! Cuts a long answer into pages. An agent would otherwise drop a part of it, or put it in a file out of reach.

const PAGE_BYTES: usize = 12_000;

/// Pages count from 1.
pub(super) fn page(text: &str, number: u64) -> Result<String, String> {
    let (mut pages, mut rest) = (Vec::new(), text);
    while rest.len() > PAGE_BYTES {
        let most = (0..=PAGE_BYTES).rfind(|at| rest.is_char_boundary(*at)).unwrap_or_default();
        let (page, after) = rest.split_at(rest[..most].rfind('\n').map_or(most, |at| at + 1));
        pages.push(page);
        rest = after;
    }
    pages.push(rest);
    let count = pages.len() as u64;
    match (1..).zip(pages).find(|(at, _)| *at == number) {
        Some((_, page)) if number == count => Ok(page.to_owned()),
        Some((_, page)) => Ok(format!(
            "{page}\n[Page {number} of {count}. For more, make the same call with page = {}.]",
            number + 1
        )),
        None => Err(format!("there is no page {number}: the answer has the pages 1 to {count}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pages_add_up_to_the_text() {
        let text = format!("a line\n{}\n{}", "€".repeat(PAGE_BYTES / 2), "more\n".repeat(PAGE_BYTES / 4));
        let pages: Vec<_> = (1..).map_while(|number| page(&text, number).ok()).collect();
        let bodies: Vec<_> = pages.iter().map(|page| page.split("\n[Page ").next().unwrap()).collect();
        assert!(bodies.concat() == text && bodies.iter().all(|body| body.len() <= PAGE_BYTES));
        assert!(pages[0].ends_with("[Page 1 of 4. For more, make the same call with page = 2.]"));
        assert_eq!(page(&text, 0).unwrap_err(), "there is no page 0: the answer has the pages 1 to 4");
    }
}
