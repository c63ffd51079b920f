//! The few system calls that stay. None of them takes a path or reaches another process.

use std::collections::BTreeMap;
use std::io;

use libc::{c_int, c_long};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, TargetArch, apply_filter_all_threads,
};

/// What a confined process is for.
#[derive(Clone, Copy)]
pub(in crate::runtime) enum Role {
    Compiler,
    Worker,
}

/// Memory, time, its own signals and the descriptors that it has.
const BASIC: &[c_long] = &[
    libc::SYS_brk,
    libc::SYS_clock_gettime,
    libc::SYS_clock_nanosleep,
    libc::SYS_close,
    libc::SYS_exit,
    libc::SYS_exit_group,
    libc::SYS_futex,
    libc::SYS_getpid,
    libc::SYS_getrandom,
    libc::SYS_gettid,
    libc::SYS_madvise,
    libc::SYS_mprotect,
    libc::SYS_mremap,
    libc::SYS_munmap,
    libc::SYS_nanosleep,
    libc::SYS_read,
    libc::SYS_restart_syscall,
    libc::SYS_rseq,
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_sched_getaffinity,
    libc::SYS_sched_yield,
    libc::SYS_set_robust_list,
    libc::SYS_sigaltstack,
    libc::SYS_write,
];
/// Its sockets to the host, its event loop, and Wasmtime's images of memory and its code.
const WORKER: &[c_long] = &[
    libc::SYS_epoll_ctl,
    libc::SYS_epoll_pwait,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_epoll_wait,
    libc::SYS_membarrier,
    libc::SYS_memfd_create,
    libc::SYS_ppoll,
    libc::SYS_sendto,
];
/// The `ioctl` by which Wasmtime finds the pages that it has to reset.
const PAGEMAP_SCAN: c_int = 0xc060_6610_u32.cast_signed();

type Rules = BTreeMap<c_long, Vec<SeccompRule>>;

pub(super) fn knows_architecture() -> bool {
    TargetArch::try_from(std::env::consts::ARCH).is_ok()
}

/// Makes every other call fail as unknown, for all threads and for good.
pub(in crate::runtime) fn filter_calls(role: Role) -> io::Result<()> {
    apply_filter_all_threads(&program(role).map_err(io::Error::other)?).map_err(io::Error::other)
}

fn program(role: Role) -> Result<BpfProgram, BackendError> {
    let mut rules: Rules = BASIC.iter().map(|&call| (call, Vec::new())).collect();
    let mut allow = |call: c_long, argument: u8, test: SeccompCmpOp, value: c_int| {
        let value = value.cast_unsigned().into();
        let condition = SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value)?;
        rules.entry(call).or_default().push(SeccompRule::new(vec![condition])?);
        Ok::<_, BackendError>(())
    };
    let flags = |mask: c_int| SeccompCmpOp::MaskedEq(mask.cast_unsigned().into());
    // Shared memory is counted against no limit.
    allow(libc::SYS_mmap, 3, flags(libc::MAP_SHARED | libc::MAP_GROWSDOWN), 0)?;
    allow(libc::SYS_tgkill, 0, SeccompCmpOp::Eq, std::process::id().cast_signed())?;
    allow(libc::SYS_prctl, 0, SeccompCmpOp::Eq, libc::PR_SET_NAME)?;
    allow(libc::SYS_fcntl, 1, SeccompCmpOp::Eq, libc::F_GETFD)?;
    match role {
        Role::Compiler => allow(libc::SYS_clone, 0, flags(libc::CLONE_THREAD), libc::CLONE_THREAD)?,
        Role::Worker => {
            allow(libc::SYS_fcntl, 1, SeccompCmpOp::Eq, libc::F_ADD_SEALS)?;
            allow(libc::SYS_ioctl, 1, SeccompCmpOp::Eq, PAGEMAP_SCAN)?;
            rules.extend(WORKER.iter().map(|&call| (call, Vec::new())));
        }
    }
    // The C library does without what a kernel does not know, such as `clone3`.
    let unknown = SeccompAction::Errno(libc::ENOSYS.cast_unsigned());
    let architecture = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(rules, unknown, SeccompAction::Allow, architecture)?.try_into()
}
