//! The GPUs that a text names, each with its own target.

use std::sync::LazyLock;

use regex::Regex;

use super::{ANSWER, Details, Extractor, Settled, Source, answer};
use crate::facts::{Gfx, NamedGpu, PciId};
use crate::symptoms::Search;
use crate::tables::devices::{self, Model};
use crate::tables::names::{self, Name};
use crate::text::pattern::ascii;

const MOST_GPUS: usize = 4;
/// A line with more than this lists what something supports.
const MOST_IN_A_LINE: usize = 2;

pub(super) static EXTRACTORS: &[Extractor] = &[
    ("### GPU", ANSWER, |text, details| details.gpus.add(Source::Form, answer(text))),
    ("Radeon|RX |RX4|RX5|RX6|RX7|RX9|Vega |0 XT|0XT|Strix ", 0, in_a_line),
    ("gfx1|gfx9", 0, gfx),
    ("Chip ID:", 0, |line, details| device_id(line, "(0x", details)),
    ("VEN_1002&DEV_", 0, |line, details| device_id(line, "VEN_1002&DEV_", details)),
];

#[derive(Clone)]
struct Mention {
    source: Source,
    name: String,
    /// Every model that the name may mean.
    models: Vec<&'static Model>,
}

impl Mention {
    fn gfx(&self) -> Option<Gfx> {
        Some(self.models.first()?.gfx)
            .filter(|gfx| self.models.iter().all(|model| model.gfx == *gfx))
    }

    fn is_a_card(&self) -> bool {
        self.models.iter().any(|model| !model.apu)
    }
}

#[derive(Clone, Default)]
pub(super) struct Mentions(Vec<Mention>);

impl Mentions {
    fn add(&mut self, source: Source, line: &str) -> Settled {
        let found = mentions(source, line);
        let is_a_list = found.len() > MOST_IN_A_LINE && source != Source::Form;
        for mention in found.into_iter().filter(|_| !is_a_list) {
            let of_source = || self.0.iter().filter(|mention| mention.source == source);
            let is_the_same = |other: &Mention| {
                other.name == mention.name
                    || (other.gfx().is_some() && other.gfx() == mention.gfx())
            };
            if of_source().count() < MOST_GPUS && !of_source().any(is_the_same) {
                self.0.push(mention);
            }
        }
        false
    }

    pub fn are_only_mentioned(&self) -> bool {
        self.0.iter().map(|mention| mention.source).max() == Some(Source::Prose)
    }

    /// The GPU that the text is about, the others, and its target and id. `gfx` and `id` are the
    /// first that stand in the text, which may be another GPU's, or those of an override.
    pub fn settle(
        mut self,
        gfx: Option<Gfx>,
        id: Option<PciId>,
    ) -> (Option<String>, Vec<NamedGpu>, Option<Gfx>, Option<PciId>) {
        // A card beside an APU is what people compute on, unless only a sentence names it.
        let rank = |mention: &Mention| {
            let is_known = mention.gfx().is_some();
            (
                is_known,
                mention.source > Source::Prose,
                mention.is_a_card(),
                mention.source,
                mention.source < Source::Form && mention.gfx() == gfx,
            )
        };
        let best = (0..self.0.len()).rev().max_by_key(|at| rank(&self.0[*at]));
        let Some(main) = best.map(|at| self.0.remove(at)) else {
            return (None, Vec::new(), gfx, id);
        };
        let mut others: Vec<NamedGpu> = Vec::new();
        // A sentence may be about any GPU, and a name with no model is often the main one's.
        for mention in self
            .0
            .into_iter()
            .filter(|mention| mention.source > Source::Prose && mention.gfx().is_some())
        {
            if mention.gfx() != main.gfx() && others.iter().all(|other| other.gfx != mention.gfx())
            {
                others.push(NamedGpu { gfx: mention.gfx(), name: mention.name });
            }
        }
        let is_anothers = |id: &PciId| {
            devices::find(*id).zip(main.gfx()).is_some_and(|(model, gfx)| model.gfx != gfx)
        };
        let by_name = main.models.first().filter(|_| main.models.len() == 1).map(|model| model.id);
        let (gfx, id) = (main.gfx().or(gfx), id.filter(|id| !is_anothers(id)).or(by_name));
        (Some(main.name), others, gfx, id)
    }
}

