//! A thread's native stack, and whether two of them show one and the same call into ROCm.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::os::unix::fs::FileExt;

use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64};
use framehop::{FrameAddress, Unwinder};
use nix::libc;
use rocdxg_doctor_checks::facts::Call;
use rocdxg_doctor_checks::tables::libraries::Role;

use super::modules::Modules;
use super::pause::{Registers, Tracer, pause};

const MOST_BYTES: u64 = 128 << 10;
const MOST_FRAMES: usize = 256;
const MOST_CALLS: usize = 10;
/// The sleeps that Linux takes up again after a pause, with the time that was left.
const RESUMED_EXACTLY: [i64; 8] = [
    libc::SYS_futex,
    libc::SYS_nanosleep,
    libc::SYS_clock_nanosleep,
    libc::SYS_restart_syscall,
    libc::SYS_poll,
    libc::SYS_ppoll,
    libc::SYS_select,
    libc::SYS_pselect6,
];

#[derive(Clone)]
struct Frame {
    address: u64,
    sp: u64,
    /// A hash of its variables.
    contents: u64,
    call: Call,
}

/// The innermost frame first.
#[derive(Clone)]
pub struct CallStack {
    frames: Vec<Frame>,
    /// Where the copy that it was drawn from starts, and the part of that which the frames cover.
    pub sp: u64,
    bytes: Vec<u8>,
    /// Whether it ends where the thread began, or where the copy does.
    is_whole: bool,
}

/// Reads the stacks of one process.
pub struct Stacks {
    pid: u32,
    memory: File,
    pub modules: Modules,
    cache: CacheX86_64,
    /// Whether a stack has led to a place that the maps do not have.
    has_old_maps: bool,
}

impl Stacks {
    pub fn of(pid: u32) -> io::Result<Self> {
        let memory = File::open(format!("/proc/{pid}/mem"))?;
        Ok(Self {
            pid,
            memory,
            modules: Modules::of(pid),
            cache: CacheX86_64::new(),
            has_old_maps: true,
        })
    }

    pub fn begin_a_round(&mut self, with_new_maps: bool) {
        if std::mem::take(&mut self.has_old_maps) || with_new_maps {
            self.modules.read_the_maps();
        }
    }

    /// Pauses the thread. `None` if it could not be held for long enough.
    pub fn of_running(&mut self, thread: u32, tracer: &Tracer) -> io::Result<Option<CallStack>> {
        let paused = pause(thread, tracer)?;
        let (registers, bytes) = (paused.registers, self.copy(paused.registers.sp));
        let was_held = paused.release();
        Ok(bytes.filter(|_| was_held).map(|bytes| self.unwind(registers, bytes)))
    }

    /// Linux shows where a sleeping thread is, so it is left asleep. Only code that is built with
    /// frame pointers, as Ubuntu 24.04's is, needs a register that it does not show.
    pub fn of_sleeping(
        &mut self,
        thread: u32,
        last: Option<&CallStack>,
        tracer: Option<&Tracer>,
    ) -> io::Result<Option<CallStack>> {
        let Some((call, registers)) = self.place_of(thread)? else { return Ok(None) };
        let Some(bytes) = self.copy(registers.sp) else { return Ok(None) };
        if self.place_of(thread)? != Some((call, registers)) {
            return Ok(None);
        }
        let is_unchanged = |last: &&CallStack| {
            last.is_whole && last.sp == registers.sp && bytes.starts_with(&last.bytes)
        };
        if let Some(last) = last.filter(is_unchanged) {
            return Ok(Some(last.clone()));
        }
        let stack = self.unwind(registers, bytes);
        match tracer.filter(|_| !stack.is_whole && RESUMED_EXACTLY.contains(&call)) {
            // No further pause would show more of it.
            Some(tracer) => Ok(self
                .of_running(thread, tracer)?
                .map(|stack| CallStack { is_whole: true, ..stack })),
            None => Ok(Some(stack)),
        }
    }

