//! Which GPU the answer is about.

use serde::Serialize;

use crate::facts::{Adapter, Facts, Gfx, GpuChoice, PciId, Version};
use crate::tables::devices::{self, Model};
use crate::tables::names::{self, Name, Vendor};
use crate::tables::products::Product;
use crate::tables::support::{self, Support};
use crate::tables::{AS_OF, drivers};

const MOST_LISTED: usize = 6;
const INTEL: PciId = PciId(0x8086);

#[derive(Clone, Debug, Serialize)]
pub struct Card {
    pub name: String,
    pub gfx: Option<Gfx>,
    /// The ids that it may have. A name can stand for several.
    pub device_ids: Vec<PciId>,
    pub integrated: bool,
    pub support: Support,
    /// Whether it may be a product that AMD's list lacks, with the id of one that is in it.
    pub inferred: bool,
    /// Its index in `gpus`, if this machine has it.
    pub adapter: Option<usize>,
    /// The release of its Windows driver, if the tables know that.
    pub adrenalin: Option<Version>,
}

pub(crate) enum Choice {
    Amd(Card),
    /// Its name and its maker.
    Other(String, Vendor),
    NoneInSight,
}

impl Card {
    fn new(name: String, models: &[&Model]) -> Self {
        let gfx = models.first().map(|model| model.gfx);
        Self {
            name,
            gfx,
            device_ids: models.iter().map(|model| model.id).collect(),
            integrated: models.iter().any(|model| model.apu),
            support: Support::of(gfx),
            inferred: false,
            adapter: None,
            adrenalin: None,
        }
    }

    fn of_id(name: String, id: PciId) -> Self {
        Self { device_ids: vec![id], ..Self::new(name, devices::find(id).as_slice()) }
    }

    pub(crate) fn of_adapter(gpu: &Adapter) -> Self {
        let mut card = Self::new(gpu.label(), gpu.model().as_slice());
        match names::read(&card.name) {
            Name::Products(products) => {
                card.inferred = are_inferred(&products);
                // A product may have more ids than the tables do.
                if let (None, Ok(named)) = (card.gfx, of_products(&products)) {
                    (card.gfx, card.support) = (named.gfx, named.support);
                }
            }
            Name::Ancient if card.gfx.is_none() => card.support = Support::NoKnownPath,
            _ => {}
        }
        card.being(gpu)
    }

    fn being(self, gpu: &Adapter) -> Self {
        Self {
            device_ids: Vec::from_iter(gpu.device_id()),
            integrated: self.integrated || gpu.is_apu(),
            adapter: Some(gpu.index),
            adrenalin: gpu.driver.known().copied().and_then(drivers::adrenalin),
            ..self
        }
    }

    /// The target to ask AMD's packages for, if they are known to have it.
    pub(crate) fn known_target(&self) -> Option<Gfx> {
        self.gfx.filter(|_| self.support != Support::Unknown)
    }

    /// The lines that the standalone librocdxg needs in dids.conf to take it.
    pub(crate) fn dids_lines(&self) -> Vec<String> {
        let is_built_in =
            |id| devices::find(id).is_some_and(|model| model.built_in_since.is_some());
        let ids = self.device_ids.iter().filter(|id| !is_built_in(**id));
        ids.filter_map(|id| Some(devices::dids_line(*id, self.gfx?))).collect()
    }
}

