//! A FUSE file system that takes requests and never answers them. A process that touches it really
//! sits in state D and survives SIGKILL, until the machine ends.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::path::Path;

use anyhow::Result;
use rig_model::TAR_PIT;

use crate::enter::{bind, mount_new};

const LOOKUP: u32 = 1;
const INIT: u32 = 26;
const PROTOCOL: [u32; 2] = [7, 22];

pub fn open(mut device: File) -> Result<()> {
    fs::create_dir_all(TAR_PIT)?;
    let options =
        format!("fd={},rootmode=40755,user_id=0,group_id=0,allow_other", device.as_raw_fd());
    mount_new("fuse", Path::new(TAR_PIT), &options)?;
    std::thread::spawn(move || {
        let mut request = vec![0; 1 << 17];
        while device.read(&mut request).is_ok() {
            let word = |at: usize| u32::from_le_bytes(request[at..at + 4].try_into().unwrap());
            match word(4) {
                INIT => {
                    let (length, most_written) = (40, 4096);
                    let reply = [
                        length,
                        0,
                        word(8),
                        word(12),
                        PROTOCOL[0],
                        PROTOCOL[1],
                        0,
                        0,
                        0,
                        most_written,
                    ];
                    device
                        .write_all(reply.map(u32::to_le_bytes).as_flattened())
                        .expect("FUSE takes its reply");
                }
                LOOKUP => show_in_the_driver(word(32)).expect("the caller is still there"),
                _ => {}
            }
        }
    });
    Ok(())
}

/// Gives the caught thread the wchan that it would have on WSL.
fn show_in_the_driver(thread: u32) -> Result<()> {
    let status = fs::read_to_string(format!("/proc/{thread}/status"))?;
    let process =
        status.lines().find_map(|line| line.strip_prefix("Tgid:")).unwrap_or_default().trim();
    bind("/rig/wchan", format!("/proc/{process}/task/{thread}/wchan"))?;
    bind("/rig/wchan", format!("/proc/{thread}/wchan"))
}
