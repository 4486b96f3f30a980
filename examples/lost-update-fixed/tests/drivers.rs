use lost_update_fixed::Counter;

#[specula::driver]
fn two_savers(d: &mut specula::Driver) {
    let counter = d.shared(Counter::default());
    d.threads(2, || {
        counter.save();
        counter.save();
    });
}
