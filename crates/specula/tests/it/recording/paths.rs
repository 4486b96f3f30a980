//! The branches that steps note, and that noting them changes nothing.

use std::cell::RefCell;
use std::future::Future;
use std::sync::Mutex;

use specula::{action, operation, step};

use super::{block_on, trace};

/// Each event with its branches: the first word at the fork, and the answer.
fn paths(work: impl FnOnce()) -> Vec<String> {
    let shown = |branch: &specula_trace::Branch| {
        let line = include_str!("paths.rs").lines().nth(branch.line as usize - 1).unwrap();
        let word = line[branch.column as usize - 1..].split([' ', ';', ')']).next().unwrap();
        format!(" {word} {}", branch.to_string().rsplit(' ').next().unwrap())
    };
    let events = trace(work).events;
    events
        .iter()
        .map(|event| event.path.iter().map(shown).fold(event.site.action.clone(), |all, one| all + &one))
        .collect()
}

#[action]
fn sort_out(first: Option<u8>, second: Option<u8>) -> Option<u8> {
    let Some(first) = first else { return None };
    if first > 9 && first % 2 == 0 {
        return Some(0);
    } else if first == 1 || first == 2 {
        return Some(1);
    }
    match second? {
        0 => None,
        other => Some(other),
    }
}

#[test]
fn each_kind_of_fork_is_noted_with_its_answer() {
    let calls = [(None, None), (Some(10), None), (Some(1), None), (Some(3), None), (Some(3), Some(0))];
    assert_eq!(
        paths(|| calls.into_iter().for_each(|(first, second)| _ = sort_out(first, second))),
        [
            "sort_out let no",
            "sort_out let yes if yes && yes",
            "sort_out let yes if yes",
            "sort_out let yes if no || no ? no",
            "sort_out let yes if no || no ? yes => yes",
        ]
    );
}

#[action]
fn count_odd(below: u32) -> u32 {
    let mut count = 0;
    for number in 0..below {
        if number % 2 == 1 {
            count += 1;
        }
    }
    count
}

#[test]
fn a_loop_adds_each_branch_once() {
    assert_eq!(
        paths(|| assert_eq!([0, 1, 10_000].map(count_odd), [0, 0, 5_000])),
        ["count_odd", "count_odd for yes* if no*", "count_odd for yes* if no* if yes*"]
    );
}

#[operation]
fn top_up(level: &Mutex<u8>, amount: u8) -> bool {
    if amount == 0 {
        return false;
    }
    let seen = *level.lock().unwrap();
    match step!(Store, std::mem::replace(&mut *level.lock().unwrap(), seen + amount)) {
        0 => true,
        _ => false,
    }
}

#[test]
fn an_operation_loses_no_branch_before_its_first_step_or_after_its_last() {
    let level = Mutex::new(0);
    assert_eq!(
        paths(|| assert_eq!([0, 1].map(|amount| top_up(&level, amount)), [false, true])),
        ["top_up if yes", "top_up if no", "Store => yes"]
    );
}

struct Noisy<'l>(&'static str, &'l RefCell<Vec<&'static str>>);

impl Drop for Noisy<'_> {
    fn drop(&mut self) {
        self.1.borrow_mut().push(self.0);
    }
}

macro_rules! with_and_without {
    ($(#[$mark:meta])? $name:ident) => {
        $(#[$mark])?
        fn $name(log: &RefCell<Vec<&'static str>>, way: u8) -> Option<usize> {
            let noisy = |name| Noisy(name, log);
            let kept = if way == 0 { &noisy("then") } else { &noisy("else") };
            let length = match noisy("subject").0.len() + usize::from(way) {
                7 if noisy("guard").0.is_empty() || noisy("right").0.len() > 1 => noisy("arm").0.len(),
                _ => (Some(noisy("tried").0.len()).filter(|_| way < 2))? + noisy("after").0.len(),
            };
            if let Some(0) = Some(&noisy("tested")).map(|_| way) {
                drop(noisy("body"));
            }
            let 1.. = noisy("matched").0.len() * usize::from(way) else { return Some(noisy("refused").0.len()) };
            Some(length + kept.0.len())
        }
    };
}

with_and_without!(plain);
with_and_without!(
    #[action]
    marked
);

#[test]
fn temporaries_end_where_they_did() {
    let noted = paths(|| {
        for way in 0..3 {
            let (once, again) = Default::default();
            assert_eq!((plain(&once, way), once), (marked(&again, way), again));
        }
    });
    assert_eq!(noted.len(), 3);
}

#[action]
fn constants_and_divergence(flag: bool) -> usize {
    const fn double(size: usize) -> usize {
        if size > 0 { size * 2 } else { 1 }
    }
    let cells: [u8; if true { 2 } else { 3 }] = [0; if true { 2 } else { 3 }];
    let pointer: fn(u8) -> u8 = |cell| if cell == 0 { const { if true { 1 } else { 2 } } } else { cell };
    #[cfg(any())]
    let Some(_) = absent() else { unreachable!() };
    let late;
    if flag && {
        late = double(cells.len());
        true
    } {
        return late;
    }
    match cells.map(pointer) {
        #[cfg(any())]
        Absent => 0,
        [1, _] => return 1,
        _ => panic!(),
    }
}

#[operation]
async fn sendable(value: Option<u8>) -> Option<u8> {
    if std::rc::Rc::new(value).is_some() { std::future::ready(value?).await.checked_add(1) } else { None }
}

#[test]
fn constants_pointers_and_futures_stay_what_they_were() {
    fn sent<F: Future + Send>(future: F) -> F::Output {
        block_on(future)
    }
    assert_eq!(
        paths(|| assert_eq!((constants_and_divergence(false), sent(sendable(Some(1)))), (1, Some(2)))),
        ["constants_and_divergence if yes* if no => yes", "sendable if yes ? yes"]
    );
}
