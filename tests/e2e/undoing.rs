//! `fix` when it is killed, runs out of space, or meets another `fix`.

use crate::support::*;

/// A launcher to edit and a variable to add. `whole` fails if a file is neither old nor new.
fn machine(changes: &str) -> (Rig, String) {
    let rig = Rig::like(
        "detection-unset",
        &format!(
            r##"{changes}
                files."~/.profile" = "# mine"
                files."~/start" = "#!/bin/sh\nexport ROCR_VISIBLE_DEVICES=1\nrocminfo > /dev/null""##
        ),
    );
    let prelude = r#"
        tree() { find ~ -type f -exec cksum {} + -o -print | grep -v '/\.*local' | sort; }
        fix=(rocdxg-doctor fix --yes --sizes 64 --everywhere -- ./start)
        undo=(rocdxg-doctor fix --undo)
        whole() { ! tree | grep -v 'rocdxg-doctor-new$' | grep -vxFf /tmp/old -f /tmp/new; }
        tree > /tmp/old; "${fix[@]}" > /dev/null || echo "fix failed"
        tree > /tmp/new; cp -a ~ /tmp/fixed; "${undo[@]}" > /dev/null"#;
    (rig, prelude.into())
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn whichever_step_is_killed_or_fails_no_file_is_half_written_and_undo_restores_all() {
    let (rig, prelude) = machine("");
    let ran = rig.sh(&format!(
        r#"{prelude}
           # Runs a command with a fault at each of its calls of one kind in turn.
           each() {{
               for ((n = 1; ; n++)); do
                   $1
                   strace -o /tmp/trace -e trace=$2 -e inject=$2:$3:when=$n "${{@:4}}" &> /dev/null
                   whole || echo "half written at $2 $n"
                   "${{undo[@]}}" > /tmp/said || cat /tmp/said
                   tree | diff /tmp/old - || echo "not restored after $2 $n"
                   find ~ -name '.*local*'
                   grep -q 'INJECTED\|killed by' /tmp/trace || break
               done 2> /dev/null
               echo $((n - 1)) >> /rig/share/steps
           }}
           as_fixed() {{ cp -a /tmp/fixed/. ~; }}
           each true fsync signal=KILL "${{fix[@]}}"
           each true rename signal=KILL "${{fix[@]}}"
           each true rename error=ENOSPC "${{fix[@]}}"
           for call in fsync rename unlink unlinkat; do each as_fixed $call signal=KILL "${{undo[@]}}"; done"#
    ));
    assert_eq!(ran.stdout, "", "{}", ran.stderr);
    let steps = Vec::from_iter(rig.read("steps").lines().map(|step| step.parse::<u32>().unwrap()));
    assert!(steps.len() == 7 && steps.iter().all(|count| *count >= 3), "{steps:?}");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn on_a_disk_that_fills_up_a_fix_is_whole_or_not_made_and_undo_needs_no_space() {
    let (rig, prelude) = machine("starts_as_root = true");
    let ran = rig.sh(&format!(
        r#"cp -a ~ /tmp/home; mount -t tmpfs -o size=256k small ~; cp -a /tmp/home/. ~; cd ~
           {prelude}
           fill() {{ cat /dev/zero > ~/.local-filler 2> /dev/null; }}
           for pages in $(seq 0 20); do
               fill; truncate -s -$((pages * 4))K ~/.local-filler
               "${{fix[@]}}" &> /tmp/said && break
               tr '\n' ' ' < /tmp/said | grep -q 'no space left' || cat /tmp/said
               tree | diff /tmp/old -
           done
           tree | diff /tmp/new -; [ $pages -ge 3 ] || echo "it needed only $pages pages"
           cat /dev/zero >> ~/.local-filler 2> /dev/null
           "${{undo[@]}}" > /tmp/said || cat /tmp/said
           tree | diff /tmp/old -"#
    ));
    assert_eq!(ran.stdout, "", "{}", ran.stderr);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_second_fix_or_undo_is_refused_while_the_first_is_at_work() {
    let (rig, prelude) = machine("");
    let ran = rig.sh(&format!(
        r#"{prelude}
           echo '[ -e /tmp/go ] || {{ : > /tmp/checking; read _ < /tmp/gate; }}' > /tmp/wait
           mkfifo /tmp/gate
           ENV=/tmp/wait "${{fix[@]}}" > /dev/null &
           until [ -e /tmp/checking ]; do sleep 0.05; done
           "${{fix[@]}}"; echo $?; "${{undo[@]}}"; echo $?
           touch /tmp/go; echo > /tmp/gate; wait $!; echo $?
           tree | diff /tmp/new -; "${{undo[@]}}" > /dev/null; tree | diff /tmp/old -"#
    ));
    assert_eq!(ran.stdout, "1\n1\n0\n");
    assert_eq!(ran.stderr.matches("another rocdxg-doctor fix is running").count(), 2);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_change_is_taken_back_if_its_check_is_interrupted() {
    let rig = Rig::like("detection-unset", r#"files."~/.profile" = "kill -TERM $PPID; sleep 300""#);
    let ran = rig.sh(&format!(
        "{TREE_AND_LOGIN}
         tree > /tmp/old;
         rocdxg-doctor fix --yes {QUICK} > /dev/null; echo $?; tree | diff /tmp/old -"
    ));
    assert_eq!(ran.stdout, "130\n");
}
