//! Free video memory, computed from public queries the way librocdxg's VramAvail does it.

use crate::facts::{Adapter, Bytes, Facts, Segment};
use crate::tables::releases::BRIDGE_WITH_APU_FIX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Vram {
    pub total: Bytes,
    pub free: Bytes,
}

fn segments(adapter: &Adapter, local: bool) -> impl Iterator<Item = &Segment> {
    adapter.segments.items().iter().filter(move |segment| segment.is_local() == local)
}

/// The sizes of the segments that are VRAM: the CPU-visible one first.
pub fn local_heaps(adapter: &Adapter) -> Vec<Bytes> {
    segments(adapter, true).map(|segment| segment.limit).filter(|size| size.0 > 0).collect()
}

/// Whether Resizable BAR bears on this GPU. On an APU it does only under an early librocdxg, which
/// without it put allocations in shared memory.
pub(crate) fn depends_on_rebar(facts: &Facts, adapter: &Adapter) -> bool {
    let mut bridges = facts.targets().into_iter().filter_map(|target| target.bridge.known());
    !adapter.is_apu()
        || (!adapter.is_unlisted_apu()
            && bridges.any(|bridge| bridge.predates(BRIDGE_WITH_APU_FIX)))
}

/// The pool that ROCm may use: the card's memory, or on an APU the carve-out and shared memory.
pub fn total(adapter: &Adapter) -> Result<Bytes, String> {
    let heaps = local_heaps(adapter);
    let local =
        if heaps.is_empty() { adapter.sizes.get()?.dedicated } else { heaps.into_iter().sum() };
    let shared = if adapter.is_apu() { adapter.sizes.get()?.shared } else { Bytes(0) };
    Some(local.plus(shared))
        .filter(|total| total.0 > 0)
        .ok_or("Windows reports no memory for this GPU".into())
}

/// What is physically free across the whole adapter.
pub fn available(adapter: &Adapter) -> Result<Vram, String> {
    let total = total(adapter)?;
    let in_local = || resident(adapter, segments(adapter, true));
    let in_shared = || resident(adapter, shared_segments(adapter).into_iter());
    let used = match (adapter.local_used.known(), adapter.shared_used.known()) {
        (Some(local), _) if !adapter.is_apu() => *local,
        (None, _) if !adapter.is_apu() => in_local()?,
        (Some(local), Some(shared)) => local.plus(*shared),
        // An APU's local group may hold the shared memory too, so no segment is added to it.
        (Some(local), None) => in_local()?.plus(in_shared()?).max(*local),
        (None, Some(shared)) => in_local()?.plus(*shared),
        (None, None) => in_local()?.plus(in_shared()?),
    };
    Ok(Vram { total, free: total.minus(used) })
}

/// The segments that count system memory in use, by the best marking that the host gives. An
/// aperture maps pages that the system memory segment also counts, so the two are never added.
fn shared_segments(adapter: &Adapter) -> Vec<&Segment> {
    let markings: [fn(&Segment) -> bool; 3] =
        [Segment::is_typed_as_system_memory, |s| s.system_memory, |s| s.aperture];
    let marked = |mark: fn(&Segment) -> bool| -> Vec<_> {
        segments(adapter, false).filter(|segment| mark(segment)).collect()
    };
    markings.into_iter().map(marked).find(|found| !found.is_empty()).unwrap_or_default()
}

fn resident<'a>(
    adapter: &Adapter,
    segments: impl Iterator<Item = &'a Segment>,
) -> Result<Bytes, String> {
    adapter.segments.get()?;
    let sum = segments.map(|segment| segment.resident).reduce(Bytes::plus);
    sum.ok_or("Windows does not report how much memory is in use".into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::{Fact, HeapSizes, PciId, PciIds};

    fn segment(limit: u64, resident: u64, local: bool, typed: bool) -> Segment {
        Segment {
            limit: Bytes::mib(limit),
            resident: Bytes::mib(resident),
            aperture: !local,
            system_memory: !local && typed,
            segment_type: u8::from(typed) * if local { 1 } else { 2 },
        }
    }

    fn adapter(device: u16, segments: Vec<Segment>) -> Adapter {
        Adapter {
            ids: Fact::Known(PciIds { vendor: PciId::AMD, device: PciId(device) }),
            sizes: Fact::Known(HeapSizes { dedicated: Bytes::mib(512), shared: Bytes::mib(8000) }),
            segments: Fact::Known(segments),
            ..Adapter::default()
        }
    }

    fn in_mib(adapter: &Adapter) -> (u64, u64) {
        let vram = available(adapter).unwrap();
        (vram.free.in_mib(), vram.total.in_mib())
    }

    #[test]
    fn a_card_counts_both_local_heaps_with_or_without_types() {
        for typed in [true, false] {
            let heaps = [(256, 100, true), (15744, 900, true), (8000, 77, false)];
            let card =
                adapter(0x7590, heaps.map(|(l, r, local)| segment(l, r, local, typed)).into());
            assert_eq!(in_mib(&card), (15000, 16000));
        }
    }

    #[test]
    fn an_apu_adds_shared_memory_with_or_without_types() {
        for typed in [true, false] {
            let heaps = vec![segment(512, 12, true, typed), segment(8000, 500, false, typed)];
            assert_eq!(in_mib(&adapter(0x150e, heaps)), (8000, 8512));
        }
    }

    #[test]
    fn an_apus_shared_memory_counts_once_whichever_group_holds_it() {
        let heaps = vec![segment(512, 12, true, true), segment(8000, 6000, false, true)];
        let known = |size| Fact::Known(Bytes::mib(size));
        for (local, shared) in [(6012, 0), (12, 6000)] {
            for shared_used in [known(shared), Fact::unknown("refused")] {
                let apu = adapter(0x150e, heaps.clone());
                let apu = Adapter { local_used: known(local), shared_used, ..apu };
                assert_eq!(in_mib(&apu), (2500, 8512), "{apu:?}");
            }
        }
    }

    #[test]
    fn group_usage_outranks_residency_and_free_never_wraps() {
        let mut card = adapter(0x7590, vec![segment(16000, 1, true, true)]);
        card.local_used = Fact::Known(Bytes::mib(17000));
        assert_eq!(in_mib(&card), (0, 16000));
    }

    #[test]
    fn unknown_usage_is_not_shown_as_all_free() {
        let card = Adapter { segments: Fact::unknown("refused"), ..adapter(0x7590, vec![]) };
        assert_eq!(available(&card), Err("refused".into()));
    }
}
