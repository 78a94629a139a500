//! Which copies HIP pins. The doctor's worker imitates this where there is no HIP.

use crate::facts::Bytes;

/// The largest copy that HIP stages rather than pins, given its variable's value in MiB.
pub fn pinning_threshold(setting: Option<&str>) -> Bytes {
    let mib = setting.and_then(|value| value.trim().parse::<u32>().ok());
    Bytes::mib(mib.unwrap_or(1).into())
}

/// The size of one square matrix of floats.
pub fn matrix_bytes(size: u32) -> Bytes {
    Bytes(u64::from(size).pow(2).saturating_mul(4))
}
