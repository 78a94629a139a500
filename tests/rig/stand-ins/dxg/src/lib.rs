//! dxgkrnl and the Windows host behind it, preloaded into every process of the rig.
//!
//! It shares no definition with the doctor: requests and offsets are written out as plain numbers.
#![allow(unsafe_code, clippy::missing_safety_doc)]

mod fence;
mod host;
mod kernel;
mod openers;
mod paging;

use std::ffi::{CStr, c_char, c_int, c_ulong};

use rig_model::{MODEL, Node, OPENINGS};

/// Memory of the calling program, as the kernel would reach it.
#[derive(Clone, Copy)]
struct Memory {
    address: u64,
    size: usize,
}

impl Memory {
    fn bytes<'a>(self) -> &'a mut [u8] {
        // SAFETY: the program passed this address and size. If it lied, it crashes, as a test should.
        unsafe { std::slice::from_raw_parts_mut(self.address as *mut u8, self.size) }
    }

    fn part(self, offset: usize, size: usize) -> Self {
        Self { address: self.bytes()[offset..offset + size].as_ptr() as u64, size }
    }

    fn get(self, offset: usize, size: usize) -> u64 {
        self.part(offset, size)
            .bytes()
            .iter()
            .rev()
            .fold(0, |value, byte| value << 8 | u64::from(*byte))
    }

    fn put(self, offset: usize, size: usize, value: impl Into<u64>) {
        self.part(offset, size).bytes().copy_from_slice(&value.into().to_le_bytes()[..size]);
    }

    /// The `size` bytes that the pointer at `offset` leads to.
    fn follow(self, offset: usize, size: usize) -> Self {
        Self { address: self.get(offset, 8), size }
    }
}

fn fail(errno: c_int) -> c_int {
    // SAFETY: this thread's errno is always there to write.
    unsafe { *libc::__errno_location() = errno };
    -1
}

fn hang_if_unanswered(call: &str) {
    if MODEL.dxg.never_answers.as_deref() == Some(call) {
        rig_model::stall();
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ioctl(fd: c_int, request: c_ulong, argument: u64) -> c_int {
    let is_dxg = || {
        std::fs::read_link(format!("/proc/self/fd/{fd}"))
            .is_ok_and(|path| path.as_os_str() == "/dev/dxg")
    };
    if (request >> 8) & 0xff != 0x47 || !is_dxg() {
        // SAFETY: this is the caller's own call, passed on unchanged.
        return unsafe { libc::syscall(libc::SYS_ioctl, fd, request, argument) } as c_int;
    }
    let size = (request >> 16) as usize & 0x3fff;
    kernel::call(request as u32, Memory { address: argument, size }).unwrap_or_else(fail)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    // SAFETY: the caller passes a C string.
    if !path.is_null() && unsafe { CStr::from_ptr(path) } == c"/dev/dxg" {
        hang_if_unanswered("open");
        if MODEL.dxg.lock_is_held {
            rig_model::wedge();
        }
        if MODEL.dxg.node == Node::NoGpu {
            return fail(libc::EBADF);
        }
        // SAFETY: it takes nothing, and cannot fail.
        let thread = unsafe { libc::gettid() };
        rig_model::record(OPENINGS, &format!("{} {thread}", std::process::id()));
    }
    // SAFETY: this is the caller's own call, passed on unchanged.
    unsafe { libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path, flags, mode) as c_int }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn open64(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    // SAFETY: the two calls are the same on x86-64.
    unsafe { open(path, flags, mode) }
}
