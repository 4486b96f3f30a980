# Written by `cargo specula init --ci`, and yours to edit. Make the job `gate` a required check.
name: specula

on:
  pull_request:
  push:
    branches: [%BRANCH%]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  SPECULA_VERSION: "%VERSION%"
  PROFILE: ${{ (github.event_name == 'schedule' || github.event_name == 'workflow_dispatch') && 'nightly' || 'pr' }}

defaults:
  run:
    shell: bash
    working-directory: %FOLDER%

jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        # Models are spread over these. For more, add numbers; they count from 1.
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v5
        with:
          # `--since` needs the merge base.
          fetch-depth: 0
          persist-credentials: false
%INSTALL%
      - name: Cache builds and results
        uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            ~/.cargo/git
            %TARGET%
          key: specula-${{ runner.os }}-${{ env.PROFILE }}-${{ matrix.shard }}-${{ github.sha }}
          restore-keys: |
            specula-${{ runner.os }}-${{ env.PROFILE }}-${{ matrix.shard }}-
            specula-${{ runner.os }}-
      - name: Check
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        # The gate gives the verdict. This step fails only if it leaves no report.
        run: |
          report="$RUNNER_TEMP/shard-$SHARD.json"
          cargo specula check %SELECTION% --no-write --profile "$PROFILE" ${BASE:+--since "$BASE"} \
            --shard "$SHARD/$SHARDS" --output "json=$report" || test -s "$report"
      - uses: actions/upload-artifact@v4
        with:
          name: specula-shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-${{ matrix.shard }}.json
          overwrite: true

  gate:
    needs: check
    # A skipped job would count as passed, so this runs whatever became of the shards.
    if: always()
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
%INSTALL%
      - uses: actions/download-artifact@v5
        with:
          pattern: specula-shard-*
          merge-multiple: true
          path: ${{ runner.temp }}/shards
      - name: Merge
        run: |
          cargo specula merge "$RUNNER_TEMP/shards" --format github \
            --output "sarif=$RUNNER_TEMP/specula.sarif" --output "html=$RUNNER_TEMP/report.html"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: specula-report
          path: ${{ runner.temp }}/report.html
          overwrite: true
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() }}
        # Code scanning may be off in this repository.
        continue-on-error: true
        with:
          sarif_file: ${{ runner.temp }}/specula.sarif
          category: specula
