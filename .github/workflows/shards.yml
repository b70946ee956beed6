# Certifies the reference kernel on many more cases than usual, with a new seed for each run.
name: Shards

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

env:
  CASES: 200000

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./
        with:
          args: certify --seed ${{ github.run_id }} --shard ${{ matrix.shard }}/3 --cases ${{ env.CASES }}
          artifact: shard-${{ matrix.shard }}

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
      - uses: ./
        with:
          args: merge shard-1 shard-2 shard-3
