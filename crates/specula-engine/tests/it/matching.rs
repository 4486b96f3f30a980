//! Traces against models. An event is written `Action args before after`, and then any further JSON keys.

use specula_engine::Model;
use specula_engine::matching::{Matcher, Reason, Remark, Validation};
use specula_trace::{Event, Origin, Trace, Value, Wire};

use crate::support::{def, try_model};

const JAR: &str = r"VARIABLES beans, owed
Init == beans = 0 /\ owed = 0
Add(count) == beans + count < 100 /\ beans' = beans + count /\ UNCHANGED owed
AddResult == beans'
Empty == beans' = 0 /\ UNCHANGED owed
Lend == beans > 0 /\ beans' = beans - 1 /\ owed' = owed + 1
Next == Empty \/ Lend \/ \E count \in 1..2 : Add(count)
half == beans \div 2
size == 100
Few == beans < 2";

fn jar() -> Model {
    try_model(JAR, "INIT Init NEXT Next INVARIANT Few", &["Add", "Empty", "Lend"]).unwrap()
}

fn event(text: &str) -> Event {
    let words: Vec<_> = text.splitn(5, ' ').collect();
    let [action, args, before, after] = words[..4] else { unreachable!() };
    let site = format!(r#"{{"action":"{action}","kind":"action","function":"f","file":"lib.rs","line":1}}"#);
    let more = words.get(4).map_or(String::new(), |more| format!(",{more}"));
    let json =
        format!(r#"{{"site":{site},"order":[0,0],"args":{args},"before":{before},"after":{after}{more}}}"#);
    Event::parse(&json.replace('\'', "\"")).unwrap()
}

fn trace(origin: Origin, events: &[&str]) -> Trace {
    let events = (0..).zip(events).map(|(tick, text)| Event { order: [tick; 2], ..event(text) }).collect();
    Trace { events, ..Trace::new("t", origin) }
}

fn validate(model: &Model, origin: Origin, events: &[&str]) -> Validation {
    Matcher::new(model, Vec::new()).unwrap().validate(&trace(origin, events))
}

#[track_caller]
fn accepted(validation: Validation) -> Vec<Remark> {
    assert!(validation.rejection.is_none() && validation.error.is_none(), "{validation:?}");
    validation.remarks
}

#[track_caller]
fn rejected(validation: Validation) -> (usize, Reason) {
    let rejection = validation.rejection.unwrap_or_else(|| panic!("accepted, with {:?}", validation.remarks));
    (rejection.event.unwrap(), rejection.reasons[0].clone())
}

const ADD_ONE: &str = "add {'count':1} {'beans':0} {'beans':1}";

#[test]
fn each_kind_of_mismatch_has_its_reason() {
    let jar = jar();
    let reason = |second| rejected(validate(&jar, Origin::Driver, &[ADD_ONE, second]));
    assert!(matches!(
        reason("add {'count':1} {} {'beans':3}"),
        (1, Reason::After { expected: Value::Int(2), .. })
    ));
    assert!(matches!(reason("add {'count':1} {'beans':0} {}"), (1, Reason::Before { .. })));
    assert!(matches!(reason("add {'count':1} {} {} 'result':1"), (1, Reason::Result { .. })));
    assert!(matches!(reason("add {'count':1} {} {} 'invariants':{'few':true}"), (1, Reason::Twin { .. })));
    assert!(matches!(reason("add {'count':3} {} {'beans':4}"), (1, Reason::NotOffered { .. })));
    assert!(matches!(reason("add {'count':99} {} {'beans':100}"), (1, Reason::Disabled { .. })));
    assert!(matches!(reason("unknown {} {} {'beans':2}"), (1, Reason::After { span: None, .. })));
}

#[test]
fn a_definition_stands_for_the_field_that_it_spells() {
    let jar = jar();
    let after = |state| validate(&jar, Origin::Test, &[&format!("add {{'count':2}} {{}} {state}")]);
    assert_eq!(accepted(after("{'half':1,'size':100,'few':7}")), []);
    assert!(
        matches!(rejected(after("{'half':2}")), (0, Reason::After { variable, span: Some(_), .. }) if variable == "half")
    );
    assert_eq!(accepted(after("{'size':5}")), [Remark::OtherConstant { name: "size".to_owned() }]);
}

#[test]
fn a_test_may_go_beyond_next_and_a_call_may_be_refused() {
    let events = ["lend {} {'beans':0} {'beans':0}", "add {'count':50} {'beans':0} {'beans':50}"];
    assert_eq!(accepted(validate(&jar(), Origin::Test, &events)), [Remark::BeyondNext { event: 1 }]);
    // With nothing recorded, nothing shows that it was refused.
    assert_eq!(rejected(validate(&jar(), Origin::Test, &["lend {} {} {}"])).0, 0);
}

#[test]
fn unmarked_code_excuses_a_changed_state_unless_the_outcome_belies_it() {
    let jar = jar();
    let second = |text| validate(&jar, Origin::Test, &[ADD_ONE, text]);
    let is_outside = |remarks: Vec<Remark>| matches!(remarks[..], [Remark::Outside { event: 1, .. }]);
    assert!(is_outside(accepted(second("add {'count':1} {'beans':7} {'beans':8}"))));
    assert!(is_outside(accepted(second("empty {} {'beans':7} {'beans':0}"))));
    assert!(is_outside(accepted(second("add {'count':1} {'beans':7} {}"))));
    assert_eq!(accepted(second(ADD_ONE)), [], "a new object at the same address");
    assert_eq!(
        accepted(second("lend {} {'beans':7,'owed':0} {'beans':6,'owed':1}")),
        [Remark::Resumed { event: 1 }]
    );

    assert!(matches!(
        rejected(second("add {'count':1} {'beans':7} {'beans':2}")),
        (1, Reason::Before { .. })
    ));
    assert_eq!(rejected(validate(&jar, Origin::Test, &["add {'count':1} {'beans':7} {'beans':1}"])).0, 0);
}

#[test]
fn objects_are_validated_apart_and_a_moved_one_goes_on() {
    let (first, other) = (format!("{ADD_ONE} 'object':0"), format!("{ADD_ONE} 'object':1"));
    let lend = |object, after| format!("lend {{}} {{'beans':1}} {{'beans':{after}}} 'object':{object}");
    let run = |events: &[&str]| validate(&jar(), Origin::Test, events);
    assert_eq!(accepted(run(&[&first, &other, &lend(0, 0), &lend(1, 0)])), []);
    assert_eq!(accepted(run(&[&first, &lend(1, 0)])), []);
    assert_eq!(rejected(run(&[&first, &lend(1, 5)])).0, 1);
    // The original is still in use, so this is a copy of unknown origin.
    assert!(matches!(
        accepted(run(&[&first, &lend(1, 0), &lend(0, 0)]))[..],
        [Remark::Outside { event: 1, .. }]
    ));
}

#[test]
fn a_step_must_show_its_own_instance() {
    let body = "VARIABLE on\nInit == on = <<FALSE, FALSE>>\nOff(self) == on[self] /\\ on' = [on EXCEPT ![self] = FALSE]\nNext == Off(1)";
    let lamps = try_model(body, "INIT Init NEXT Next", &["Off"]).unwrap();
    let off = |origin, id| {
        validate(
            &lamps,
            origin,
            &[&format!("off {{}} {{}} {{'on':{{'#partial':[[1,false]]}}}} 'instance':{id}")],
        )
    };
    assert_eq!(accepted(off(Origin::Test, 1)), []);
    assert!(matches!(rejected(off(Origin::Test, 2)), (0, Reason::Instance { .. })));
    assert_eq!(rejected(off(Origin::Driver, 2)).0, 0);
}

#[test]
fn hidden_steps_fill_the_gaps_and_an_endless_search_gives_up() {
    let jar = jar();
    let hiding = |name, events: &[&str]| {
        Matcher::new(&jar, vec![def(&jar, name)]).unwrap().validate(&trace(Origin::Driver, events))
    };
    let events = [ADD_ONE, "add {'count':2} {'beans':0} {'beans':2,'owed':1}"];
    let path: Vec<_> = hiding("Lend", &events)
        .path
        .iter()
        .filter_map(|step| Some(step.label.as_ref()?.to_string()))
        .collect();
    assert_eq!(path, ["Add(1)", "Lend", "Add(2)"]);
    assert_eq!(rejected(hiding("Empty", &events)).0, 1);

    let body = "VARIABLE x\nInit == x = 0\nTick == x' = x + 1\nNext == Tick";
    let clock = try_model(body, "INIT Init NEXT Next", &["Tick"]).unwrap();
    let never = trace(Origin::Driver, &["look {} {} {'x':-1}"]);
    let validation = Matcher::new(&clock, vec![def(&clock, "Tick")]).unwrap().validate(&never);
    assert_eq!(validation.remarks, [Remark::GaveUp { event: 0 }]);
}

const STACK: &str = r"VARIABLE items
Init == items = <<>>
Push(item) == items' = <<item>> \o items
PopResult == Head(items)
Pop == items' = Tail(items)
Next == (items # <<>> /\ Pop) \/ \E item \in 0..2 : Push(item)";

#[test]
fn an_order_in_which_the_model_fails_does_not_end_the_search() {
    let stack = try_model(STACK, "INIT Init NEXT Next", &["Push", "Pop"]).unwrap();
    let run = |pop_order| {
        let mut trace = trace(Origin::Test, &["pop {} {} {} 'result':1", "push {'item':1} {} {}"]);
        (trace.events[0].order, trace.events[1].order) = (pop_order, [1, 3]);
        accepted(Matcher::new(&stack, Vec::new()).unwrap().validate(&trace))
    };
    assert_eq!(run([0, 2]), []);
    assert!(matches!(run([0, 0])[..], [Remark::Outside { event: 0, .. }]));
}

/// A swap on a register: its interval, what it wrote and what it returned.
type Swap = ([u64; 2], u64, u64);

fn some_order_explains(swaps: &[Swap], value: u64) -> bool {
    let can_be_first =
        |&at: &usize| swaps[at].2 == value && swaps.iter().all(|other| other.0[1] > swaps[at].0[0]);
    let rest = |at: usize| [&swaps[..at], &swaps[at + 1..]].concat();
    swaps.is_empty()
        || (0..swaps.len()).filter(can_be_first).any(|at| some_order_explains(&rest(at), swaps[at].1))
}

#[test]
fn a_falsified_interval_trace_is_accepted_exactly_if_some_order_explains_it() {
    let body = "VARIABLE x\nInit == x = 0\nSwapResult == x\nSwap(new) == x' = new\nNext == \\E new \\in 0..2 : Swap(new)";
    let register = try_model(body, "INIT Init NEXT Next", &["Swap"]).unwrap();
    let mut matcher = Matcher::new(&register, Vec::new()).unwrap();
    let mut seed = 1u64;
    let mut below = |bound: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) % bound
    };
    let mut verdicts = [0; 2];
    for _ in 0..1000 {
        let (mut swaps, mut value): (Vec<Swap>, _) = (Vec::new(), 0);
        for moment in 3..10 {
            // Starts are even and ends are odd, as the recorder's are.
            let (order, new) = ([4 * moment - 2 * below(6), 4 * moment + 1 + 2 * below(6)], below(3));
            swaps.push((order, new, std::mem::replace(&mut value, new)));
        }
        swaps.sort();
        let lie = &mut swaps[below(7) as usize];
        let field = if below(2) == 0 { &mut lie.1 } else { &mut lie.2 };
        *field = (*field + 1 + below(2)) % 3;

        let of = |&(order, new, old): &Swap| Event {
            order,
            ..event(&format!("swap {{'new':{new}}} {{}} {{}} 'result':{old}"))
        };
        let trace = Trace { events: swaps.iter().map(of).collect(), ..Trace::new("t", Origin::Test) };
        let is_accepted = matcher.validate(&trace).rejection.is_none();
        assert_eq!(is_accepted, some_order_explains(&swaps, 0), "{swaps:?}");
        verdicts[usize::from(is_accepted)] += 1;
    }
    assert!(verdicts.iter().all(|count| *count > 50), "{verdicts:?}");
}
