#[test]
fn a_late_renter_is_cleared_out() {
    let mut lockers = crate::Lockers::default();
    assert_eq!([0, 1, 1].map(|locker| lockers.rent(locker)), [true, true, false]);
    lockers.remind(0);
    lockers.clear_out();
    assert_eq!(usize::from(lockers.keys_out), lockers.renters.len(), "a_key_for_each_renter");
}
