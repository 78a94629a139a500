use super::prelude::*;
use crate::advice::Action;
use crate::advice::common::restore_dxg_mode;
use crate::facts::{
    Barrier, Blocked, DeviceUse, Gap, Loosening, Obstacle, Program, SandboxSetting, Unit,
};
use crate::model::evidence::has_opened_the_gpu;
use crate::tables::sandbox::default_of;

const DEVICE: &str = "/dev/dxg";

pub static FAULT: Fault = Fault::new(
    "sandbox-hides-gpu",
    Detection::Check(CheckId::Program),
    "The GPU works, but the program's sandbox or account keeps it away",
    "On WSL, a program reaches the GPU through the device file /dev/dxg and the libraries in \
     /usr/lib/wsl/lib. A sandbox can hide those or forbid their use, and the program then reports \
     that there is no GPU. Services that were secured for native Linux often do this, with systemd \
     settings such as PrivateDevices=yes or a DeviceAllow= list that names only /dev/kfd and \
     /dev/dri. The doctor runs its tests with the same settings, and then without them, to find \
     the ones that matter. `rocdxg-doctor fix` does not loosen a sandbox by itself.",
)
.rules(&[Rule::Machine(|run| Vec::from_iter(detect(run).map(Diagnosis::always_shown)))])
.fixes(|_| vec![pass_the_device_in()]);

fn detect(run: &Run) -> Option<Diagnosis> {
    let program = run.facts.program.as_ref()?;
    if let Some(obstacle) = &program.obstacle {
        return Some(measured(run, program, obstacle));
    }
    run.facts.dxg.known().filter(|dxg| dxg.answers.open_error.is_none())?;
    let (name, needed) = (program.title(), foreseen(&program.sandbox));
    let is_missing = program.device == Fact::Known(DeviceUse::Missing);
    let unseen = Diagnosis::fail(format!("{name} cannot see the GPU's device file, {DEVICE}"))
        .because(format!("{DEVICE} works here, but the process has a /dev of its own without it"));
    match program.unit() {
        Some(unit) if is_missing && program.untested.is_empty() => {
            let summary = "Restart the service, if you have changed its settings since it started";
            let restart = Fix::new("restart-the-service", summary).run(unit.restart_command());
            let unseen = unseen.because("The service's present settings do not hide that file");
            Some(unseen.fixed_by([restart, pass_the_device_in()]))
        }
        Some(unit)
            if program.untested.contains(&Gap::Sandbox)
                && program.device != Fact::Known(DeviceUse::Open)
                && needed != Loosening::default() =>
        {
            let summary = format!("The settings of {name} do not let it open the GPU's {DEVICE}");
            let diagnosis = if is_missing { unseen } else { Diagnosis::fail(summary).inferred() };
            Some(diagnosis.because(culprits(program, &needed)).fixed_by([loosen(unit, &needed)]))
        }
        _ => is_missing.then_some(unseen),
    }
}

fn measured(run: &Run, program: &Program, Obstacle { blocked, barrier }: &Obstacle) -> Diagnosis {
    let name = program.title();
    let owner = if *barrier == Barrier::Account { "account" } else { "sandbox" };
    let (what, seen) = match blocked {
        Blocked::Device { path, error } => (
            format!("opening the GPU's device file, {path}"),
            format!(
                "A test in that {owner} could not open {path} ({error}), which opens outside it"
            ),
        ),
        Blocked::Library(file) => (
            format!("loading {}", file.file_name()),
            format!("{file} is there, but a test in that {owner} could not use it"),
        ),
        Blocked::Work(fate) => (
            "using the GPU".into(),
            format!("In that {owner}, {fate}. Outside it, the test passed"),
        ),
    };
    // What the process itself has outranks our test of the settings that it would start with.
    let has_it = match blocked {
        Blocked::Device { .. } => has_opened_the_gpu(program, run.facts),
        Blocked::Library(file) => {
            let stem = file.file_name().split(".so").next().unwrap_or_default();
            has_opened_the_gpu(program, run.facts) && program.has_loaded(stem)
        }
        Blocked::Work(_) => false,
    };
    let diagnosis = match has_it {
        true => Diagnosis::new(
            Severity::Warn,
            format!(
                "{name} has the GPU now, but at its next start its {owner} will keep it from {what}"
            ),
        )
        .inferred(),
        false => Diagnosis::fail(format!("The {owner} of {name} keeps it from {what}")),
    };
    let diagnosis = diagnosis.because(seen);
    match (barrier, blocked, program.unit()) {
        (Barrier::Settings(loosening), _, Some(unit)) => {
            let fix = Fix { tested: run.rocr_starts(), ..loosen(unit, loosening) };
            diagnosis.because(culprits(program, loosening)).fixed_by([fix])
        }
        (Barrier::Settings(loosening), ..) => {
            let summary = "Start the program outside that service, or loosen those settings";
            diagnosis
                .because(culprits(program, loosening))
                .fixed_by([Fix::new("leave-the-sandbox", summary)])
        }
        (Barrier::Account, Blocked::Device { path, .. }, _) if path.0 == DEVICE => {
            diagnosis.fixed_by([restore_dxg_mode()])
        }
        (Barrier::Account, Blocked::Device { path, .. } | Blocked::Library(path), _) => {
            let summary = "Give that account access to the file and to the directories above it. \
                           This command shows who has access now";
            let look = format!("namei -l {}", path.quoted());
            diagnosis.fixed_by([Fix::new("give-the-account-access", summary).run(look)])
        }
        (_, Blocked::Device { path, .. }, _) if path.0 == DEVICE => diagnosis,
        _ => {
            let summary = "Start the program outside its sandbox, or let that use ROCm's files";
            diagnosis.fixed_by([Fix::new("leave-the-sandbox", summary)])
        }
    }
}

