//! The PyTorch script's operations, on real torch with the CPU in place of a GPU.

use serde_json::{Value, json};

use crate::support::*;

const ALL: [&str; 8] = [
    "float16_product",
    "bfloat16_product",
    "convolution",
    "attention",
    "normalization",
    "backward",
    "outer_product",
    "torchvision",
];

/// What the script last publishes when torch's `function` has `fault`. `edit` is for sed.
fn observed(function: &str, fault: &str, edit: &str) -> Value {
    observed_in(&ALL, function, fault, edit)
}

fn observed_in(operations: &[&str], function: &str, fault: &str, edit: &str) -> Value {
    let rig = Rig::new("torch-cpu");
    for file in [
        "src/worker/torch_trial.py",
        "src/worker/torch_operations.py",
        "tests/fixtures/apps/pretend_gpu.py",
    ] {
        std::fs::copy(checkout().join(file), rig.shared(file.rsplit('/').next().unwrap())).unwrap();
    }
    let task = json!({"device": 0, "workload": {"kind": "operations", "operations": operations}});
    let ran = rig.sh(&format!(
        "cd /rig/share; /rig/real-torch/bin/python -B pretend_gpu.py {function} \"{fault}\" \
         torch_trial.py name '{task}' \"$(sed '{edit}' torch_operations.py)\" null 0> events; grep result events | tail -n 1"
    ));
    ran.json()["result"].clone()
}

fn results(seen: &Value) -> Vec<&Value> {
    items(seen, "operations").iter().map(|run| &run["result"]).collect()
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn rounding_stays_under_a_tenth_of_each_tolerance() {
    let passes = |divisor: u32| {
        let seen =
            observed("none", "none", &format!(r"s|TOLERANCES\[operation.dtype\]|& / {divisor}|"));
        results(&seen).iter().filter(|result| **result == "passed").count()
    };
    // The second shows that the narrow types really are in use.
    assert_eq!([passes(10), passes(1000)], [7, 0]);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_fault_is_found_in_the_operation_that_has_it() {
    for (function, fault, position, key, count) in [
        ("linear", "nudge", 0, "wrong_elements", 1),
        ("conv2d", "inf", 2, "infinities", 1),
        ("scaled_dot_product_attention", "nan", 3, "nans", 1),
        ("group_norm", "shift", 4, "nans", 0),
        ("grad", "nudge", 5, "wrong_elements", 1),
        ("bmm", "nudge", 6, "wrong_elements", 1),
    ] {
        let seen = observed(function, fault, "");
        let results = results(&seen);
        assert_eq!(
            (results.len(), &results[position]["wrong"][key]),
            (position + 1, &json!(count)),
            "{seen}"
        );
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn only_an_error_that_is_the_gpus_fault_ends_the_trial() {
    let seen = observed("conv2d", "raise miopenStatusUnknownError", "");
    assert_eq!((results(&seen).len(), &seen["refusal"]["stage"]["step"]), (2, &json!("operate")));
    for (error, result) in
        [("conv not implemented for 'Half'", "not_offered"), ("HIP out of memory", "untested")]
    {
        let seen = observed("conv2d", &format!("raise {error}"), "");
        assert_has(&results(&seen)[2][result], error);
        assert_eq!((results(&seen).len(), &seen["finished"]), (ALL.len(), &json!(true)));
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_torch_that_lacks_the_operations_is_ready_and_says_what_was_left_out() {
    let ran = Rig::new("torch").sh(&format!(
        "echo 'del randn' >> \"$(echo ~/venv/lib/*/site-packages/torch)/__init__.py\"; rocdxg-doctor run --json {QUICK}"
    ));
    assert_eq!(outline(&ran.json()), "ready:");
    assert_has(&ran.json()["notes"], "Not all of PyTorch's model operations were tested");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_missing_compiler_fails_only_a_run_that_denies_it_or_a_program_that_needs_it() {
    let rig = Rig::new("torch-no-compiler");
    let denied = "--deny triton-toolchain-missing,torch-operation-failed";
    let ran = rig.sh(&format!("rocdxg-doctor run --json {QUICK} {denied}"));
    assert_eq!((ran.status, &*outline(&ran.json())), (1, "broken: fail:triton-toolchain-missing*"));
    assert_eq!(outline(&triage(&ran.stdout)), outline(&ran.json()));

    let program = |rows| {
        let work = format!(
            "import torch; torch.cuda.is_available(); \
             torch.bmm(*(torch.randn(s).to('cuda') for s in [(1, 4, {rows}), (1, {rows}, 4)]))"
        );
        let options = format!("--output /rig/share/report.json {QUICK}");
        rig.sh(&format!("rocdxg-doctor run {options} -- ~/venv/bin/python -c \"{work}\""));
        outline(&serde_json::from_str(&rig.read("report.json")).unwrap())
    };
    assert_eq!(program(1), "broken: fail:triton-toolchain-missing*");
    assert_eq!(program(2), "degraded: warn:triton-toolchain-missing*");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_cc_that_names_no_program_is_found() {
    let report = Rig::like("torch-triton", "env.CC = 'gcc-9'").report("");
    assert_eq!(outline(&report), "degraded: warn:triton-toolchain-missing*");
    assert_eq!(report["tested_fixes"]["commands"], json!(["unset CC"]));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_3d_convolution_is_verified_and_timed_on_real_torch() {
    let run = |fault| {
        let function = if fault == "none" { fault } else { "conv3d" };
        let tenth = r"s|TOLERANCES\[operation.dtype\]|& / 10|";
        observed_in(&["video_convolution"], function, fault, tenth)["operations"][0].clone()
    };
    let healthy = run("none");
    assert_eq!(healthy["result"], "passed");
    for time in ["first_micros", "later_micros", "without_miopen_micros"] {
        assert!(healthy["timing"][time].as_u64() > Some(0), "{healthy}");
    }
    assert_eq!(run("nan")["result"]["wrong"]["nans"], 1);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_3d_convolution_that_is_slow_gets_its_cure_within_the_deadline() {
    let taking = |seconds, options| {
        let fault = format!(
            "[[torch.faults]]\nfunction = 'conv3d'\nseconds = {seconds}\n\
             unless = {{ MIOPEN_FIND_MODE = '2' }}"
        );
        let command = format!("rocdxg-doctor run --json {QUICK} --deep --only torch {options}");
        Rig::like("torch", &fault).sh(&command).json()
    };
    let healthy = taking("0.0", "");
    assert_eq!(outline(&healthy), "ready:");
    assert_has(entry(&healthy, "checks", "torch"), "3D convolution (MIOpen): took ");

    let every_time = taking("4.0", "");
    assert_eq!(outline(&every_time), "degraded: warn:torch-operation-slow");
    assert_eq!(every_time["findings"][0]["fixes"][0]["id"], "avoid-miopen");

    let minutes = taking("600.0", "");
    assert_eq!(outline(&minutes), "degraded: warn:torch-operation-slow*");
    assert_eq!(minutes["tested_fixes"]["commands"], json!(["export MIOPEN_FIND_MODE=2"]));

    let cut_short = taking("600.0", "--deadline 25");
    assert_eq!(outline(&cut_short), "ready:");
    assert_has(&cut_short["notes"], "Not all of PyTorch's model operations were tested");
}
