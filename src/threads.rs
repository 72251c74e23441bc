//! Doing two things at once.

/// `here` runs on this thread, so it should be the one that takes longer. A panic in either is passed on.
pub fn both<A, B: Send>(here: impl FnOnce() -> A, beside: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|threads| {
        let beside = threads.spawn(beside);
        (here(), beside.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
