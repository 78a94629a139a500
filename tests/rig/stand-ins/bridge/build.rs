fn main() {
    // ROCr closes the bridge at shutdown, and our exit handler must outlive that.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
