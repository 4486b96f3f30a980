use std::sync::Arc;
use std::time::Duration;

#[test]
fn impatient_callers() {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        for _ in 0..10_000 {
            let pool = Arc::new(crate::Pool::new(1));
            let callers = [(); 3]
                .map(|()| pool.clone())
                .map(|pool| tokio::spawn(async move { drop(pool.lease().await) }));
            callers[0].abort();
            for caller in callers {
                _ = tokio::time::timeout(Duration::from_secs(2), caller)
                    .await
                    .expect("every_caller_is_served");
            }
        }
    });
}
