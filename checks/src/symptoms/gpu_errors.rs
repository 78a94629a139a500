//! Every error of HIP and of ROCm's runtime, by its name, its message or its number.

use std::sync::LazyLock;

use regex::Regex;

use super::failures::OUT_OF_MEMORY;
use super::no_gpu::{HIP_HAS_NO_GPU, INIT_FAILED};
use super::symptom::SymptomKind::GpuError;
use super::symptom::{PYTHON_RUN, Symptom};
use super::{Search, is_harmless};
use crate::text::pattern::ascii;
use crate::text::words::Words;

/// One of these is in each such line. PyTorch and llama.cpp call HIP by CUDA's name too.
pub(crate) const PHRASES: &str = "hipError|hip_error|hip error|hip fail|hip runtime error|hip call|\
    hipInit|hipGetDeviceCount|hipMalloc|ROCm error|CUDA error|cudaError|HSA_STATUS_ERROR|hsa_init|\
    hsa error|hsa status|hsa api call|hsa exception|BLAS_STATUS_|miopenStatus|HW Exception|\
    invalid device function|no kernel image|illegal memory access|unspecified launch failure";

pub(crate) static NO_KERNEL: Symptom =
    Symptom::new("message:no-kernel", GpuError, "ROCm refuses the program's code for the GPU");

pub(crate) static MEMORY_FAULT: Symptom =
    Symptom::new("message:memory-fault", GpuError, "Code on the GPU accesses the wrong memory");

pub(crate) static INVALID_VALUE: Symptom =
    Symptom::new("message:invalid-value", GpuError, "HIP refuses an argument")
        .decided_by(PYTHON_RUN)
        .vague();

pub(crate) static GPU_ERROR: Symptom =
    Symptom::new("message:gpu-error", GpuError, "ROCm reports an error").vague();

/// The errors that say more than that something failed: their names and messages without spaces,
/// HIP's numbers and the runtime's.
static FAMILIES: [(&Symptom, &str, &[u32], &[u32]); 5] = [
    (&HIP_HAS_NO_GPU, "nodevice|norocmcapable|nocudacapable|insufficientdriver", &[35, 100], &[]),
    (&OUT_OF_MEMORY, "outofmemory|memoryallocation|allocfailed", &[2], &[]),
    (
        &NO_KERNEL,
        "nobinaryforgpu|nokernelimage|invaliddevicefunction|invalidimage|imageisinvalid|\
         invalidkernelfile|invalidisa|invalidcodeobject|sharedobjectinit",
        &[98, 200, 209, 218, 303],
        &[0x100F, 0x1010],
    ),
    (&MEMORY_FAULT, "illegaladdress|illegalmemory|memoryfault|apertureviol", &[700], &[41, 43]),
    (&INVALID_VALUE, "hiperrorinvalidvalue|hiperrorinvalidargument", &[1], &[]),
];
const OUT_OF_RESOURCES: u32 = 0x1008;
const FAILURE: &str = "err|fail|exception|status|invaliddevice|nokernelimage|illegalmemory";
/// Source code, a compiler's words about it, and what HIP logs on its way to success.
const NO_FAILURE: &str = "success|no error|NotReady|hipErrorNotFound|AlreadyEnabled|continue \
    parsing|ErrorString|ErrorName|#define|identifier|warning|note: |Queue size";

pub(crate) fn symptom_of(line: &str) -> Option<&'static Symptom> {
    let (words, is_the_runtimes) = (Words::of(line), line.has("hsa"));
    let (joined, number) = (words.0.replace(' ', ""), number_in(&words));
    let is_code = line.has("= hip|= hsa_|= cuda") && line.trim_end().ends_with(';');
    let fails = joined.replace("hiperrort", "").has(FAILURE) && !is_code || number > Some(0);
    if !fails || number == Some(0) || line.has(NO_FAILURE) || is_harmless(line) {
        return None;
    }
    if joined.has("outofresources") || number == Some(OUT_OF_RESOURCES) {
        // The runtime gives this status for every failure to start, and when it really runs out.
        let is_at_work = line.has("queue|alloc(|_allocate|scratch|hipError");
        return Some(if is_at_work { &OUT_OF_MEMORY } else { &INIT_FAILED });
    }
    let is_it = |(_, names, hips, runtimes): &&(_, &str, &[u32], &[u32])| {
        let numbers = if is_the_runtimes { runtimes } else { hips };
        joined.has(names) || number.is_some_and(|code_given| numbers.contains(&code_given))
    };
    Some(match FAMILIES.iter().find(is_it) {
        Some((symptom, ..)) => symptom,
        None if line.has("hsa_init|rocminfo") => &INIT_FAILED,
        None if line.has("hipInit|hipGetDeviceCount") => &HIP_HAS_NO_GPU,
        None => &GPU_ERROR,
    })
}

fn number_in(words: &Words) -> Option<u32> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let lead = "error|err|status|code|failure|failed|returned|returns|with|error t";
        ascii(&format!(r"(?:hip|hsa|rocm|cuda)[a-z0-9 ]*?(?:{lead}) (0x[0-9a-f]+|\d+) "))
    });
    let digits = NUMBER.captures(&words.0)?.get(1)?.as_str();
    digits.strip_prefix("0x").map_or(digits.parse(), |hex| u32::from_str_radix(hex, 16)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_known_by_its_name_its_message_or_its_number() {
        for (symptom, lines) in [
            (&HIP_HAS_NO_GPU, &["HIP_ERROR_NO_DEVICE", "hip error 100", "hipInit returned 3"][..]),
            (&INIT_FAILED, &["hsa_init() returned 4104", "HSA error 0x1008", "hsa_init: error"]),
            (&OUT_OF_MEMORY, &["hipMalloc failed with 2", "HIPBLAS_STATUS_ALLOC_FAILED"]),
            (&OUT_OF_MEMORY, &["Queue 0x7f aborting: HSA_STATUS_ERROR_OUT_OF_RESOURCES"]),
            (&NO_KERNEL, &["HSA_STATUS_ERROR_INVALID_ISA", "HIP failure: 209", "hsa status 4111"]),
            (&MEMORY_FAULT, &["hiperrorillegaladdress", "ROCm error (code 700)"]),
            (&INVALID_VALUE, &["HIP error: invalid argument", "hipErrorInvalidValue"]),
            (&GPU_ERROR, &["HIP error: unspecified launch failure", "hipErrorYetToBeNamed"]),
            (&GPU_ERROR, &["HSA_STATUS_ERROR: A generic error", "hsa error 2", "HIP error 719"]),
        ] {
            for line in lines {
                assert!(line.has(PHRASES), "{line}");
                assert_eq!(
                    symptom_of(line).map(|symptom| symptom.key),
                    Some(symptom.key),
                    "{line}"
                );
            }
        }
    }

    #[test]
    fn code_and_success_are_no_error() {
        for line in [
            "hipError_t result = hipMalloc(&data, 100);",
            "hipInit: Returned hipSuccess",
            "hipGetDeviceCount ( 0x7fff0ec5b3c8 )",
            "hipEventQuery: Returned hipErrorNotReady",
            "hsa_init returned 0",
            "HIPBLAS_STATUS_SUCCESS",
        ] {
            assert!(symptom_of(line).is_none(), "{line}");
        }
    }
}
