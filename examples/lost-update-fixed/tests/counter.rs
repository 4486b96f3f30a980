use lost_update_fixed::Counter;

#[test]
fn each_save_adds_one() {
    let counter = Counter::default();
    counter.save();
    counter.save();
    assert_eq!(counter.stored(), 2);
}
