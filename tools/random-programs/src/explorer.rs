// The start of the program that `real.rs` compiles. It prints every state of a machine, in the order of their
// numbers, and under each the verdicts of the invariants and the outcome of every call.

use std::collections::HashMap;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

const MAX_STATES: usize = 20_000;

pub trait Machine: Debug {
    fn explorer_copy(&self) -> Box<dyn Machine>;
    fn explorer_visit(&self, explorer: &mut Explorer);
}

#[derive(Default)]
pub struct Explorer {
    states: Vec<Box<dyn Machine>>,
    numbers: HashMap<String, usize>,
}

/// The text up to a closing bracket, with the items between braces sorted, since hash tables print in any order.
fn sorted(text: &mut std::str::Chars<'_>, is_braced: bool) -> String {
    let (mut items, mut item) = (Vec::new(), String::new());
    while let Some(c) = text.next() {
        match c {
            ')' | ']' | '}' => break,
            ',' => items.push(std::mem::take(&mut item).trim().to_owned()),
            '(' | '[' | '{' => item += &format!("({})", sorted(text, c == '{')),
            '"' => item += &format!("{:?}", text.take_while(|c| *c != '"').collect::<String>()),
            c => item.push(c),
        }
    }
    items.push(item.trim().to_owned());
    if is_braced {
        items.sort();
    }
    items.join(",")
}

impl Explorer {
    fn number(&mut self, state: Box<dyn Machine>) -> usize {
        *self.numbers.entry(sorted(&mut format!("{state:?}").chars(), false)).or_insert_with(|| {
            self.states.push(state);
            self.states.len() - 1
        })
    }

    pub fn invariant(&mut self, holds: &dyn Fn() -> bool) {
        println!("invariant\t{}", catch_unwind(AssertUnwindSafe(holds)).unwrap_or(false));
    }

    pub fn call(&mut self, name: &str, args: &[&dyn Debug], call: &dyn Fn() -> (String, Box<dyn Machine>)) {
        match catch_unwind(AssertUnwindSafe(call)) {
            Ok((result, next)) => println!("call\t{name}\t{args:?}\t{result}\t{}", self.number(next)),
            Err(_) => println!("call\t{name}\t{args:?}"),
        }
    }
}

fn explore(name: &str, start: fn() -> Box<dyn Machine>) {
    std::panic::set_hook(Box::new(|_| {}));
    println!("program\t{name}");
    let (mut explorer, mut at) = (Explorer::default(), 0);
    let Ok(first) = catch_unwind(start) else { return println!("error\tits constructor panics") };
    explorer.number(first);
    while let Some(state) = explorer.states.get(at).map(|state| state.explorer_copy()) {
        if at == MAX_STATES {
            return println!("error\tit has more than {MAX_STATES} states");
        }
        println!("state\t{state:?}");
        state.explorer_visit(&mut explorer);
        at += 1;
    }
}
