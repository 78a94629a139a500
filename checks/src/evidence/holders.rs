//! Who holds a GPU's memory.

use super::vram;
use crate::facts::{Adapter, Bytes, Client};

const MOST_NAMED: usize = 3;

/// What is in use, but not by this distribution's processes.
pub fn rest(gpu: &Adapter) -> Result<Bytes, String> {
    let memory = vram::available(gpu)?;
    let each = gpu.clients.get()?.iter().map(|client| held(gpu, client));
    let ours: Option<Bytes> = each.sum();
    let ours = ours.ok_or("Windows does not say how much each process holds")?;
    let rest = memory.total.minus(memory.free).0.checked_sub(ours.0);
    rest.map(Bytes).ok_or("the processes' figures add up to more than is in use".into())
}

/// An APU's pool has its shared memory in it.
fn held(gpu: &Adapter, client: &Client) -> Option<Bytes> {
    client.memory.known().map(|memory| if gpu.is_apu() { memory.total() } else { memory.vram })
}

/// Such as "train.py (pid 7, 6.0 GiB)".
pub(crate) fn label(gpu: &Adapter, client: &Client) -> String {
    let size = held(gpu, client).map_or(String::new(), |size| format!(", {size}"));
    format!("{} (pid {}{size})", client.title(), client.pid)
}

/// The largest holders, as lines of evidence.
pub(crate) fn lines(gpu: &Adapter) -> Vec<String> {
    let describe = |client: &Client| {
        let who = format!("{} (pid {})", client.title(), client.pid);
        match held(gpu, client) {
            Some(size) => format!("{who} holds {size} of the GPU's memory"),
            None => format!("{who} has the GPU open"),
        }
    };
    let clients = gpu.clients.items();
    let more = clients
        .len()
        .checked_sub(MOST_NAMED + 1)
        .map(|_| "To list the other processes, run: rocdxg-doctor gpus".into());
    // A report lists only the largest, so the rest could then hide some of Linux's.
    let rest = rest(gpu).ok().filter(|_| more.is_none());
    let rest = rest
        .map(|size| format!("Windows and other WSL distributions hold {size} of the GPU's memory"));
    clients.iter().take(MOST_NAMED).map(describe).chain(more).chain(rest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::{Fact, HeldMemory};
    use crate::testing::Machine;

    fn card_with(sizes: &[Option<u64>]) -> Adapter {
        let client = |(pid, mib): (u32, &Option<u64>)| {
            let memory =
                mib.map(|mib| HeldMemory { vram: Bytes::mib(mib), ..HeldMemory::default() });
            Client {
                pid,
                name: "python".into(),
                script: Some("train.py".into()),
                memory: memory.into(),
            }
        };
        Adapter {
            clients: Fact::Known((7..).zip(sizes).map(client).collect()),
            local_used: Fact::Known(Bytes::mib(1000)),
            ..Machine::healthy().facts.adapters()[0].clone()
        }
    }

    #[test]
    fn the_rest_is_known_only_where_every_figure_is_and_they_fit() {
        assert_eq!(rest(&card_with(&[Some(600), Some(100)])), Ok(Bytes::mib(300)));
        assert_eq!(rest(&card_with(&[])), Ok(Bytes::mib(1000)));
        assert!(rest(&card_with(&[Some(600), None])).is_err());
        assert!(rest(&card_with(&[Some(1001)])).is_err());
    }

    #[test]
    fn a_holder_of_an_unknown_size_gets_no_figure() {
        assert_eq!(
            lines(&card_with(&[Some(600), None])),
            [
                "train.py (pid 7) holds 600 MiB of the GPU's memory",
                "train.py (pid 8) has the GPU open"
            ]
        );
    }
}
