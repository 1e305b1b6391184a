//! Has the crate compiled again when a migration is added.

fn main() {
    // `sqlx::migrate!` cannot tell Cargo about a new file.
    println!("cargo::rerun-if-changed=migrations");
}
