#[specula::driver]
fn two_clerks(d: &mut specula::Driver) {
    let till = d.shared(till::Till::new(1));
    let paid = d.ghost("paid", 0u8);
    d.threads(2, move || {
        if till.pay_out() {
            specula::yield_now();
            paid.update(|paid| *paid += 1);
            assert!(paid.get() <= 1, "one coin was paid out twice");
        }
    });
}