/// What systemd's documentation says that `settings` lack for /dev/dxg, which is a misc device.
fn foreseen(settings: &[SandboxSetting]) -> Loosening {
    let has = |name: &str, words: &[&str]| {
        let mut named = settings.iter().filter(|setting| setting.name.starts_with(name));
        named.any(|setting| words.iter().any(|word| setting.value.contains(word)))
    };
    Loosening {
        mounts_device: has("PrivateDevices", &["yes"])
            && !has("Bind", &["/dev/dxg", "/dev:", "/dev\""]),
        allows_device: settings.iter().any(SandboxSetting::restricts_devices)
            && !has("DeviceAllow", &[DEVICE, "char-misc", "char-*", "/dev/char/"]),
        ..Loosening::default()
    }
}

fn culprits(program: &Program, loosening: &Loosening) -> String {
    let hides = |setting: &SandboxSetting| {
        let hiders = ["PrivateDevices", "TemporaryFileSystem", "RootDirectory", "RootImage"];
        loosening.mounts_device && hiders.contains(&&*setting.name)
    };
    // PrivateDevices= implies a device policy, which is then in none of the service's files.
    let is_implied =
        program.sandbox.iter().any(|setting| hides(setting) && setting.name == "PrivateDevices");
    let matters = |setting: &&SandboxSetting| {
        hides(setting)
            || loosening.allows_device && !is_implied && setting.restricts_devices()
            || loosening.gives_tmp && ["ProtectSystem", "ReadOnlyPaths"].contains(&&*setting.name)
            || loosening.dropped.contains(&setting.name)
    };
    // In systemd 249, ProtectClock= begins a list of allowed devices.
    let protects_the_clock = program.sandbox.iter().any(|setting| setting.name == "ProtectClock");
    let lines = program.sandbox.iter().filter(matters).map(|setting| match &*setting.value {
        "char-rtc r" if protects_the_clock => "ProtectClock=yes".into(),
        value => format!("{}={value}", setting.name),
    });
    format!("The service has {}", Vec::from_iter(lines).join(", "))
}

/// The names come from a report, so only those in our own table are written.
fn loosen(unit: &Unit, loosening: &Loosening) -> Fix {
    let dropped = loosening.dropped.iter().filter_map(|name| Some((name, default_of(name)?)));
    let resets = dropped.clone().map(|(name, default)| format!("{name}={default}"));
    let additions =
        loosening.additions().map(|setting| format!("{}={}", setting.name, setting.value));
    let names = Vec::from_iter(dropped.map(|(name, _)| format!("{name}="))).join(", ");
    let device = loosening.mounts_device || loosening.allows_device;
    let grants = [(device, "/dev/dxg"), (loosening.gives_tmp, "a /tmp of its own")];
    let grants =
        Vec::from_iter(grants.iter().filter(|grant| grant.0).map(|grant| grant.1)).join(" and ");
    let summary = match (grants.is_empty(), names.is_empty()) {
        (_, true) => format!("Let the service use {grants}, and keep the rest of its sandbox"),
        (true, _) => format!("Turn off {names} for the service, which then loses that protection"),
        _ => format!("Let the service use {grants}, and turn off its protection by {names}"),
    };
    Fix::new("loosen-the-sandbox", summary)
        .then(Action::WriteFile {
            path: unit.drop_in_folder.join("zz-gpu-access.conf"),
            lines: ["[Service]".into()].into_iter().chain(resets).chain(additions).collect(),
            needs_root: !unit.is_of_user,
        })
        .run(unit.restart_command())
}

