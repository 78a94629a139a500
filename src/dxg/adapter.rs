//! An open adapter, and its queries.

use rocdxg_doctor_checks::facts::{
    AdapterKind, Bytes, HeapSizes, Hws, PciId, PciIds, Segment, Version, Wddm,
};
use zerocopy::{FromBytes, FromZeros, IntoBytes};

use super::device::{Device, Owned};
use super::layout::{self, AdapterInfo, AdapterStatistics, Luid, MemoryUsage, Query, SegmentGroup};
use super::request::Object;
use super::{Dxg, Opener, Result, plausible};

/// More segments or engines than any adapter has: the answer is garbage.
const IMPLAUSIBLE_COUNT: u32 = 256;

pub struct Adapter<'a> {
    own: Owned<'a>,
    luid: Luid,
}

impl<'a> Adapter<'a> {
    pub(super) fn new(dxg: &'a Dxg, entry: AdapterInfo) -> Self {
        Self { own: Owned::new(dxg, Object::Adapter, entry.handle), luid: entry.luid }
    }

    pub(super) fn query_with<T: FromBytes + IntoBytes>(
        &self,
        query: Query<T>,
        input: T,
    ) -> Result<T> {
        self.own.dxg.query(self.own.handle, query, input)
    }

    pub(super) fn query<T: FromBytes + IntoBytes>(&self, query: Query<T>) -> Result<T> {
        self.query_with(query, FromZeros::new_zeroed())
    }

    pub(super) fn statistics<T: FromBytes>(&self, query: Query<T>, selector: u32) -> Result<T> {
        self.own.dxg.statistics(self.luid, query, selector, None)
    }

    pub(super) fn statistics_of<T: FromBytes>(
        &self,
        process: Opener,
        query: Query<T>,
        selector: u32,
    ) -> Result<T> {
        self.own.dxg.statistics(self.luid, query, selector, Some(process))
    }

    pub(super) fn overview(&self) -> Result<AdapterStatistics> {
        plausible(self.statistics(layout::ADAPTER_STATISTICS, 0)?, |overview| {
            (1..IMPLAUSIBLE_COUNT).contains(&overview.segments)
                && overview.nodes < IMPLAUSIBLE_COUNT
        })
    }

    /// What names it to DXCore: the low half, then the high.
    pub fn luid(&self) -> Luid {
        self.luid
    }

    pub fn ids(&self) -> Result<PciIds> {
        let ids = plausible(self.query(layout::DEVICE_IDS)?, |ids| ids.vendor != 0)?;
        Ok(PciIds { vendor: PciId(ids.vendor as u16), device: PciId(ids.device as u16) })
    }

    pub fn name(&self) -> Result<String> {
        let text = |units: &[u16]| {
            let end = units.iter().position(|unit| *unit == 0).unwrap_or(units.len()).min(128);
            plausible(String::from_utf16_lossy(&units[..end]).trim().to_owned(), |name| {
                !name.is_empty()
            })
        };
        let registered = self.query(layout::REGISTRY_INFO).and_then(|info| text(&info.name));
        registered.or_else(|_| text(&self.query(layout::DESCRIPTION)?.text))
    }

    pub fn kind(&self) -> Result<AdapterKind> {
        // The guest's kernel sets these two, whether or not Windows answered.
        let from_the_guest = layout::PARAVIRTUALIZED.mask() | layout::COMPUTE_ONLY.mask();
        let flags = u64::from(self.query(layout::ADAPTER_TYPE)?);
        let flags = plausible(flags & !from_the_guest, |flags| *flags != 0)?;
        let kinds = [
            (layout::SOFTWARE_DEVICE, AdapterKind::Software),
            (layout::HYBRID_INTEGRATED, AdapterKind::Integrated),
            (layout::HYBRID_DISCRETE, AdapterKind::Discrete),
        ];
        Ok(kinds
            .into_iter()
            .find(|(bit, _)| bit.is_set(flags))
            .map_or(AdapterKind::Unmarked, |(_, kind)| kind))
    }

    pub fn bus(&self) -> Result<u32> {
        plausible(self.query(layout::ADDRESS)?.bus, |bus| (1..=0xff).contains(bus))
    }

    pub fn driver(&self) -> Result<Version> {
        let packed =
            plausible(self.query(layout::UMD_VERSION)?, |packed| ![0, u64::MAX].contains(packed))?;
        Ok(Version::new([48, 32, 16, 0].map(|shift| u32::from((packed >> shift) as u16))))
    }

