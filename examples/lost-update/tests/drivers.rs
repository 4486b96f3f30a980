use lost_update::Counter;

#[specula::driver]
fn two_savers(d: &mut specula::Driver) {
    let counter = d.shared(Counter::default());
    d.threads(2, || {
        counter.save();
        counter.save();
    });
}
