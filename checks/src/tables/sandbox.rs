//! The settings with which systemd can confine a service, from systemd.exec(5) and
//! systemd.resource-control(5) of release 257. Limits on memory and CPU time are left out, since
//! they are sized for the service's own work.

/// Each setting, and the value with which a drop-in puts it back to its default.
pub const SETTINGS: [(&str, &str); 47] = [
    ("PrivateDevices", "no"),
    ("DevicePolicy", "auto"),
    ("DeviceAllow", ""),
    ("RootDirectory", ""),
    ("RootImage", ""),
    ("MountAPIVFS", "no"),
    ("BindPaths", ""),
    ("BindReadOnlyPaths", ""),
    ("TemporaryFileSystem", ""),
    ("InaccessiblePaths", ""),
    ("ReadOnlyPaths", ""),
    ("ReadWritePaths", ""),
    ("NoExecPaths", ""),
    ("ExecPaths", ""),
    ("ProtectSystem", "no"),
    ("ProtectHome", "no"),
    ("ProtectProc", "default"),
    ("ProcSubset", "all"),
    ("ProtectClock", "no"),
    ("ProtectHostname", "no"),
    ("ProtectKernelTunables", "no"),
    ("ProtectKernelModules", "no"),
    ("ProtectKernelLogs", "no"),
    ("ProtectControlGroups", "no"),
    ("PrivateTmp", "no"),
    ("PrivateMounts", "no"),
    ("PrivateNetwork", "no"),
    ("PrivateIPC", "no"),
    ("PrivateUsers", "no"),
    ("PrivatePIDs", "no"),
    ("NoNewPrivileges", "no"),
    ("CapabilityBoundingSet", "~"),
    ("AmbientCapabilities", ""),
    ("MemoryDenyWriteExecute", "no"),
    ("LockPersonality", "no"),
    ("RestrictAddressFamilies", ""),
    ("RestrictFileSystems", ""),
    ("RestrictNamespaces", "no"),
    ("RestrictRealtime", "no"),
    ("RestrictSUIDSGID", "no"),
    ("SystemCallFilter", ""),
    ("SystemCallErrorNumber", ""),
    ("SystemCallArchitectures", ""),
    ("AppArmorProfile", ""),
    ("LimitAS", "infinity"),
    ("LimitDATA", "infinity"),
    ("LimitMEMLOCK", "infinity"),
];

pub(crate) fn default_of(name: &str) -> Option<&'static str> {
    SETTINGS.iter().find_map(|(known, default)| (*known == name).then_some(*default))
}