    pub fn wddm(&self) -> Result<Wddm> {
        plausible(self.query(layout::WDDM_VERSION)?, |number| (1000..20000).contains(number))
            .map(Wddm)
    }

    pub fn hws(&self) -> Result<Hws> {
        // Zero is an answer here, but only from a host that really writes it over the buffer.
        let writes_zero = || self.query_with(layout::WDDM_2_7_CAPS, layout::UNUSED_CAP) == Ok(0);
        let caps = self.query(layout::WDDM_2_7_CAPS)?;
        let caps = plausible(caps, |caps| *caps != 0 || writes_zero())?;
        Ok(match (layout::HWS_SUPPORTED.is_set(caps), layout::HWS_ENABLED.is_set(caps)) {
            (_, true) => Hws::On,
            (true, false) => Hws::Off,
            (false, false) => Hws::Unsupported,
        })
    }

    pub fn heap_sizes(&self) -> Result<HeapSizes> {
        let sizes = self.query(layout::SEGMENT_SIZES)?;
        let dedicated = Bytes(sizes.dedicated_video).plus(Bytes(sizes.dedicated_system));
        plausible(HeapSizes { dedicated, shared: Bytes(sizes.shared_system) }, |s| {
            s.dedicated.plus(s.shared).0 > 0
        })
    }

    pub fn resets(&self) -> Result<u32> {
        Ok(self.overview()?.resets)
    }

    pub fn segments(&self) -> Result<Vec<Segment>> {
        let segment = |id| {
            let raw = self.statistics(layout::SEGMENT_STATISTICS, id)?;
            Ok(Segment {
                limit: Bytes(raw.limit),
                resident: Bytes(raw.resident),
                aperture: raw.aperture != 0,
                system_memory: layout::SYSTEM_MEMORY.is_set(raw.properties),
                segment_type: layout::SEGMENT_TYPE.of(raw.properties) as u8,
            })
        };
        let segments: Vec<_> =
            (0..self.overview()?.segments).map(segment).collect::<Result<_>>()?;
        plausible(segments, |segments| segments.iter().any(|segment| segment.limit.0 > 0))
    }

    /// Adapter-wide use of the local and the non-local segment group. Needs WDDM 3.1.
    pub fn group_usage(&self) -> [Result<Bytes>; 2] {
        // The selector is two halves: the physical adapter, then the group.
        let [local, shared] = [SegmentGroup::Local, SegmentGroup::NonLocal]
            .map(|group| self.statistics(layout::GROUP_USAGE, (group as u32) << 16));
        let is_filled_in = |usage: &MemoryUsage| usage.allocated > 0 || usage.unallocated != [0; 4];
        let local = local.and_then(|usage| plausible(usage, is_filled_in));
        // With unified memory the local group holds it all, and the other is rightly empty.
        let shared =
            shared.and_then(|usage| plausible(usage, |usage| local.is_ok() || is_filled_in(usage)));
        [local, shared].map(|usage| Ok(Bytes(usage?.allocated)))
    }

    /// What this process could still take. An APU's pool spans both segment groups.
    pub fn budget(&self, with_shared: bool) -> Result<Bytes> {
        let ask = |group| self.own.dxg.video_memory(self.own.handle, group);
        // The reply has no status, so only the local group's budget shows that it is an answer.
        let local = plausible(ask(SegmentGroup::Local)?, |local| local.budget != 0)?;
        let shared = with_shared.then(|| ask(SegmentGroup::NonLocal)).transpose()?;
        Ok([local].into_iter().chain(shared).map(|m| Bytes(m.budget).minus(Bytes(m.usage))).sum())
    }

    /// How much Windows has moved out of the card's memory since it started.
    pub fn evicted(&self) -> Result<Bytes> {
        let of_segment = |id| {
            let raw = self.statistics(layout::SEGMENT_STATISTICS, id)?;
            Ok(Bytes(if raw.aperture == 0 { raw.evicted } else { 0 }))
        };
        (0..self.overview()?.segments).map(of_segment).sum()
    }

    /// The processes in our pid namespace that have the adapter open.
    pub fn openers(&self) -> Result<Vec<Opener>> {
        self.own.dxg.processes(self.luid)
    }

    pub fn device(&self) -> Result<Device<'_>> {
        let Owned { dxg, handle, .. } = self.own;
        Ok(Device {
            own: Owned::new(dxg, Object::Device, dxg.create_device(handle)?),
            adapter: handle,
        })
    }
}
