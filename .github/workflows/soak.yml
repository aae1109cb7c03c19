name: Soak

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      duration:
        description: For how long each shard makes faults, up to 2h
        default: 30m
      seed:
        description: Each shard's seed is this number followed by the shard's. The default is the run's number.

permissions:
  contents: read

jobs:
  soak:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      DURATION: ${{ inputs.duration || '30m' }}
      SEED: ${{ inputs.seed || github.run_number }}${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - name: Soak
        shell: bash # Which sets pipefail.
        run: mkdir artifacts && make soak 2>&1 | tee artifacts/soak.log
      - name: Show the summary
        if: always()
        run: sed -n '/^ *summary /,/^ *to repeat it/p' artifacts/soak.log >> "$GITHUB_STEP_SUMMARY"
      - name: Upload the evidence
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: evidence-${{ matrix.shard }}
          path: artifacts/
          retention-days: 14
