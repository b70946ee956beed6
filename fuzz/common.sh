# Sourced by the scripts beside it.
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$PWD/target}"

# Stable Rust has no sanitizers, and the checks need none: the code under test has no unsafe.
fuzz() {
    cargo fuzz "$1" --sanitizer none --codegen-units 16 "${@:2}"
}