fn in_a_line(line: &str, details: &mut Details) -> Settled {
    let is_labelled =
        line.has("Name:|Device|GPU:|GPU**|GPU 0:|GPU 1:|GPU models") || line.contains("GPU |");
    details.gpus.add(if is_labelled { Source::Output } else { Source::Prose }, line)
}

fn mentions(source: Source, line: &str) -> Vec<Mention> {
    static MODEL: LazyLock<Regex> = LazyLock::new(|| {
        let suffix = r"(?:[MS]\b)?(?: ?(?:XTX|XT|GRE)\b)?";
        let cards = format!(
            r"RX ?\d{{3,4}}{suffix}|\b[5-9]\d\d0 ?(?:XTX|XT|GRE)\b|\bW[5-7]\d00\b|\bR9\d00\b|Vega (?:56|64)"
        );
        let apus = r"\b80\d\dS\b|\b[678]\d0M\b|Strix (?:Halo|Point)";
        let former =
            r"(?:(?:upgraded|switched|moved|came) from|replaced) (?:an? |my |AMD |Radeon )*";
        ascii(&format!(r"(?i)(with\s*Radeon\s*|w/\s*Radeon\s*|{former})?({cards}|{apus})"))
    });
    static UNLISTED: LazyLock<Regex> = LazyLock::new(|| {
        let word = r"RX|XTX?|GRE|PRO|Pro|AI|VII|Graphics|[A-Za-z]?\d{3,5}[A-Za-z]{0,2}";
        ascii(&format!(r"(with\s*|w/\s*)?Radeon(?:\(TM\))?((?:\s*(?:{word})\b){{0,5}})"))
    });
    // "with Radeon Graphics" is part of a CPU's name.
    let named = |pattern: &Regex| -> Vec<String> {
        let own = pattern
            .captures_iter(line)
            .filter(|found| found.get(1).is_none() && !found[2].is_empty());
        own.map(|found| found[2].split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    };
    let product = |words: String| {
        let Name::Products(products) = names::read(&words) else { return None };
        let ids = products.iter().flat_map(|product| product.ids);
        let models = ids.filter_map(|id| devices::find(PciId(*id))).collect();
        let name = if let [only] = products[..] { only.label() } else { format!("Radeon {words}") };
        (!products.is_empty()).then(|| Mention { source, name: format!("AMD {name}"), models })
    };
    let products: Vec<_> = named(&MODEL).into_iter().filter_map(product).collect();
    let unlisted =
        |words| Mention { source, name: format!("AMD Radeon {words}"), models: Vec::new() };
    if products.is_empty() {
        named(&UNLISTED).into_iter().map(unlisted).collect()
    } else {
        products
    }
}

fn gfx(line: &str, details: &mut Details) -> Settled {
    // A line with several targets lists what a library supports, not what the machine has.
    // So does a listing of kernel files, unless it complains that one is missing.
    if line.has("_gfx") && !line.has("No such file|Cannot|detected_gfx") {
        return false;
    }
    let line = line.to_ascii_lowercase().replace("detected_gfx", "");
    let is_alone =
        |gfx: &Gfx| line.matches("gfx").count() == line.matches(&gfx.to_string()).count();
    let target = Gfx::find(&line).filter(is_alone);
    details.gfx.offer(Source::Output, target)
}

fn device_id(line: &str, marker: &str, details: &mut Details) -> Settled {
    let digits = line.after(marker).and_then(|rest| rest.get(..4));
    let id = digits.and_then(|hex| u16::from_str_radix(hex, 16).ok()).map(PciId);
    details.device_id.offer(Source::Output, id)
}
