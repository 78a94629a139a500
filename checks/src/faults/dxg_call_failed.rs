use super::prelude::*;
use super::{dxg_allocation_failed, dxg_channel_congested, vram_overcommit_paging};
use crate::symptoms::failures::TEARDOWN_BLOCKED;
use crate::symptoms::is_harmless;

const FAILED: &str = "Ioctl failed: -";

/// What the driver uses each of Linux's codes for.
const ERRORS: [(u32, &str); 13] = [
    (1, "EPERM: Windows denied access"),
    (2, "ENOENT: Windows does not have the requested object or information"),
    (9, "EBADF: a handle is not valid, or no GPU is attached"),
    (11, "EAGAIN: the communication channel to Windows was busy"),
    (12, "ENOMEM: memory ran out"),
    (13, "EACCES: Windows denied access"),
    (14, "EFAULT: the program passed a bad address"),
    (16, "EBUSY: the object is in use"),
    (19, "ENODEV: the GPU was reset or removed"),
    (22, "EINVAL: Windows refused the call, which can have many causes"),
    (25, "ENOTTY: this Linux kernel does not support the call"),
    (75, "EOVERFLOW: Windows' reply was shorter or longer than expected"),
    (95, "EOPNOTSUPP: Windows does not support the call"),
];

pub static FAULT: Fault = Fault::new(
    "dxg-call-failed",
    Detection::Check(CheckId::Kernel),
    "The kernel's log has a failed GPU call that matches no known fault",
    "WSL's GPU driver, dxg, writes every failed call from any program to the Linux kernel's log, \
     and many of these failures do no harm. The doctor quotes the line and explains its error \
     code. It matters only if it was logged at the time of your error.",
)
.notices(Severity::Info, &[Signature::only_if(FAILED, is_unknown)])
.rules(&[Rule::Machine(detect)])
.fit(|diagnosis, log, _| {
    diagnosis.because_all(log.showing(FAULT.id).filter_map(|line| meaning(&line.text)))
});

fn is_unknown(line: &str) -> bool {
    let known = [
        &dxg_allocation_failed::FAULT,
        &dxg_channel_congested::FAULT,
        &vram_overcommit_paging::FAULT,
    ];
    line.has("dxg")
        && !is_harmless(line)
        && !known.iter().any(|fault| fault.is_shown_by(line))
        && !TEARDOWN_BLOCKED.signatures.iter().any(|signature| signature.matches(line))
}

fn meaning(line: &str) -> Option<String> {
    let digits = line.after(FAILED)?.split(|c: char| !c.is_ascii_digit()).next()?;
    let code: u32 = digits.parse().ok()?;
    Some(match ERRORS.iter().find(|(known, _)| *known == code) {
        Some((_, meaning)) => format!("-{code} is {meaning}"),
        None if code > 4095 => {
            format!("-{code} is Windows' own status {:#010X}", code.wrapping_neg())
        }
        None => {
            format!("-{code} is Linux's error {}", std::io::Error::from_raw_os_error(code as i32))
        }
    })
}

fn detect(run: &Run) -> Vec<Diagnosis> {
    Vec::from_iter(FAULT.in_kernel_log(run).map(|line| {
        Diagnosis::info(FAULT.title).because(line.quote()).because_all(meaning(&line.text))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn an_unknown_line_is_quoted_with_its_code_explained() {
        for (code, words) in
            [("-19", "ENODEV"), ("-110", "timed out"), ("-1073741811", "0xC000000D")]
        {
            let machine = Machine::log(&format!(
                "misc dxg: dxgk: dxgkio_submit_command: Ioctl failed: {code}"
            ));
            assert!(machine.assert_has(&FAULT).evidence[1].contains(words), "{code}");
        }
        Machine::healthy().assert_lacks(&FAULT);
        Machine::recorded("overcommitted").assert_lacks(&FAULT);
    }
}
