//! The names that GPUs are sold under. Their ids are from libdrm's amdgpu.ids, and those of
//! processors from the target that AMD's documentation gives each.

/// PCI ids, and the products that may have any of them. Commas separate the names.
const PRODUCTS: &[(&[u16], &str)] = &[
    (&[0x7550], "RX 9070 XT, RX 9070 GRE, RX 9070"),
    (&[0x7551], "AI PRO R9700, AI PRO R9700S, AI PRO R9600D"),
    (&[0x7590], "RX 9060 XT, RX 9060 XT LP, RX 9060, RX 9050"),
    (&[0x744C], "RX 7900 XTX, RX 7900 XT, RX 7900 GRE, RX 7900M"),
    (&[0x7448, 0x744A, 0x744B], "PRO W7900"),
    (&[0x745E, 0x7449], "PRO W7800"),
    (&[0x7470], "PRO W7700"),
    (&[0x747E], "RX 7800 XT, RX 7800M, RX 7700 XT, RX 7700"),
    (&[0x7480], "RX 7600 XT, RX 7600, RX 7650 GRE, RX 7700S, RX 7600S, RX 7600M XT, PRO W7600"),
    (&[0x7483], "RX 7600M"),
    (&[0x7489], "PRO W7500"),
    (&[0x7499], "RX 7400, PRO W7400"),
    (&[0x73A5], "RX 6950 XT"),
    (&[0x73AF, 0x73BF], "RX 6900 XT"),
    (&[0x73BF], "RX 6800 XT, RX 6800"),
    (&[0x73A3], "PRO W6800"),
    (&[0x73DF], "RX 6750 XT, RX 6700 XT, RX 6700, RX 6850M XT, RX 6800M, RX 6700M"),
    (&[0x73EF], "RX 6650 XT, RX 6650M, RX 6800S, RX 6700S"),
    (&[0x73FF], "RX 6600 XT, RX 6600, RX 6600M, RX 6600S"),
    (&[0x73E3], "PRO W6600"),
    (&[0x743F], "RX 6500 XT, RX 6550M, RX 6500M, RX 6400"),
    (&[0x7422], "PRO W6400"),
    (&[0x7312], "PRO W5700"),
    (&[0x7341], "PRO W5500"),
    (&[0x731F], "RX 5700 XT, RX 5700, RX 5700M, RX 5600 XT, RX 5600M"),
    (&[0x7340], "RX 5500 XT, RX 5500, RX 5500M, RX 5300"),
    (&[0x66AF], "VII"),
    (&[0x687F], "RX Vega 64, RX Vega 56"),
    (&[0x67DF], "RX 590, RX 580, RX 570, RX 480, RX 470"),
    (&[0x6FDF], "RX 590 GME, RX 580 2048SP"),
    (&[0x67EF, 0x67FF], "RX 560, RX 460"),
    (&[0x699F], "RX 550"),
    (&[0x1586], "8065S, 8060S, 8050S, 8040S"),
    (&[0x1586], "Ryzen AI Max+ 395, Ryzen AI Max 390, Ryzen AI Max 385, Strix Halo"),
    (&[0x1586], "Ryzen AI Max+ 392, Ryzen AI Max+ 388, Ryzen AI Max PRO 380"),
    (&[0x1586], "Ryzen AI Max+ PRO 495, Ryzen AI Max PRO 490, Ryzen AI Max PRO 485"),
    (&[0x150E], "890M, 880M, Ryzen AI 9 HX 375, Ryzen AI 9 HX 370, Ryzen AI 9 365, Strix Point"),
    (&[0x150E], "Ryzen AI 9 HX 475, Ryzen AI 9 HX 470, Ryzen AI 9 465"),
    (&[0x1114], "860M, Ryzen AI 7 450, Ryzen AI 5 PRO 440, Ryzen AI 7 350, Ryzen AI 7 345"),
    (&[0x1114], "Ryzen AI 5 340, Ryzen AI 5 330"),
    (&[0x1902], "Ryzen AI 7 445, Ryzen AI 5 435, Ryzen AI 5 430"),
    (&[0x1114, 0x1902], "840M, 820M"),
    (&[0x1900, 0x15BF], "780M, 760M"),
    (&[0x1901, 0x15C8, 0x15BF], "740M"),
    (&[0x1681], "680M, 660M"),
    (&[0x15D8, 0x15DD], "Vega 11, Vega 10, Vega 8, Vega 6, Vega 3"),
];

/// AMD's list for WSL leaves these out, though each has the id of a product that is in it.
const SUPPORTED_BY_INFERENCE: [&str; 7] =
    ["AI PRO R9600D", "RX 9060 XT LP", "RX 9050", "RX 7900M", "RX 7800M", "RX 7700 XT", "RX 7700"];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Product {
    /// Without "Radeon".
    pub name: &'static str,
    pub ids: &'static [u16],
}

impl Product {
    pub fn is_processor(self) -> bool {
        self.name.starts_with("Ryzen") || self.name.starts_with("Strix")
    }

    pub fn label(self) -> String {
        match self.is_processor() {
            true => self.name.into(),
            false => format!("Radeon {}", self.name),
        }
    }

    pub fn is_supported_by_inference(self) -> bool {
        SUPPORTED_BY_INFERENCE.contains(&self.name)
    }
}

pub(crate) fn all() -> impl Iterator<Item = Product> {
    PRODUCTS.iter().flat_map(|(ids, names)| names.split(", ").map(|name| Product { name, ids }))
}
