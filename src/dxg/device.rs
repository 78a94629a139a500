//! Devices, paging queues and fences, which close their handles when dropped.

use std::os::fd::AsFd;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::eventfd::{EfdFlags, EventFd};

use super::layout::Handle;
use super::request::{FencePage, Object};
use super::{Dxg, Result};

/// A handle that is closed with its owner. The lifetime keeps its parent object open.
pub struct Owned<'a> {
    pub(super) dxg: &'a Dxg,
    pub(super) handle: Handle,
    object: Object,
}

impl<'a> Owned<'a> {
    pub(super) fn new(dxg: &'a Dxg, object: Object, handle: Handle) -> Self {
        Self { dxg, handle, object }
    }
}

impl Drop for Owned<'_> {
    fn drop(&mut self) {
        self.dxg.close(self.object, self.handle);
    }
}

pub struct Device<'a>(pub(super) Owned<'a>);

impl Device<'_> {
    pub fn paging_queue(&self) -> Result<Owned<'_>> {
        let Owned { dxg, handle, .. } = self.0;
        Ok(Owned::new(dxg, Object::PagingQueue, dxg.create_paging_queue(handle)?))
    }

    pub fn fence(&self) -> Result<Fence<'_>> {
        let Owned { dxg, handle: device, .. } = self.0;
        let (handle, page) = dxg.create_fence(device)?;
        Ok(Fence { own: Owned::new(dxg, Object::Fence, handle), device, page })
    }
}

pub struct Fence<'a> {
    own: Owned<'a>,
    device: Handle,
    page: Option<FencePage>,
}

impl Fence<'_> {
    /// Signals the fence through the host, and says whether it arrived within `patience`.
    pub fn round_trip(&self, patience: Duration) -> Result<bool> {
        let Owned { dxg, handle, .. } = self.own;
        let event = EventFd::from_flags(EfdFlags::EFD_CLOEXEC)?;
        dxg.signal(self.device, handle, 1)?;
        dxg.notify_at(self.device, handle, 1, event.as_fd())?;
        let timeout = PollTimeout::try_from(patience).unwrap_or(PollTimeout::MAX);
        let woken = poll(&mut [PollFd::new(event.as_fd(), PollFlags::POLLIN)], timeout)? > 0;
        Ok(woken || self.page.as_ref().is_some_and(|page| page.value() >= 1))
    }
}
