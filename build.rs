//! Windows gives the main thread 1 MiB, and the most deeply nested command that Tempa accepts needs more.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-windows-msvc")) {
        println!("cargo::rustc-link-arg-bins=/STACK:{}", 8 << 20);
    }
}
