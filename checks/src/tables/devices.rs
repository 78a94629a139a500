//! AMD GPUs by PCI device id. The id, not the product name, decides whether librocdxg takes one.

use crate::facts::{Adapter, AdapterKind, Fact, Gfx, PciId, Version};

pub struct Model {
    pub id: PciId,
    pub gfx: Gfx,
    pub apu: bool,
    /// The first standalone librocdxg whose built-in table has it.
    pub built_in_since: Option<Version>,
}

/// The line of dids.conf that makes librocdxg take a device.
pub(crate) fn dids_line(id: PciId, Gfx { major, minor, stepping }: Gfx) -> String {
    format!("{id},{major},{minor},{stepping}")
}

const CARD: bool = false;
const APU: bool = true;
const ALWAYS: Option<Version> = since([0, 0, 0]);

const fn since(release: [u32; 3]) -> Option<Version> {
    Some(Version::new(release))
}

const fn model(id: u16, gfx: Gfx, apu: bool, built_in_since: Option<Version>) -> Model {
    Model { id: PciId(id), gfx, apu, built_in_since }
}

static MODELS: &[Model] = &[
    model(0x7448, Gfx::new(11, 0, 0), CARD, ALWAYS),
    model(0x7449, Gfx::new(11, 0, 0), CARD, ALWAYS),
    model(0x744A, Gfx::new(11, 0, 0), CARD, ALWAYS),
    model(0x744B, Gfx::new(11, 0, 0), CARD, ALWAYS),
    model(0x744C, Gfx::new(11, 0, 0), CARD, ALWAYS),
    model(0x745E, Gfx::new(11, 0, 0), CARD, ALWAYS),
    model(0x7470, Gfx::new(11, 0, 1), CARD, ALWAYS),
    model(0x747E, Gfx::new(11, 0, 1), CARD, ALWAYS),
    model(0x7590, Gfx::new(12, 0, 0), CARD, ALWAYS),
    model(0x7550, Gfx::new(12, 0, 1), CARD, ALWAYS),
    model(0x7551, Gfx::new(12, 0, 1), CARD, ALWAYS),
    model(0x150E, Gfx::new(11, 5, 0), APU, ALWAYS),
    model(0x1586, Gfx::new(11, 5, 1), APU, ALWAYS),
    model(0x1900, Gfx::new(11, 0, 3), APU, since([1, 1, 2])),
    model(0x1114, Gfx::new(11, 5, 2), APU, since([1, 1, 2])),
    model(0x1902, Gfx::new(11, 5, 3), APU, since([1, 2, 1])),
    // Not built in. Listed so that a fix can name the target.
    model(0x7480, Gfx::new(11, 0, 2), CARD, None),
    model(0x7483, Gfx::new(11, 0, 2), CARD, None),
    model(0x7489, Gfx::new(11, 0, 2), CARD, None),
    model(0x7499, Gfx::new(11, 0, 2), CARD, None),
    model(0x15BF, Gfx::new(11, 0, 3), APU, None),
    model(0x15C8, Gfx::new(11, 0, 3), APU, None),
    model(0x1901, Gfx::new(11, 0, 3), APU, None),
    model(0x73A3, Gfx::new(10, 3, 0), CARD, None),
    model(0x73A5, Gfx::new(10, 3, 0), CARD, None),
    model(0x73AF, Gfx::new(10, 3, 0), CARD, None),
    model(0x73BF, Gfx::new(10, 3, 0), CARD, None),
    model(0x73DF, Gfx::new(10, 3, 1), CARD, None),
    model(0x73E3, Gfx::new(10, 3, 2), CARD, None),
    model(0x73EF, Gfx::new(10, 3, 2), CARD, None),
    model(0x73FF, Gfx::new(10, 3, 2), CARD, None),
    model(0x7422, Gfx::new(10, 3, 4), CARD, None),
    model(0x743F, Gfx::new(10, 3, 4), CARD, None),
    model(0x1681, Gfx::new(10, 3, 5), APU, None),
    model(0x13C0, Gfx::new(10, 3, 6), APU, None),
    model(0x164E, Gfx::new(10, 3, 6), APU, None),
    model(0x7312, Gfx::new(10, 1, 0), CARD, None),
    model(0x731F, Gfx::new(10, 1, 0), CARD, None),
    model(0x7340, Gfx::new(10, 1, 2), CARD, None),
    model(0x7341, Gfx::new(10, 1, 2), CARD, None),
    model(0x66AF, Gfx::new(9, 0, 6), CARD, None),
    model(0x687F, Gfx::new(9, 0, 0), CARD, None),
    model(0x15D8, Gfx::new(9, 0, 2), APU, None),
    model(0x15DD, Gfx::new(9, 0, 2), APU, None),
    model(0x67DF, Gfx::new(8, 0, 3), CARD, None),
    model(0x67EF, Gfx::new(8, 0, 3), CARD, None),
    model(0x67FF, Gfx::new(8, 0, 3), CARD, None),
    model(0x699F, Gfx::new(8, 0, 3), CARD, None),
    model(0x6FDF, Gfx::new(8, 0, 3), CARD, None),
    model(0x1636, Gfx::new(9, 0, 12), APU, None),
    model(0x1638, Gfx::new(9, 0, 12), APU, None),
    model(0x164C, Gfx::new(9, 0, 12), APU, None),
    model(0x15E7, Gfx::new(9, 0, 12), APU, None),
];

pub fn find(id: PciId) -> Option<&'static Model> {
    MODELS.iter().find(|model| model.id == id)
}

pub(crate) fn all() -> impl Iterator<Item = &'static Model> {
    MODELS.iter()
}

/// Whether `gfx` is older than everything in librocdxg's table, or a known gap in it.
pub fn is_left_out(gfx: Gfx) -> bool {
    let built_in = || MODELS.iter().filter(|model| model.built_in_since.is_some());
    built_in().all(|model| model.gfx != gfx) && built_in().any(|model| model.gfx > gfx)
}

pub fn is_apu_target(gfx: Gfx) -> bool {
    MODELS.iter().any(|model| model.gfx == gfx && model.apu)
}

impl Adapter {
    /// Our table's entry, for an AMD device that it lists.
    pub fn model(&self) -> Option<&'static Model> {
        find(self.device_id().filter(|_| self.is_amd())?)
    }

    pub fn gfx(&self) -> Option<Gfx> {
        self.model().map(|model| model.gfx)
    }

    /// An integrated GPU that no librocdxg in our table takes by itself.
    pub(crate) fn is_unlisted_apu(&self) -> bool {
        self.is_apu() && self.model().is_none_or(|model| model.built_in_since.is_none())
    }

    pub fn is_apu(&self) -> bool {
        match self.model() {
            Some(model) => model.apu,
            None => self.kind == Fact::Known(AdapterKind::Integrated),
        }
    }
}
