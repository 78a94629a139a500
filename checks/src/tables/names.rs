//! Reading a GPU's name as people type it.

use crate::facts::{Gfx, PciId};
use crate::tables::products::{self, Product};

/// Words that tell no two GPUs apart: brands, and the makers of boards.
const FILLER: &str = "amd radeon tm r rx pro ai graphics series gpu oc dual slot asrock asus \
                      gigabyte msi powercolor sapphire xfx";
/// What shows a name to be a Radeon's, and not a processor's or another maker's.
const RADEON: [&str; 4] = ["radeon", "rx", "xt", "gre"];
const NVIDIA: &str = "nvidia geforce rtx gtx quadro tesla titan";
const INTEL: &str = "intel arc iris uhd";
/// The families from before the RX 400 series.
const ANCIENT: &str = "hd r5 r7 r9 fury firepro";

#[derive(Debug)]
pub(crate) enum Name {
    Id(PciId),
    Target(Gfx),
    /// Every product that fits it, of which there may be none.
    Products(Vec<Product>),
    /// An AMD GPU that is too old to be in the tables.
    Ancient,
    OfAnother(Vendor),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Vendor {
    Nvidia,
    Intel,
}

pub(crate) fn read(text: &str) -> Name {
    let text = text.trim().to_lowercase();
    let hex = text.strip_prefix("0x").or(text.strip_prefix("1002:"));
    if let Some(id) = hex.and_then(|hex| u16::from_str_radix(hex, 16).ok()) {
        return Name::Id(PciId(id));
    }
    if let Some(gfx) = Gfx::find(&text).filter(|gfx| gfx.to_string() == text) {
        return Name::Target(gfx);
    }
    let typed = words(&text);
    let has = |list: &str| list.split(' ').any(|word| typed.iter().any(|given| given == word));
    match () {
        () if has(NVIDIA) => Name::OfAnother(Vendor::Nvidia),
        () if has(INTEL) => Name::OfAnother(Vendor::Intel),
        // People also write R7 for Ryzen 7, whose numbers are longer.
        () if has(ANCIENT)
            && (has("hd firepro") || numbers(&text).all(|number| number.len() < 4)) =>
        {
            Name::Ancient
        }
        () if RADEON.iter().any(|mark| text.contains(mark)) && !has("ryzen max hx") => {
            Name::Products(fitting_radeons(typed))
        }
        () => Name::Products(fitting(&typed, products::all())),
    }
}

/// A shop's name has words of the board's own, as in "Nitro+" and "MERC 310". One or two letters
/// may mean another chip, so they stay.
fn fitting_radeons(mut typed: Vec<String>) -> Vec<Product> {
    let radeons = || products::all().filter(|product| !product.is_processor());
    let known: Vec<_> = radeons().flat_map(|product| words(product.name)).collect();
    let is_model = |word: &String| word.len() > 2 && word.contains(|c: char| c.is_ascii_digit());
    if typed.iter().any(|word| is_model(word) && known.contains(word)) {
        typed.retain(|word| word.len() < 3 || known.contains(word));
    }
    fitting(&typed, radeons())
}

/// The products that have every word. "RX 9070" is that card alone, and not also the 9070 XT.
fn fitting(typed: &[String], all: impl Iterator<Item = Product>) -> Vec<Product> {
    if typed.iter().all(|word| word.len() < 3) {
        return Vec::new();
    }
    let has_all = |product: &Product| typed.iter().all(|word| words(product.name).contains(word));
    let (whole, partial): (Vec<_>, Vec<_>) =
        all.filter(has_all).partition(|product| words(product.name).len() == typed.len());
    if whole.is_empty() { partial } else { whole }
}

/// The products with a number that is also in `text`.
pub(crate) fn similar(text: &str) -> Vec<Product> {
    let is_typed = |number: &str| number.len() > 2 && numbers(text).any(|given| given == number);
    products::all().filter(|product| numbers(product.name).any(is_typed)).collect()
}

fn numbers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_digit())
}

/// "RX9070XT 16GB" is 9070 and xt. One letter stays with its number, as in W7900.
fn words(text: &str) -> Vec<String> {
    let text = text.to_lowercase();
    // A processor's name goes on to name its GPU.
    let text = [" w/", " with "]
        .iter()
        .fold(&*text, |text, mark| text.split_once(mark).map_or(text, |(processor, _)| processor));
    let mut words: Vec<String> = Vec::new();
    for piece in text.split(|c: char| !c.is_alphanumeric()) {
        let mut word = String::new();
        for c in piece.chars() {
            let after_digit = word.ends_with(|last: char| last.is_ascii_digit());
            if after_digit != c.is_ascii_digit() && (after_digit || word.len() > 1) {
                words.push(std::mem::take(&mut word));
            }
            word.push(c);
        }
        words.push(word);
    }
    words.retain(|word| !word.is_empty());
    let is_memory = |pair: &[String]| pair[0].len() < 3 && ["g", "gb"].contains(&&*pair[1]);
    if let Some(at) = words.windows(2).position(is_memory) {
        words.drain(at..at + 2);
    }
    words.retain(|word| !FILLER.split(' ').any(|filler| filler == word));
    words
}
