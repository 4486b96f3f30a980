use std::sync::Arc;

#[test]
fn impatient_callers() {
    shuttle::check_random(
        || {
            let pool = Arc::new(crate::Pool::new(1));
            let callers = [(); 3]
                .map(|()| pool.clone())
                .map(|pool| shuttle::future::spawn(async move { drop(pool.lease().await) }));
            callers[0].abort();
            callers.into_iter().for_each(|caller| _ = shuttle::future::block_on(caller));
        },
        10_000,
    );
}
