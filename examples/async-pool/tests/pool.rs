use async_pool::Pool;

#[test]
fn a_connection_is_lent_again() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let pool = Pool::new(1);
    for _ in 0..2 {
        assert_eq!(runtime.block_on(pool.lease()).connection().0, 0);
    }
}
