//! Reproduction written by `cargo specula check`.
//!
//! It fails while the steps below break `a_key_for_each_renter`.
//! Once that is fixed it passes, and guards against the bug coming back.

#[test]
#[rustfmt::skip]
fn a_key_for_each_renter() {
    specula::Reproduction::of(any_use_of_lockers)
        .call("rent").pick("locker", "0")
            // gives true
            // keys_out: 0 -> 1
            // renters: {} -> {0: false}
        .call("remind").pick("locker", "0")          // renters[0]: false -> true
        .call("clear_out")                           // renters: {0: true} -> {}
        .involves(&["clear_out", "remind", "rent"])
        .must_hold("a_key_for_each_renter");
}

#[rustfmt::skip]
fn any_use_of_lockers(d: &mut specula::Driver) {
    let object = d.owned(demo::Lockers::default());
    d.call("rent", move || {
        let locker = specula::pick("locker", 0..2);
        let _ = object.get().rent(locker);
    });
    d.call("remind", move || {
        let locker = specula::pick("locker", 0..2);
        let _ = object.get().remind(locker);
    });
    d.call("clear_out", move || {
        let _ = object.get().clear_out();
    });
}
