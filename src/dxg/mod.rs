//! The D3DKMT thunk: direct ioctls on `/dev/dxg`. It needs neither libdxcore nor ROCm, so it still
//! answers when those are what is broken. Host calls have no timeout, so only workers use it.

mod adapter;
mod clients;
mod device;
mod layout;
mod paging;
mod request;
mod sensors;

use std::fs::{File, OpenOptions};
use std::io;

pub use adapter::Adapter;
use nix::errno::Errno;
pub use paging::{Arrival, PagingQueue};
pub use sensors::{RunningTime, Sensors};

pub const NODE: &str = "/dev/dxg";

/// Why a call gave no answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Error {
    /// The errno stands for several NTSTATUS values, so it is shown as it is.
    Refused(Errno),
    /// A negative NTSTATUS that the kernel did not translate.
    Failed(i32),
    /// The call succeeded, and filled in nothing that is plausible.
    Empty,
    /// The host made no such object, and its reply has no room for a reason.
    NotCreated(&'static str),
}

pub type Result<T> = std::result::Result<T, Error>;

impl From<Errno> for Error {
    fn from(errno: Errno) -> Self {
        Self::Refused(errno)
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Refused(errno) => write!(f, "the call was refused with {errno:?}"),
            Self::Failed(status) => write!(f, "Windows failed the call with status {status:#010X}"),
            Self::Empty => f.write_str("Windows does not report it"),
            Self::NotCreated(object) => write!(f, "Windows did not create a {object}"),
        }
    }
}

impl std::error::Error for Error {}

/// `value`, if `is_plausible`. Several calls succeed without touching their zeroed buffer.
fn plausible<T>(value: T, is_plausible: impl FnOnce(&T) -> bool) -> Result<T> {
    if is_plausible(&value) { Ok(value) } else { Err(Error::Empty) }
}

/// The thread with which a process first opened the device. The kernel knows the process by its id,
/// and a kernel that is too old to list these would ignore one in a query.
#[derive(Clone, Copy)]
pub struct Opener(u32);

impl Opener {
    pub fn thread(self) -> u32 {
        self.0
    }
}

pub struct Dxg(File);

impl Dxg {
    /// Opens read-write, as ROCr does, so that it fails when ROCr would.
    pub fn open() -> io::Result<Self> {
        OpenOptions::new().read(true).write(true).open(NODE).map(Self)
    }

    /// The adapter that Windows lists at `index`. The others are closed again.
    pub fn adapter(&self, index: usize) -> Result<Adapter<'_>> {
        self.adapters()?.into_iter().nth(index).ok_or(Error::Empty)
    }

    pub fn adapters(&self) -> Result<Vec<Adapter<'_>>> {
        // Older kernels lack the third version, which alone lists compute-only adapters.
        let listed = self.enum_adapters3().or_else(|_| self.enum_adapters2())?;
        let opened = listed.into_iter().filter(|entry| entry.handle != 0);
        Ok(opened.map(|entry| Adapter::new(self, entry)).collect())
    }
}
