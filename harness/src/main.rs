//! The `tenter` command.

/// Cases are made of many small strings, which this allocator is quick with.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tenter::cli::main()
}