/// The GPU that `typed` names, or else this machine's best. The error says what is wrong with it.
pub(crate) fn choose(facts: &Facts, typed: Option<&str>) -> Result<Choice, String> {
    let Some(typed) = typed.map(str::trim) else {
        let best = support::best(facts.gpus());
        let choice = best.into_iter().chain(facts.adapters()).find_map(of_adapter);
        return Ok(choice.unwrap_or(Choice::NoneInSight));
    };
    let choice = GpuChoice(typed.into());
    let here: Vec<_> = facts.adapters().iter().filter(|adapter| choice.names(adapter)).collect();
    let card = match names::read(typed) {
        Name::OfAnother(vendor) => return Ok(Choice::Other(typed.into(), vendor)),
        Name::Ancient => Card { support: Support::NoKnownPath, ..Card::new(typed.into(), &[]) },
        Name::Id(id) => match here.first().copied().and_then(of_adapter) {
            Some(choice) => return Ok(choice),
            None => Card::of_id(format!("AMD GPU {id}"), id),
        },
        Name::Target(gfx) => {
            let models: Vec<_> = devices::all().filter(|model| model.gfx == gfx).collect();
            let card = Card::new(format!("AMD {gfx}"), &models);
            Card { gfx: Some(gfx), support: Support::of(Some(gfx)), ..card }
        }
        Name::Products(products) => match (of_products(&products), &here[..]) {
            (Ok(card), _) => card,
            // An index, or part of a name, as `run --gpu` takes.
            (Err(unclear), [gpu]) => return of_adapter(gpu).ok_or_else(|| unclear.explain(typed)),
            (Err(unclear), _) => return Err(unclear.explain(typed)),
        },
    };
    let is_it = |gpu: &&Adapter| gpu.device_id().is_some_and(|id| card.device_ids.contains(&id));
    Ok(Choice::Amd(match facts.gpus().find(is_it) {
        Some(gpu) => card.being(gpu),
        None => card,
    }))
}

fn of_adapter(gpu: &Adapter) -> Option<Choice> {
    match gpu.vendor()? {
        _ if gpu.is_amd() => Some(Choice::Amd(Card::of_adapter(gpu))),
        PciId::NVIDIA => Some(Choice::Other(gpu.label(), Vendor::Nvidia)),
        INTEL => Some(Choice::Other(gpu.label(), Vendor::Intel)),
        _ => None,
    }
}

/// Why a name does not say which chip is meant.
enum Unclear {
    Unknown,
    SeveralProducts(Vec<Product>),
    SeveralChips(Vec<&'static Model>),
}

/// Several products will do where they have one chip, since the answer is then the same.
fn of_products(products: &[Product]) -> Result<Card, Unclear> {
    let is_used = |model: &&Model| products.iter().any(|product| product.ids.contains(&model.id.0));
    let models: Vec<_> = devices::all().filter(is_used).collect();
    match products {
        [] => Err(Unclear::Unknown),
        _ if models.iter().all(|model| model.gfx == models[0].gfx) => {
            Ok(Card { inferred: are_inferred(products), ..Card::new(listed(products), &models) })
        }
        [_] => Err(Unclear::SeveralChips(models)),
        _ => Err(Unclear::SeveralProducts(products.into())),
    }
}

fn are_inferred(products: &[Product]) -> bool {
    products.iter().any(|product| product.is_supported_by_inference())
}

fn listed(products: &[Product]) -> String {
    let mut names: Vec<_> =
        products.iter().take(MOST_LISTED).map(|product| product.label()).collect();
    names.extend((products.len() > MOST_LISTED).then(|| "another".into()));
    match &names[..] {
        [most @ .., last] if !most.is_empty() => format!("{} or {last}", most.join(", ")),
        _ => names.concat(),
    }
}

impl Unclear {
    fn explain(self, typed: &str) -> String {
        match self {
            Self::SeveralProducts(products) => {
                format!("--gpu '{typed}' could be the {}. Name one of them", listed(&products))
            }
            Self::SeveralChips(models) => {
                let targets: Vec<_> = models.iter().map(|model| model.gfx.to_string()).collect();
                format!(
                    "--gpu '{typed}' is sold with different chips, {}. Name one of those, or leave \
                     out --gpu on the machine that has it",
                    targets.join(" and ")
                )
            }
            Self::Unknown => {
                let hint = match listed(&names::similar(typed)) {
                    similar if similar.is_empty() => similar,
                    similar => format!(" Did you mean the {similar}?"),
                };
                format!(
                    "--gpu '{typed}' is not in the doctor's list of GPUs, which dates from \
                     {AS_OF}.{hint} For a processor, name its GPU (780M). A newer GPU may well \
                     work: give its gfx target (gfx1201) or its device id (0x7550), or leave out \
                     --gpu on the machine that has it"
                )
            }
        }
    }
}
