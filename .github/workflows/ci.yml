name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - run: .ci/run
      - name: Upload the evidence
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: evidence
          path: artifacts/
          retention-days: 14
