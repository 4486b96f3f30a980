#[test]
fn two_savers() {
    let counter = crate::Counter::default();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| (0..100_000).for_each(|_| counter.save()));
        }
    });
    assert_eq!(counter.stored(), 200_000, "no_save_is_lost");
}
