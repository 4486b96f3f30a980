use std::sync::Arc;

#[test]
fn two_savers() {
    loom::model(|| {
        let counter = Arc::new(crate::Counter::default());
        let savers = [counter.clone(), counter.clone()]
            .map(|counter| loom::thread::spawn(move || (0..2).for_each(|_| counter.save())));
        savers.into_iter().for_each(|saver| saver.join().unwrap());
        assert_eq!(counter.stored(), 4, "no_save_is_lost");
    });
}
