//! Our declarations against `tests/data/dxg-abi.json`, which was compiled from Microsoft's headers.

use serde_json::Value;

use super::*;
use crate::dxg::request::DECLARED_REQUESTS;

fn abi() -> Value {
    serde_json::from_str(include_str!("../../tests/data/dxg-abi.json")).unwrap()
}

#[test]
fn structures_match_the_headers() {
    let abi = abi();
    for (name, size, fields) in DECLARED {
        assert_eq!(abi["structs"][name]["size"], *size, "{name}");
        for (field, offset, size) in *fields {
            let theirs = &abi["structs"][name]["fields"][field];
            assert_eq!([&theirs["offset"], &theirs["size"]], [offset, size], "{name}.{field}");
        }
    }
    for (name, field, bits) in DECLARED_BITS {
        let theirs = &abi["structs"][name]["fields"][field];
        assert_eq!([&theirs["bit"], &theirs["width"]], [&bits.shift, &bits.width], "{field}");
    }
}

#[test]
fn requests_match_the_headers() {
    let abi = abi();
    for (name, request) in DECLARED_REQUESTS {
        assert_eq!(abi["ioctls"][name]["request"], format!("{request:#x}"), "{name}");
    }
}

#[test]
fn queries_and_constants_match_the_headers() {
    let abi = abi();
    for (name, number, size) in DECLARED_QUERIES {
        assert_eq!(abi["query_adapter_info"][name]["type"], *number, "{name}");
        assert_eq!(abi["query_adapter_info"][name]["size"], *size, "{name}");
    }
    for (name, number, size) in DECLARED_STATISTICS {
        let query = &abi["query_statistics"][name];
        assert_eq!(query["type"], *number, "{name}");
        let result = &abi["structs"][query["result_at_24"].as_str().unwrap()];
        let mut fields = result["fields"].as_object().unwrap().values();
        let is_first_field = fields.any(|field| field["offset"] == 0 && field["size"] == *size);
        assert!(result["size"] == *size || is_first_field, "{name}");
    }
    let value = |list: &str, name: &str| abi["enums"][list]["values"][name].clone();
    assert_eq!(
        value("D3DDDI_SYNCHRONIZATIONOBJECT_TYPE", "D3DDDI_MONITORED_FENCE"),
        MONITORED_FENCE
    );
    assert_eq!(value("DXGK_ENGINE_TYPE", "DXGK_ENGINE_TYPE_3D"), ENGINE_3D);
    assert_eq!(
        value("D3DKMT_MEMORY_SEGMENT_GROUP", "D3DKMT_MEMORY_SEGMENT_GROUP_NON_LOCAL"),
        SegmentGroup::NonLocal as u32
    );
    for (list, name, ours) in [
        (
            "D3DKMT_STANDARDALLOCATIONTYPE",
            "D3DKMT_STANDARDALLOCATIONTYPE_EXISTINGHEAP",
            EXISTING_HEAP,
        ),
        ("D3DKMT_DEVICESTATE_TYPE", "D3DKMT_DEVICESTATE_EXECUTION", EXECUTION_STATE),
        ("D3DKMT_DEVICEEXECUTION_STATE", "D3DKMT_DEVICEEXECUTION_RESET", DEVICE_RESET),
    ] {
        assert_eq!(value(list, name), ours, "{name}");
    }
    assert_eq!(abi["limits"]["D3DKMT_ADAPTERS_MAX"], MAX_ADAPTERS);
}
