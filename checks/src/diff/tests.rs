use super::*;
use crate::facts::{BuildSource, Bytes, Fact, Package, Version};
use crate::testing::{Machine, known, stuck_process};

fn between(old: &Machine, new: &Machine) -> Diff {
    compare(&old.report(), &new.report())
}

fn names(diff: &Diff) -> Vec<&str> {
    diff.changes.iter().map(|change| &*change.name).collect()
}

/// With two changes that come early and late in the fixed order, and bear on little.
fn after_updates(machine: Machine) -> Machine {
    machine
        .gpu(|gpu| gpu.driver = Fact::Known(Version::new([32, 0, 99999, 1])))
        .platform(|platform| platform.kernel = "6.99.1-microsoft-standard-WSL2".into())
}

#[test]
fn no_machine_differs_from_itself() {
    for name in rig::Machine::names() {
        let report = Machine::recorded(&name).report();
        let diff = compare(&report, &report);
        assert!(diff.changes.is_empty() && diff.not_compared.is_empty(), "{name}: {diff:?}");
        assert!(diff.came.is_empty() && diff.went.is_empty(), "{name}");
    }
}

#[test]
fn the_culprit_comes_before_changes_that_are_usually_likelier() {
    for (old, new, culprit) in [
        ("healthy", "detection-unset", "HSA_ENABLE_DXG_DETECTION"),
        ("healthy", "gpu-hidden", "ROCR_VISIBLE_DEVICES"),
        ("healthy", "override-wrong", "HSA_OVERRIDE_GFX_VERSION"),
        ("healthy", "bridge-missing", "librocdxg"),
        ("healthy", "bridge-too-old", "Build of librocdxg"),
        ("healthy", "hws-off", "Hardware scheduling"),
        ("healthy", "rebar-off", "Resizable BAR"),
        ("torch", "torch-cpu", "torch"),
        ("torch", "torch-missing-library", "Missing libraries"),
        ("torch", "torch-no-kernels", "GPU targets of rocBLAS"),
        ("healthy", "runtime-truncated", "Damaged libraries"),
    ] {
        let diff = between(&Machine::recorded(old), &after_updates(Machine::recorded(new)));
        assert_eq!(names(&diff)[0], culprit, "{new}: {diff:#?}");
        assert!(diff.changes[0].bears_on.contains(&diff.came[0].id), "{new}");
    }
}

#[test]
fn a_companion_of_torch_is_compared_only_where_both_runs_recorded_it() {
    let with = |machine, version: &str| {
        let package = Package { name: "torchvision".into(), version: version.into() };
        Machine::recorded(machine).python_setup(|setup| setup.packages.push(package))
    };
    let (old, new) =
        (with("torch", "0.26.0"), after_updates(with("torchvision-mismatch", "0.27.0")));
    assert_eq!(names(&between(&old, &new))[0], "torchvision");
    let unrecorded = old.install(|install| known(&mut install.python).unwrap().setup = None);
    assert_eq!(names(&between(&unrecorded, &new)), ["Windows driver", "Kernel"]);
}

#[test]
fn with_no_new_finding_the_order_is_fixed() {
    let new = after_updates(Machine::healthy()).windows_build(26300).set("ROCM_PATH", "/opt/x");
    let diff = between(&Machine::healthy(), &new);
    assert_eq!(names(&diff), ["Windows driver", "ROCM_PATH", "Kernel", "Windows"]);
    assert_eq!((&diff.changes[1].old, diff.changes[1].new.as_deref()), (&None, Some("/opt/x")));
}

#[test]
fn what_varies_from_run_to_run_is_no_change() {
    let mut new = Machine::healthy()
        .gpu(|gpu| (gpu.budget, gpu.resets) = (Fact::Known(Bytes(1)), Fact::Known(3)))
        .gpu(|gpu| known(&mut gpu.segments).unwrap()[0].resident = Bytes::mib(7))
        .platform(|platform| platform.ram = platform.ram.map(|ram| ram.minus(Bytes::mib(90))))
        .devices(|device| device.free = Some(Bytes(1)))
        .process(stuck_process("python"))
        .kernel_line("misc dxg: dxgk: dxgkio_query_adapter_info: Ioctl failed: -22");
    new.facts.environment.remove("WSL_DISTRO_NAME");
    assert_eq!(between(&Machine::healthy(), &new).changes, []);
}

#[test]
fn what_one_report_does_not_know_is_named_and_is_no_change() {
    let old = Machine::healthy()
        .without_record_of("ROCM_PATH")
        .gpu(|gpu| gpu.driver = Fact::unknown("refused"))
        .windows(|windows| {
            let build = known(&mut windows.build).unwrap();
            (build.source, build.build, build.revision) = (BuildSource::Hypervisor, 22621, None);
        });
    let diff = between(&old, &Machine::healthy().set("ROCM_PATH", "/opt/x"));
    assert_eq!(diff.changes, []);
    assert_eq!(diff.not_compared, ["ROCM_PATH", "Windows driver"]);
}

#[test]
fn a_setting_a_package_and_a_library_are_each_one_change() {
    let new = Machine::recorded("torch")
        .wslconfig("wsl2.swap", "0")
        .package("amdgpu-dkms", "1:6.16")
        .bridge(|bridge| bridge.library.file = "/usr/local/lib/librocdxg.so".into());
    let diff = between(&Machine::recorded("torch").wslconfig("wsl2.swap", "8GB"), &new);
    let mut names = names(&diff);
    names.sort_unstable();
    assert_eq!(names, ["amdgpu-dkms", "librocdxg", "wsl2.swap in .wslconfig"]);
}

#[test]
fn a_gpu_that_moves_in_the_list_is_still_compared_with_itself() {
    let old = Machine::recorded("mixed-adapters");
    let new = old.clone().dxg(|dxg| {
        let adapters = known(&mut dxg.answers.adapters).unwrap();
        adapters.reverse();
        adapters.iter_mut().enumerate().for_each(|(index, gpu)| gpu.index = index);
    });
    assert_eq!(names(&between(&old, &new)), ["Order of the GPUs"]);
}

#[test]
fn a_fault_that_a_passive_run_did_not_look_for_is_not_called_cured() {
    let old = Machine::recorded("wrong-results");
    let diff = between(&old, &old.clone().passive());
    assert_eq!((diff.went[0].id, diff.went[0].checked_in_both), ("wrong-result", false));
    assert_eq!(diff.changes, []);
    assert_eq!(diff.notes, ["The runs used different options: only the new one had --passive."]);
    assert!(between(&old, &Machine::healthy()).went[0].checked_in_both);
}