    /// Its system call, or -1, and its registers. `None` once it runs again.
    fn place_of(&self, thread: u32) -> io::Result<Option<(i64, Registers)>> {
        let line = fs::read_to_string(format!("/proc/{}/task/{thread}/syscall", self.pid))?;
        let number = |word: &str| u64::from_str_radix(word.trim_start_matches("0x"), 16).ok();
        let [call, .., sp, ip] = Vec::from_iter(line.split_whitespace())[..] else {
            return Ok(None);
        };
        let registers = number(sp).zip(number(ip)).map(|(sp, ip)| Registers { ip, sp, bp: None });
        Ok(call.parse().ok().zip(registers))
    }

    /// It ends with the stack's own mapping, since reading the next one could page that in.
    fn copy(&mut self, sp: u64) -> Option<Vec<u8>> {
        let end = self.modules.map_at(sp).map(|map| map.address.1);
        self.has_old_maps |= end.is_none();
        let mut bytes = vec![0; (end? - sp).min(MOST_BYTES) as usize];
        self.memory.read_exact_at(&mut bytes, sp).ok().map(|()| bytes)
    }

    fn unwind(&mut self, Registers { ip, sp, bp }: Registers, mut bytes: Vec<u8>) -> CallStack {
        // 0 would mean the end of the stack, and this is an error wherever it is used.
        let mut registers = UnwindRegsX86_64::new(ip, sp, bp.unwrap_or(1));
        let part = |from: u64, to: u64| {
            bytes.get(from.checked_sub(sp)? as usize..to.checked_sub(sp)? as usize)
        };
        let mut read = |at: u64| {
            let word = part(at, at.saturating_add(8)).and_then(|bytes| bytes.try_into().ok());
            word.map(u64::from_le_bytes).ok_or(())
        };
        let (mut next, mut frames) = (FrameAddress::from_instruction_pointer(ip), Vec::new());
        let is_whole = loop {
            let Some(call) = self.modules.load(next.address_for_lookup(), &self.memory) else {
                self.has_old_maps |= self.modules.map_at(next.address()).is_none();
                break false;
            };
            let (start, mut hasher) = (registers.sp(), DefaultHasher::new());
            let caller = self.modules.unwinder.unwind_frame(
                next,
                &mut registers,
                &mut self.cache,
                &mut read,
            );
            hasher.write(part(start, registers.sp()).unwrap_or_default());
            frames.push(Frame {
                address: next.address(),
                sp: start,
                contents: hasher.finish(),
                call,
            });
            match caller.map(|address| address.and_then(FrameAddress::from_return_address)) {
                Ok(Some(caller)) if frames.len() < MOST_FRAMES => next = caller,
                Ok(_) => break true,
                Err(framehop::Error::CouldNotReadStack(at)) => {
                    break at >= sp + MOST_BYTES - 8 && at < sp + 2 * MOST_BYTES;
                }
                Err(_) => break false,
            }
        };
        bytes.truncate(frames.last().map_or(0, |last| last.sp.saturating_sub(sp)) as usize);
        CallStack { frames, sp, bytes, is_whole }
    }
}

impl CallStack {
    /// One for each library that it passes through, with the function by which it entered that.
    pub fn calls(&self) -> Vec<Call> {
        let runs = self.frames.chunk_by(|one, other| one.call.library == other.call.library);
        let entry = |run: &[Frame]| {
            run.iter().rfind(|frame| frame.call.function.is_some()).unwrap_or(&run[0]).call.clone()
        };
        let mut calls: Vec<Call> = Vec::new();
        // Python and PyTorch call each other over and over.
        for call in runs.map(entry) {
            if calls.len() < MOST_CALLS && calls.iter().all(|other| other.library != call.library) {
                calls.push(call);
            }
        }
        calls
    }

