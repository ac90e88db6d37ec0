//! Refuses the system calls that lead around Landlock, which knows only files, TCP ports and signals.

use std::collections::BTreeMap;

use libc::{c_int, c_long};
use seccompiler::SeccompCmpOp::{self, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

use super::Route;

/// An argument's position, a comparison and a value.
type Test = (u8, SeccompCmpOp, c_int);

/// These reach what the daemon's user shares between processes, or do I/O that this filter cannot see.
const ALWAYS_REFUSED: [c_long; 22] = [
    libc::SYS_add_key,
    libc::SYS_bpf,
    libc::SYS_io_uring_setup,
    libc::SYS_keyctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_msgctl,
    libc::SYS_msgget,
    libc::SYS_msgrcv,
    libc::SYS_msgsnd,
    libc::SYS_perf_event_open,
    libc::SYS_request_key,
    libc::SYS_semctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_setns,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_shmget,
    libc::SYS_syslog,
    libc::SYS_unshare,
];
/// With the position of the mode. `fchmodat2` has one number everywhere, which `libc` does not always name.
const SETS_MODE: &[(c_long, u8)] = &[
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, 1),
    (libc::SYS_fchmod, 1),
    (libc::SYS_fchmodat, 2),
    (452, 2),
];
const SOCKET_TYPE: u64 = 0xf;
const SET_USER_ID: c_int = 0o4000;

pub fn apply(route: &Route<u16>) -> anyhow::Result<()> {
    let mut rules: BTreeMap<_, Vec<SeccompRule>> = BTreeMap::new();
    for (call, tests) in refusals(route) {
        let condition = |(position, comparison, value): Test| {
            SeccompCondition::new(position, SeccompCmpArgLen::Dword, comparison, value.cast_unsigned().into())
        };
        let conditions = tests.into_iter().map(condition).collect::<Result<Vec<_>, BackendError>>()?;
        let rule = (!conditions.is_empty()).then(|| SeccompRule::new(conditions)).transpose()?;
        rules.entry(call).or_default().extend(rule);
    }
    let refuse = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&[unknown_calls(), BpfProgram::try_from(filter)?].concat())?)
}

/// A call is refused if it passes all the tests of any one of its entries.
fn refusals(route: &Route<u16>) -> Vec<(c_long, Vec<Test>)> {
    let has = |position, flag: c_int| vec![(position, MaskedEq(flag.cast_unsigned().into()), flag)];
    let of_type = |kind| vec![(1, MaskedEq(SOCKET_TYPE), kind)];
    let mut refusals = Vec::from(ALWAYS_REFUSED.map(|call| (call, Vec::new())));
    refusals.extend(SETS_MODE.iter().map(|&(call, mode)| (call, has(mode, SET_USER_ID))));
    refusals.extend([
        (libc::SYS_clone, has(0, libc::CLONE_NEWUSER)),
        // Another process's limits.
        (libc::SYS_prlimit64, vec![(0, Ne, 0)]),
        // One of a pair of datagram sockets can still send to any path.
        (libc::SYS_socketpair, of_type(libc::SOCK_DGRAM)),
        (libc::SYS_socketpair, of_type(libc::SOCK_RAW)),
        (libc::SYS_socketpair, vec![(0, Ne, libc::AF_UNIX)]),
    ]);
    match route {
        Route::Closed => refusals.push((libc::SYS_socket, Vec::new())),
        Route::Open => {
            let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
            refusals.push((libc::SYS_socket, families.map(|family| (0, Ne, family)).into()));
        }
        // Only plain TCP. Landlock overlooks multipath, Fast Open, and a `listen` that was never bound.
        Route::Proxy(_) => {
            let other_types = (0..=15).filter(|kind| *kind != libc::SOCK_STREAM);
            refusals.extend(other_types.map(|kind| (libc::SYS_socket, of_type(kind))));
            refusals.extend([
                (libc::SYS_socket, vec![(0, Ne, libc::AF_INET)]),
                (libc::SYS_socket, vec![(2, Ne, 0), (2, Ne, libc::IPPROTO_TCP)]),
                (libc::SYS_sendto, has(3, libc::MSG_FASTOPEN)),
                (libc::SYS_sendmsg, has(2, libc::MSG_FASTOPEN)),
                (libc::SYS_sendmmsg, has(3, libc::MSG_FASTOPEN)),
                (libc::SYS_listen, Vec::new()),
            ]);
        }
    }
    refusals
}

/// Says that there is no x32, whose numbers would pass the rules above, and no `clone3`, whose flags a filter
/// cannot read. The C library then uses `clone`.
fn unknown_calls() -> BpfProgram {
    const FIRST_X32_CALL: u32 = 0x4000_0000;
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    vec![
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE, FIRST_X32_CALL, 1, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, libc::SYS_clone3 as u32, 0, 1),
        step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned(), 0, 0),
    ]
}
