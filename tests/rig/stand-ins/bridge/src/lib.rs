//! librocdxg and the GPU under it, for real ROCr and HIP to run on.
//!
//! It shares no definition with the doctor. Offsets are those of hsakmttypes.h in ROCm 7.2.
#![allow(unsafe_code, non_snake_case, clippy::missing_safety_doc)]

mod accounts;
mod engine;
mod memory;
mod queue;
mod stubs;
mod topology;

use std::ffi::{CStr, c_void};
use std::fs::OpenOptions;
use std::sync::Once;

use rig_model::{EVENTS, MODEL, Mishap, record};

type Status = u32;
const SUCCESS: Status = 0;
const ERROR: Status = 1;
const INVALID_PARAMETER: Status = 3;
const NO_MEMORY: Status = 6;
const NOT_SUPPORTED: Status = 11;

/// The launcher writes the machine's version into each copy of this library.
#[unsafe(no_mangle)]
pub static rocdxgbuildid: [u8; 23] = *b"ROCDXG BUILD ID: 0.0.0\0";

/// # Safety
/// `base + offset` must be writable for a `T`.
unsafe fn put<T>(base: *mut u8, offset: usize, value: T) {
    // SAFETY: the caller answers for the address.
    unsafe { base.add(offset).cast::<T>().write_unaligned(value) }
}

fn complain(function: &str, message: &str) {
    eprintln!("pid:{} tid:0x7f0000000000 [{function}] {message}", std::process::id());
}

fn global_symbol(name: &CStr) -> *mut c_void {
    // SAFETY: it only looks a name up.
    unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }
}

fn suffer(mishap: Mishap) -> Status {
    match mishap {
        Mishap::Nothing => SUCCESS,
        Mishap::Fails => ERROR,
        Mishap::Segfaults => {
            // SAFETY: none; crashing is the point.
            unsafe { std::ptr::without_provenance_mut::<u64>(8).write_volatile(0) };
            ERROR
        }
        Mishap::Aborts => {
            complain("hsaKmtOpenKFD", "\x1b[31mgiving up\x1b]0;title\x07 on purpose");
            std::process::abort()
        }
        Mishap::Floods => loop {
            print!("{}", "retrying the submission\n".repeat(1000));
        },
        Mishap::Stalls => rig_model::stall(),
        Mishap::Wedges => rig_model::wedge(),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn hsaKmtOpenKFD() -> Status {
    extern "C" fn at_exit() {
        suffer(MODEL.bridge.on_exit);
    }
    static HANDLER: Once = Once::new();
    record(EVENTS, "open");
    if !MODEL.is_native {
        let Ok(device) = OpenOptions::new().read(true).write(true).open("/dev/dxg") else {
            return ERROR;
        };
        std::mem::forget(device);
        // SAFETY: the rig's libdxcore.so has no constructor of note.
        if unsafe { libc::dlopen(c"libdxcore.so".as_ptr(), libc::RTLD_LAZY) }.is_null() {
            complain("hsaKmtOpenKFD", "Failed to load libdxcore.so");
            return ERROR;
        }
        // Only some releases need that, so it is asked of the doctor, and not of real programs.
        let is_the_doctor =
            std::fs::read("/proc/self/comm").is_ok_and(|comm| comm.starts_with(b"rocdxg"));
        if is_the_doctor && global_symbol(c"hsa_signal_store_screlease").is_null() {
            rig_model::violation("ROCr's symbols are not global, so librocdxg cannot call back");
        }
    }
    // Anything that the host leaves unanswered, librocdxg needs too, the optional queries aside.
    if ["query", "create-device"].map(Some).contains(&MODEL.dxg.never_answers.as_deref()) {
        rig_model::stall();
    }
    // SAFETY: this library is linked so that it is never unloaded.
    HANDLER.call_once(|| assert_eq!(unsafe { libc::atexit(at_exit) }, 0));
    suffer(MODEL.bridge.on_open)
}

#[unsafe(no_mangle)]
pub extern "C" fn hsaKmtCloseKFD() -> Status {
    memory::report_leaks();
    record(EVENTS, "close");
    SUCCESS
}

// On the native machine, ROCr loads this as its DTIF emulator in place of /dev/kfd.

#[unsafe(no_mangle)]
pub extern "C" fn DtifCreate(_: *const c_void) -> usize {
    1
}

#[unsafe(no_mangle)]
pub extern "C" fn DtifDestroy() {}
