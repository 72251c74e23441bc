//! Sends a prepared reply and ends the process if the hook overruns its deadline or crashes.
//!
//! Several harnesses run the tool when a hook hangs or dies, so the hook must answer even then.

use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::time::Duration;

use tempa::harness::Reply;

/// Null, or a leaked reply. Whoever swaps it out may answer; nobody else does.
static FALLBACK: AtomicPtr<Reply> = AtomicPtr::new(ptr::null_mut());

/// Calling it again replaces the deadline and the reply.
pub fn arm(deadline: Duration, reply: Reply) {
    let reply = Box::leak(Box::new(reply));
    FALLBACK.store(reply, Ordering::SeqCst);
    platform::start(deadline, reply);
}

/// After this the caller alone answers.
pub fn disarm() {
    if FALLBACK.swap(ptr::null_mut(), Ordering::SeqCst).is_null() {
        // The watchdog's thread is answering, and is about to end the process.
        std::thread::sleep(Duration::from_secs(1));
    }
}

/// Signals cost a tenth of what a thread does, and also catch a stack overflow or a failed allocation.
#[cfg(unix)]
#[expect(unsafe_code, reason = "signal handlers have no safe interface")]
mod platform {
    use std::sync::Once;

    use super::{Duration, FALLBACK, Ordering, Reply, ptr};

    /// The handler runs here, since after an overflow the ordinary stack is full.
    static mut SPARE_STACK: [u8; 1 << 17] = [0; _];
    static HANDLERS: Once = Once::new();

    pub fn start(deadline: Duration, _: &'static Reply) {
        HANDLERS.call_once(install_handlers);
        // SAFETY: it takes a plain number.
        unsafe { libc::alarm(deadline.as_secs() as libc::c_uint) };
    }

    fn install_handlers() {
        // SAFETY: only the kernel uses the spare stack, a zeroed `sigaction` is valid, and the
        // handler makes only async-signal-safe calls.
        unsafe {
            let spare = &raw mut SPARE_STACK;
            let stack =
                libc::stack_t { ss_sp: spare.cast(), ss_flags: 0, ss_size: size_of_val(&*spare) };
            libc::sigaltstack(&raw const stack, ptr::null_mut());
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = answer as *const () as usize;
            action.sa_flags = libc::SA_ONSTACK;
            for signal in [libc::SIGALRM, libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT] {
                libc::sigaction(signal, &raw const action, ptr::null_mut());
            }
            // A closed pipe, or a log over the file size limit, must fail a write and not kill.
            libc::signal(libc::SIGPIPE, libc::SIG_IGN);
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        }
    }

    extern "C" fn answer(signal: libc::c_int) {
        // SAFETY: the pointer is null or a leaked reply, and `write` and `_exit` are async-signal-safe.
        unsafe {
            match FALLBACK.swap(ptr::null_mut(), Ordering::SeqCst).as_ref() {
                Some(reply) => {
                    libc::write(
                        libc::STDOUT_FILENO,
                        reply.stdout.as_ptr().cast(),
                        reply.stdout.len(),
                    );
                    libc::write(
                        libc::STDERR_FILENO,
                        reply.stderr.as_ptr().cast(),
                        reply.stderr.len(),
                    );
                    libc::_exit(reply.exit_code.into());
                }
                // The real answer is on its way out.
                None if signal == libc::SIGALRM => {}
                None => libc::_exit(2),
            }
        }
    }
}

#[cfg(not(unix))]
mod platform {
    use super::{Duration, FALLBACK, Ordering, Reply, ptr};

    pub fn start(deadline: Duration, reply: &'static Reply) {
        std::thread::spawn(move || {
            std::thread::sleep(deadline);
            if FALLBACK
                .compare_exchange(
                    ptr::from_ref(reply).cast_mut(),
                    ptr::null_mut(),
                    Ordering::SeqCst,
                    Ordering::SeqCst,
                )
                .is_ok()
            {
                crate::hook::send(reply);
                std::process::exit(reply.exit_code.into());
            }
        });
    }
}
