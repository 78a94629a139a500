//! What it means that a thread is in a library, by the start of the file's name.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Everything passes through these, so they say nothing.
    System,
    Rocr,
    Hip,
    /// librocdxg and what is under it.
    Driver,
    /// It gives the GPU work.
    GpuMath,
    CpuMath,
    /// It compiles GPU code.
    Compiler,
    Loader,
    Other,
}

const ROLES: [(Role, &str); 8] = [
    (
        Role::System,
        "libc. libc- libm. libpthread librt. libstdc++ libgcc_s libc++ [vdso] libasan libtcmalloc \
         libjemalloc librocprofiler libroctracer",
    ),
    (Role::Rocr, "libhsa-runtime64"),
    (Role::Hip, "libamdhip64"),
    (Role::Driver, "librocdxg libdxcore libhsakmt libthunk libamdxc libdrm"),
    (
        Role::GpuMath,
        "libtorch_hip libc10_hip libggml-hip libggml-rocm librocblas libhipblas libMIOpen librccl \
         libaotriton librocfft librocsolver librocsparse libonnxruntime_providers_ libmigraphx",
    ),
    (
        Role::CpuMath,
        "libtorch_cpu libggml-cpu libonnxruntime libmkl libopenblas libscipy_openblas libblas libdnnl",
    ),
    (Role::Compiler, "libamd_comgr libhiprtc libtriton"),
    (Role::Loader, "ld-linux"),
];

/// The programs that Triton, MIOpen and PyTorch start to build GPU code.
const COMPILERS: [&str; 8] =
    ["clang", "amdclang", "hipcc", "ld.lld", "lld", "llc", "cc1", "cc1plus"];

impl Role {
    pub fn of(library: &str) -> Self {
        let has =
            |(_, starts): &(_, &str)| starts.split(' ').any(|start| library.starts_with(start));
        ROLES.into_iter().find(has).map_or(Self::Other, |(role, _)| role)
    }

    /// Whether a thread that waits for the GPU does so in here.
    pub fn is_runtime(self) -> bool {
        matches!(self, Self::Rocr | Self::Hip | Self::Driver)
    }
}

/// With any version or `++` after its name.
pub(crate) fn is_a_compiler(process: &str) -> bool {
    COMPILERS.contains(&process.trim_end_matches(|c: char| c.is_ascii_digit() || "+-".contains(c)))
        || COMPILERS.contains(&process)
}
