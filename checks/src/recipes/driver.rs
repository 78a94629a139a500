//! The Windows driver that an install needs.

use super::card::Card;
use crate::advice::common::update_driver;
use crate::advice::{Fix, FixPlace};
use crate::facts::Version;
use crate::tables::drivers::{OLDEST_FOR_BRIDGE, OLDEST_FOR_ROCM_10_1};
use crate::tables::releases::FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE;

/// Nothing where the driver is known to be new enough. Its number alone does not tell.
pub(crate) fn step(card: &Card, rocm: Option<Version>) -> Option<Fix> {
    let is_new = rocm >= Some(FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE);
    let oldest = if is_new { OLDEST_FOR_ROCM_10_1 } else { OLDEST_FOR_BRIDGE };
    match card.adrenalin {
        Some(version) if version >= oldest => None,
        Some(version) => Some(Fix {
            summary: format!(
                "Update AMD's Adrenalin driver from {version} to {oldest} or later, and restart Windows"
            ),
            ..update_driver()
        }),
        None => {
            let summary = format!("Make sure that AMD's Adrenalin driver is {oldest} or later");
            Some(Fix::new("check-driver", summary).at(FixPlace::Windows))
        }
    }
}