fn pass_the_device_in() -> Fix {
    Fix::new(
        "pass-dxg-into-the-sandbox",
        "Pass /dev/dxg into the sandbox: with --dev-bind /dev/dxg /dev/dxg for bubblewrap, or with \
         --device /dev/dxg for Docker and Podman",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::End;
    use crate::report::Verdict;
    use crate::testing::{Machine, commands, fix_ids};

    fn confined(settings: &[(&str, &str)]) -> Machine {
        Machine::healthy().service().program(|program| {
            program.sandbox =
                settings.iter().map(|(name, value)| SandboxSetting::new(name, value)).collect()
        })
    }

    fn blocked_by(machine: Machine, barrier: Barrier) -> Machine {
        let blocked = Blocked::Device { path: DEVICE.into(), error: "no such file".into() };
        machine.program(|program| program.obstacle = Some(Obstacle { blocked, barrier }))
    }

    fn passing_the_device() -> Barrier {
        Barrier::Settings(Loosening {
            mounts_device: true,
            allows_device: true,
            ..Loosening::default()
        })
    }

    #[test]
    fn the_change_under_which_the_tests_ran_is_the_tested_fix() {
        let machine = confined(&[
            ("PrivateDevices", "yes"),
            ("DevicePolicy", "closed"),
            ("PrivateTmp", "yes"),
        ]);
        let machine = blocked_by(machine, passing_the_device());
        let finding = machine.assert_has(&FAULT);
        assert!(finding.fixes[0].tested && !finding.inferred);
        assert_eq!(finding.evidence[1], "The service has PrivateDevices=yes");
        assert!(commands(&finding)[1].contains("BindPaths=-/dev/dxg' 'DeviceAllow=/dev/dxg rw'"));
        assert!(!machine.passive().assert_has(&FAULT).fixes[0].tested);
    }

    #[test]
    fn its_drop_in_is_pasted_together_with_the_fixes_that_were_tested_on_top_of_it() {
        let machine =
            blocked_by(Machine::recorded("detection-unset").service(), passing_the_device());
        let block = machine.report().tested_fixes.unwrap().for_program.join("\n");
        assert!(block.contains("zz-gpu-access.conf") && block.contains("DXG_DETECTION=1"));
        assert_eq!(block.matches("restart").count(), 1);
    }

    #[test]
    fn without_root_it_is_inferred_from_settings_that_leave_no_way_to_the_device() {
        let unentered = |settings: &[_]| {
            confined(settings).program(|program| program.untested = vec![Gap::Sandbox])
        };
        let allowed = ("DeviceAllow", "/dev/dxg rw");
        for settings in [
            &[("PrivateDevices", "yes"), allowed][..],
            &[("DevicePolicy", "strict")],
            &[("DeviceAllow", "/dev/kfd rw"), ("DeviceAllow", "char-drm rw")],
        ] {
            assert!(unentered(settings).assert_has(&FAULT).inferred);
            confined(settings).assert_lacks(&FAULT);
        }
        for settings in [
            &[("PrivateDevices", "yes"), ("BindPaths", "/dev/dxg"), allowed][..],
            &[("DevicePolicy", "closed"), ("DeviceAllow", "char-misc rw")],
            &[("ProtectSystem", "strict")],
        ] {
            assert_eq!(unentered(settings).report().verdict, Verdict::Inconclusive);
        }
    }

    #[test]
    fn a_device_rule_that_systemd_added_is_named_by_the_setting_that_the_user_wrote() {
        let machine = confined(&[("DeviceAllow", "char-rtc r"), ("ProtectClock", "yes")]);
        let finding = blocked_by(machine, passing_the_device()).assert_has(&FAULT);
        assert_eq!(finding.evidence[1], "The service has ProtectClock=yes");
    }

    #[test]
    fn a_process_that_has_the_gpu_is_not_called_broken() {
        let holding = Machine::with_the_gpu_open;
        let machine = holding(blocked_by(confined(&[]), passing_the_device()));
        assert_eq!(machine.assert_has(&FAULT).severity, Severity::Warn);
        let machine = confined(&[("DevicePolicy", "closed")])
            .program(|program| program.untested = vec![Gap::Sandbox]);
        assert_eq!(holding(machine).report().verdict, Verdict::Ready);
    }

    #[test]
    fn an_open_device_does_not_excuse_a_library_that_the_process_never_got() {
        let blocked = Blocked::Library("/usr/lib/wsl/lib/libdxcore.so".into());
        let obstacle = Some(Obstacle { blocked, barrier: Barrier::Namespaces });
        let machine = confined(&[]).program(|program| {
            (program.device, program.obstacle) = (Fact::Known(DeviceUse::Open), obstacle)
        });
        assert_eq!(machine.assert_has(&FAULT).severity, Severity::Fail);
    }

    #[test]
    fn a_dev_without_the_device_counts_only_where_the_device_works_outside_it() {
        let unseen = |machine: Machine| {
            machine.program(|program| program.device = Fact::Known(DeviceUse::Missing))
        };
        let command = |name| unseen(Machine::recorded(name).watching(End::Exited(0), ""));
        assert_eq!(fix_ids(&command("healthy").assert_has(&FAULT)), ["pass-dxg-into-the-sandbox"]);
        command("no-dxg").assert_lacks(&FAULT);
        assert_eq!(fix_ids(&unseen(confined(&[])).assert_has(&FAULT))[0], "restart-the-service");
    }

    #[test]
    fn a_report_cannot_put_a_line_of_its_own_into_the_drop_in() {
        let dropped = vec!["ExecStartPre=/x\nA".into(), "ProtectHome".into()];
        let barrier = Barrier::Settings(Loosening { dropped, ..Loosening::default() });
        let finding = blocked_by(confined(&[]), barrier).assert_has(&FAULT);
        assert!(commands(&finding)[1].contains("'[Service]' 'ProtectHome=no' |"), "{finding:?}");
    }
}