    pub fn is_in_the_runtime(&self) -> bool {
        self.frames.iter().any(|frame| Role::of(&frame.call.library).is_runtime())
    }

    /// As when a library was replaced after it was loaded, so that its tables cannot be read.
    pub fn ends_in_the_runtime(&self) -> bool {
        !self.is_whole && self.is_in_the_runtime() && self.split_at_the_runtime().1.is_empty()
    }

    /// The frames from the program's call into ROCm's runtime inwards, as far as they hold still
    /// during one wait, and the frames that made that call. ROCr loops in an inner frame of its own.
    /// Its outermost one has HIP's registers, and so the signal that HIP waits for.
    fn split_at_the_runtime(&self) -> (&[Frame], &[Frame]) {
        let role = |frame: &Frame| Role::of(&frame.call.library);
        let is_inside = |frame: &Frame| role(frame).is_runtime() || role(frame) == Role::System;
        let (inside, callers) =
            self.frames.split_at(self.frames.iter().take_while(|frame| is_inside(frame)).count());
        let after_the_loop = inside
            .iter()
            .position(|frame| role(frame).is_runtime())
            .map_or(inside.len(), |at| at + 1);
        let outermost_of_rocr = inside.iter().rposition(|frame| role(frame) == Role::Rocr);
        (&inside[outermost_of_rocr.unwrap_or(0).max(after_the_loop)..], callers)
    }

    /// HIP waits for another signal each time, even at the same line. The callers' variables do not
    /// count, since other threads may write to them.
    pub fn is_in_the_same_call_as(&self, earlier: &Self) -> bool {
        let ((inside, callers), (was_inside, were_callers)) =
            (self.split_at_the_runtime(), earlier.split_at_the_runtime());
        let is_at_the_same_call =
            |(one, other): &(&Frame, &Frame)| (one.address, one.sp) == (other.address, other.sp);
        // Where the two part ways inside the runtime, it is looping there.
        let mut inside =
            inside.iter().rev().zip(was_inside.iter().rev()).take_while(is_at_the_same_call);
        callers.iter().zip(were_callers).all(|pair| is_at_the_same_call(&pair))
            && inside.all(|(one, other)| one.contents == other.contents)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROCR: &str = "libhsa-runtime64.so.1";
    const HIP: &str = "libamdhip64.so.7";

    /// From the outermost frame's library, address and contents to the innermost's.
    fn stack(frames: &[(&str, u64, u64)]) -> CallStack {
        let frame = |(depth, &(library, address, contents)): (usize, &(&str, _, _))| {
            let call = Call { library: library.into(), function: None };
            Frame { address, sp: 1000 - depth as u64, contents, call }
        };
        let frames = frames.iter().enumerate().rev().map(frame).collect();
        CallStack { frames, sp: 0, bytes: Vec::new(), is_whole: true }
    }

    #[test]
    fn progress_is_another_call_or_a_change_in_the_runtime_outside_its_loop() {
        let wait = [
            ("app", 1, 0),
            ("app", 2, 0),
            (HIP, 3, 0),
            (HIP, 4, 0),
            (ROCR, 5, 0),
            (ROCR, 6, 0),
            ("[vdso]", 7, 0),
        ];
        let with = |at: usize, frame| {
            let mut other = wait;
            other[at] = frame;
            stack(&other).is_in_the_same_call_as(&stack(&wait))
        };
        assert!(with(5, (ROCR, 6, 9)) && with(5, (ROCR, 9, 9)) && with(6, ("libc.so.6", 9, 9)));
        assert!(
            stack(&[&wait[..3], &[(HIP, 9, 9)]].concat()).is_in_the_same_call_as(&stack(&wait))
        );
        assert!(!with(4, (ROCR, 5, 9)) && !with(2, (HIP, 3, 9)));
        assert!(with(1, ("app", 2, 9)) && !with(1, ("app", 9, 0)));
    }
}
