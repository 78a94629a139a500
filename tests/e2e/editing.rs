//! What `fix` does to a launcher's own lines: it edits less, and what it leaves still runs.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use crate::repairs::with_undo;
use crate::restarting::JOB;
use crate::support::*;

const NAME: &str = "ROCR_VISIBLE_DEVICES";

/// In the files, @ stands for the variable's name.
fn machine(files: &[(&str, &str)], changes: &str) -> Rig {
    let file =
        |(name, text): &(&str, &str)| format!("files.'~/{name}' = {:?}\n", text.replace('@', NAME));
    let files = String::from_iter([("job.py", JOB), ("result", "")].iter().chain(files).map(file));
    Rig::like("healthy", &format!("{files}{changes}"))
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_line_that_is_not_safe_to_edit_is_named_and_nothing_is_changed() {
    let python = "import os\nos.environ['@'] = '1'\nprint(os.environ['@'])\nimport job";
    for (command, script, place) in [
        ("python3", python, "line 2 of /home/marlo/start"),
        ("bash", "set -u\nexport @=1\necho ${@%%,*}\npython3 job.py", "Also change line 3 of"),
        (
            "bash",
            "LIST=(\n  @=1\n)\nenv \"${LIST[*]}\" python3 job.py",
            "line 2 of /home/marlo/start",
        ),
        (
            "bash",
            "export @=1\npython3 job.py\n./post.sh",
            "Also change line 2 of /home/marlo/post.sh",
        ),
        (
            &format!("env {NAME}=1 python3"),
            "import os, sys\nos.environ['@'] = str(len(sys.argv))\nimport job",
            "line 2 of /home/marlo/start",
        ),
        (&format!("env {NAME}=1 bash"), "python3 job.py --gpu $@", "Also change line 1 of"),
    ] {
        let script_line = format!("fix --yes -- {command} start; tree | diff /rig/share/before -");
        let ran = with_undo(
            &machine(&[("start", script), ("post.sh", "#!/bin/sh -u\n: $@")], ""),
            &script_line,
        );
        assert!(ran.stdout.ends_with("status 1\n"), "{}", ran.stdout);
        assert_has(ran.prose(), place);
        assert!(!ran.prose().contains("nothing to"), "{}", ran.stdout);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn only_the_line_that_is_the_source_changes() {
    for (script, output) in [
        ("export @=1\ncat <<E\nexport @=1\nE\npython3 job.py", "export @=1\n"),
        ("@=1 printenv @\n@=1 python3 job.py", "1\n"),
        ("export OUT=/data \\\n  @=1\npython3 job.py; printenv OUT", "/data\n"),
        ("set -e; export $(cat .env | xargs)\npython3 job.py; printenv A", "1\n"),
        ("declare -x @=1\npython3 job.py", ""),
        ("export HSA_ENABLE_DXG_DETECTION=1\r\npython3 job.py", ""),
        ("set -a; . ./.env\npython3 job.py; grep -v '^#' .env", "A=1\n"),
    ] {
        let rig = machine(&[("start", script), (".env", "A=1\n@=1\n")], "");
        let ran =
            with_undo(&rig, "fix --yes -- bash start; : > /rig/share/runs; shortcut bash start");
        let expected = format!("status 0\n{}", output.replace('@', NAME));
        assert!(ran.stdout.ends_with(&expected), "{}", ran.stdout);
        assert_eq!(rig.read("runs"), "0 gpu\n", "{}", ran.stdout);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_launcher_that_sets_the_shells_own_wrong_value_again_by_any_means_is_cured() {
    for line in [
        "GPU=1; export @=$GPU",
        "export $(grep -v '^#' .env | xargs)",
        "for file in ./.env; do set -a; . $file; done",
        "eval export @=1",
    ] {
        let script = format!("{line}\nif true; then\n  python3 job.py\nfi");
        let rig = machine(&[("start", &script), (".env", "@=1\n")], &format!("env.{NAME} = '1'"));
        let ran = with_undo(
            &rig,
            "fix --yes -- bash start; : > /rig/share/runs; bash start; shortcut bash start",
        );
        assert_eq!(rig.read("runs"), "0 gpu\n0 gpu\n", "{line}: {}", ran.stdout);
    }
}

/// Lines that mention the variable, and must go on doing what they do.
const BYSTANDERS: [&str; 9] = [
    "# export @=1",
    "cat >> log <<E\nexport @=1\nE",
    "echo '\n@=1\n' >> log",
    "@=1 printenv @ >> log",
    "if false; then\n  export @=1\nfi",
    "case x in y) export @=3 ;; esac",
    "f() {\n  unset OTHER\n}",
    "set -u",
    "echo caf\u{e9} \\\n  @=1 >> log",
];
/// Ways in which the job comes by the faulty value. With the first, it is the shell's.
const SOURCES: [&str; 9] = [
    "python3 job.py",
    "export @=1\npython3 job.py",
    "if true; then\n\texport @=\"1\" # why\nfi\npython3 job.py",
    "@=1 python3 job.py",
    "A=1 \\\n  @=1 \\\n  python3 job.py",
    "export A=1 @=1\nexec python3 job.py",
    ". ./shared.sh\npython3 job.py",
    "export @=${@:-1}\npython3 job.py",
    "true && export @=1; python3 job.py",
];
const STARTUP_LINES: [&str; 6] = [
    "export HSA_ENABLE_DXG_DETECTION=1",
    "if true; then\n  export MINE=1\nfi",
    "# is @ needed?",
    "export HIP_LAUNCH_BLOCKING=0",
    "alias l='ls \\\n  -l'",
    "case $- in *i*) ;; *) return ;; esac",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 20, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(23), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    #[ignore = "needs the rig: run tests/run"]
    fn any_launcher_still_parses_another_program_is_untouched_and_undo_is_exact(
        shell in select(&["bash", "sh", "zsh"][..]),
        bystanders in subsequence(&BYSTANDERS[..], 0..4).prop_shuffle(),
        source in select(&SOURCES[..]),
        startup in subsequence(&STARTUP_LINES[..], 0..5).prop_shuffle(),
        end in select(&["", "\n", " \\\n"][..]),
        is_inherited in any::<bool>(),
    ) {
        let start = format!("#!/usr/bin/env {shell}\n{}\n{source}{end}", bystanders.join("\n"));
        let bashrc = format!(": \n{}{end}", startup.join("\n"));
        let other = "#!/bin/sh\n. ./shared.sh\nenv | grep -v '^_=' | sort";
        let files = [("start", &*start), ("other", other), ("shared.sh", "export @=1\n"), (".bashrc", &bashrc), (".profile", ". ~/.bashrc"), ("log", "")];
        let inherited = if is_inherited || source == SOURCES[0] { format!("env.{NAME} = '1'") } else { String::new() };
        let rig = machine(&files, &format!("env.SHELL = '/bin/bash'\n{inherited}"));
        let ran = with_undo(&rig, &format!(
            "others() {{ ./other; login ./other; shortcut bash -ic ./other 2> /dev/null; }}
             start() {{ : > log; : > /rig/share/runs; \"$@\" ./start > /dev/null; cat log; : > log; }}
             others > /tmp/others; start > /tmp/log; cp start /tmp/start
             fix --yes -- ./start > /rig/share/said
             {shell} -n start; others | diff /tmp/others -; start shortcut | diff /tmp/log -
             cp /rig/share/runs /rig/share/shortcut; start > /dev/null; cmp -s start /tmp/start && echo untouched
             rocdxg-doctor fix --undo -- ./start > /dev/null; cmp start /tmp/start
             cp .bashrc /tmp/bashrc; HIP_VISIBLE_DEVICES=1 fix --yes > /dev/null; bash -n .bashrc
             cmp -n $(wc -c < /tmp/bashrc) .bashrc /tmp/bashrc"
        ));
        let said = rig.read("said");
        let is_cured = said.ends_with("status 0\n");
        prop_assert_eq!(&ran.stdout, if is_cured { "" } else { "untouched\n" }, "{}\n{}", start, said);
        prop_assert_eq!(rig.read("runs") == "0 gpu\n" && rig.read("shortcut") == "0 gpu\n", is_cured, "{}\n{}", start, said);
        // Only two lines that give the same value, or a program on the same line, may stop it.
        let is_hard = source == SOURCES[8] || bystanders.contains(&BYSTANDERS[4]);
        prop_assert!(is_cured || is_hard, "{}\n{}", start, said);
    }
}
