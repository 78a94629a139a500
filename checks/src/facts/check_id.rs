use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Depth;

macro_rules! check_ids {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
        )]
        pub enum CheckId {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl CheckId {
            /// In the order in which they are judged and shown.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

check_ids! {
    Platform = "platform",
    WindowsBuild = "windows-build",
    WslConfig = "wsl-config",
    DxgDevice = "dxg-device",
    Adapters = "adapters",
    WddmVersion = "wddm-version",
    Hws = "hws",
    Rebar = "rebar",
    Segments = "segments",
    VramAvail = "vram-avail",
    Containers = "containers",
    Runtime = "runtime",
    Bridge = "bridge",
    HsaAgents = "hsa-agents",
    MatmulLadder = "matmul-ladder",
    VramTest = "vram-test",
    Bandwidth = "bandwidth",
    DxgMemory = "dxg-memory",
    D3d12 = "d3d12",
    RocprofilerAgents = "rocprofiler-agents",
    Torch = "torch",
    Frameworks = "frameworks",
    GpuProcesses = "gpu-processes",
    Kernel = "kernel",
    Smi = "smi",
    Program = "program",
}

/// What a program needs in order to work, each resting on those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Platform,
    Driver,
    Runtime,
    Bridge,
    Agents,
    Compute,
    Framework,
    Program,
}

impl CheckId {
    pub fn layer(self) -> Layer {
        use CheckId::*;
        match self {
            Platform | WindowsBuild | WslConfig => Layer::Platform,
            DxgDevice | Adapters | WddmVersion | Hws | Rebar | Segments | VramAvail => {
                Layer::Driver
            }
            Containers | Runtime => Layer::Runtime,
            Bridge => Layer::Bridge,
            HsaAgents => Layer::Agents,
            MatmulLadder | VramTest | Bandwidth | DxgMemory | D3d12 => Layer::Compute,
            RocprofilerAgents | Torch | Frameworks => Layer::Framework,
            GpuProcesses | Kernel | Smi | Program => Layer::Program,
        }
    }

    pub fn find(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|check| check.name() == name)
    }

    /// The least depth at which it runs without being named.
    pub fn depth(self) -> Depth {
        match self {
            Self::VramTest | Self::Bandwidth => Depth::Deep,
            Self::DxgMemory | Self::D3d12 => Depth::Usual,
            _ => Depth::Matmul,
        }
    }
}

impl fmt::Display for CheckId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
