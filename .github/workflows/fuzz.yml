name: Fuzz

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      seconds:
        description: How long to fuzz each target
        default: "600"

permissions:
  contents: read

# Two runs at once would each drop what the other added to the corpus.
concurrency: fuzz

jobs:
  fuzz:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: cargo install cargo-fuzz --locked
      # A cache entry never changes, so each run restores the newest and saves a new one.
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/corpus
          key: corpus-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: corpus-
      - name: Fuzz
        env:
          FUZZ_SECONDS: ${{ inputs.seconds || '600' }}
          TENTER_CORPUS: ${{ runner.temp }}/corpus
        run: fuzz/run "$FUZZ_SECONDS"
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() }}
        with:
          path: ${{ runner.temp }}/corpus
          key: corpus-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v6
        if: ${{ failure() }}
        with:
          name: fuzz-crashes
          path: fuzz/artifacts
