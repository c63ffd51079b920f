//! Gives up every right that setting up needed, for this process and all its children.

use std::collections::BTreeMap;
use std::io;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, path_beneath_rules,
};
use rustix::process::{DumpableBehavior, Resource, set_dumpable_behavior};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, apply_filter, sock_filter,
};

use super::kernel::Step;
use crate::exec::linux::job::{Job, Mount};
use crate::rlimit::lower;

/// System calls that reach past the namespaces, or into a large part of the kernel.
const FORBIDDEN: [libc::c_long; 24] = [
    libc::SYS_add_key,
    libc::SYS_bpf,
    libc::SYS_chroot,
    libc::SYS_fanotify_init,
    libc::SYS_fsconfig,
    libc::SYS_fsmount,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_keyctl,
    libc::SYS_mount,
    libc::SYS_mount_setattr,
    libc::SYS_move_mount,
    libc::SYS_open_by_handle_at,
    libc::SYS_open_tree,
    libc::SYS_perf_event_open,
    libc::SYS_pidfd_getfd,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_ptrace,
    libc::SYS_request_key,
    libc::SYS_setns,
    libc::SYS_syslog,
    libc::SYS_unshare,
    libc::SYS_userfaultfd,
];
/// Those that programs do without on an older kernel: their arguments cannot be filtered, or they
/// take memory that is counted for no process.
const MISSING: [libc::c_long; 7] = [
    libc::SYS_clone3,
    libc::SYS_io_uring_setup,
    libc::SYS_memfd_create,
    libc::SYS_memfd_secret,
    libc::SYS_msgget,
    libc::SYS_semget,
    libc::SYS_shmget,
];
/// `fchmodat2`, on every architecture. Later calls are missing, and so is the x32 form of each.
const LAST_KNOWN: u32 = 452;
const SOCKET_FAMILIES: [libc::c_int; 4] =
    [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
/// `FS_IOC_RESVSP`, `FS_IOC_RESVSP64` and `FS_IOC_ZERO_RANGE`, which do what `fallocate` does.
const RESERVING: [libc::c_int; 3] = [0x4030_5828, 0x4030_582a, 0x4030_5839];
/// Forks fail only past the limit, so that the parent sees it passed and can say so.
const SPARE_PROCESSES: u64 = 16;
const OPEN_FILES: u64 = 4096;

pub(super) fn apply(job: &Job) -> io::Result<()> {
    lower(Resource::Core, 0)?;
    lower(Resource::Nofile, OPEN_FILES)?;
    lower(Resource::Nproc, u64::from(job.processes) + SPARE_PROCESSES)?;
    set_no_new_privs(true)?;
    limit_writes(job).step("apply Landlock")?;
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    // This keeps the program out of this process's memory and descriptors.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    filters()
        .step("build a seccomp filter")?
        .iter()
        .try_for_each(|it| apply_filter(it))
        .step("apply seccomp")
}

/// A second wall behind the read-only mounts, where the kernel has Landlock. Its first version is
/// passed over, since that forbids every move between folders.
fn limit_writes(job: &Job) -> Result<(), RulesetError> {
    let writable = job.mounts.iter().filter(|(_, what)| {
        use Mount::{Device, Memory, Overlay, Writable};
        matches!(what, Writable(_) | Device(_) | Memory(_) | Overlay { upper: Some(_), .. })
    });
    Ruleset::default()
        .set_compatibility(CompatLevel::SoftRequirement)
        .handle_access(AccessFs::from_all(ABI::V2))?
        .set_compatibility(CompatLevel::BestEffort)
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::from_read(ABI::V2)))?
        .add_rules(path_beneath_rules(writable.map(|(path, _)| path), AccessFs::from_all(ABI::V2)))?
        .restrict_self()
        .map(drop)
}

fn filters() -> Result<[BpfProgram; 4], BackendError> {
    let first_argument = |test: SeccompCmpOp, value: libc::c_int| {
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, test, value as u64)
    };
    let new_user =
        first_argument(SeccompCmpOp::MaskedEq(libc::CLONE_NEWUSER as u64), libc::CLONE_NEWUSER)?;
    // A vsock, for one, reaches a virtual machine's host from any namespace.
    let other_family = SOCKET_FAMILIES.map(|family| first_argument(SeccompCmpOp::Ne, family));
    let other_family = SeccompRule::new(other_family.into_iter().collect::<Result<_, _>>()?)?;
    let mut forbidden = always(&FORBIDDEN);
    forbidden.insert(libc::SYS_clone, vec![SeccompRule::new(vec![new_user])?]);
    forbidden.extend(
        [libc::SYS_socket, libc::SYS_socketpair].map(|it| (it, vec![other_family.clone()])),
    );
    // These would fill a disk faster than the parent looks.
    let mut reserving = always(&[libc::SYS_fallocate]);
    let is_request = |request: libc::c_int| {
        SeccompRule::new(vec![SeccompCondition::new(
            1,
            SeccompCmpArgLen::Dword,
            SeccompCmpOp::Eq,
            request as u64,
        )?])
    };
    reserving
        .insert(libc::SYS_ioctl, RESERVING.into_iter().map(is_request).collect::<Result<_, _>>()?);
    Ok([
        failing(forbidden, libc::EPERM)?,
        failing(always(&MISSING), libc::ENOSYS)?,
        failing(reserving, libc::EOPNOTSUPP)?,
        unknown_calls(),
    ])
}

fn always(calls: &[libc::c_long]) -> BTreeMap<i64, Vec<SeccompRule>> {
    calls.iter().map(|&call| (call, Vec::new())).collect()
}

/// It also kills a process that uses another architecture's calls.
fn failing(
    rules: BTreeMap<i64, Vec<SeccompRule>>,
    errno: libc::c_int,
) -> Result<BpfProgram, BackendError> {
    let (fail, arch) =
        (SeccompAction::Errno(errno.cast_unsigned()), std::env::consts::ARCH.try_into()?);
    SeccompFilter::new(rules, SeccompAction::Allow, fail, arch)?.try_into()
}

/// Written out, because seccompiler cannot compare a call's number with a range.
fn unknown_calls() -> BpfProgram {
    let step = |code: u32, k: u32, jf: u8| sock_filter { code: code as u16, jt: 0, jf, k };
    vec![
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGT | libc::BPF_K, LAST_KNOWN, 1),
        step(
            libc::BPF_RET | libc::BPF_K,
            libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned(),
            0,
        ),
        step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ALLOW, 0),
    ]
}
