# Written by `cargo specula init --ci --agent %AGENT%`, and yours to edit. It needs the secret %KEY%.
# It only proposes: the verdict is that of specula.yml.
name: specula agent

on:
  pull_request:
  push:
    branches: [%BRANCH%]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

env:
  SPECULA_VERSION: "%VERSION%"

defaults:
  run:
    shell: bash

jobs:
  # This job runs the change's code and the agent's, so its token can only read.
  run:
    # Pull requests from forks and from Dependabot get no secrets.
    if: ${{ !github.event.pull_request || (github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]') }}
    runs-on: ubuntu-latest
    timeout-minutes: 75
    strategy:
      fail-fast: false
      matrix:
        package: [%PACKAGES%]
    steps:
      - uses: actions/checkout@v5
        with:
          # The patch is for the branch itself, and `--since` needs the merge base.
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          fetch-depth: 0
          persist-credentials: false
%INSTALL%
      - name: Install the agent
        run: npm install --global %AGENT_PACKAGE%
      - name: Run
        working-directory: %FOLDER%
        env:
          BASE: ${{ github.event.pull_request.base.sha || github.event.before }}
          PACKAGE: ${{ matrix.package }}
          %KEY%: ${{ secrets.%KEY% }}
        # Budgets in dollars and tokens come from specula.toml. This step fails only if nothing could run.
        run: |
          # A first push has no commit before it, and a forced one may have dropped it.
          git cat-file -e "$BASE^{commit}" 2>/dev/null || BASE=$(git rev-list --max-count=2 --first-parent HEAD | tail -n 1)
          out="$RUNNER_TEMP/proposal" code=0
          cargo specula run %SELECTION% --since "$BASE" --agent %AGENT% --max-minutes 45 \
            --patch "$out/changes.patch" --summary "$out/summary.md" || code=$?
          cat "$out/summary.md" >> "$GITHUB_STEP_SUMMARY"
          echo "$code" > "$out/exit-code"
          [ "$code" != 2 ]
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: specula-proposal-${{ matrix.package }}
          path: ${{ runner.temp }}/proposal
          overwrite: true

  # This job may comment, so it runs nothing of the change's and has no key.
  post:
    needs: run
    if: ${{ !cancelled() && github.event.pull_request && needs.run.result != 'skipped' }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: specula-proposal-*
          path: ${{ runner.temp }}/proposals
      - name: Post
        env:
          GH_TOKEN: ${{ github.token }}
          REQUEST: ${{ github.event.pull_request.html_url }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          RUN: ${{ github.server_url }}/${{ github.repository }}/actions/runs/${{ github.run_id }}
        run: |
          mkdir -p "$RUNNER_TEMP/proposals"
          find "$RUNNER_TEMP/proposals" -name summary.md | sort | while read -r summary; do
            patch="${summary%%/*}/changes.patch"
            if [ ! -s "$patch" ] && [ "$(cat "${summary%%/*}/exit-code")" = 0 ]; then continue; fi
            # A comment holds 65,536 characters, and a cut could open a fence.
            fits() { [ -s "$1" ] && [ "$(wc -c < "$1")" -le 30000 ]; }
            {
              if fits "$summary"; then cat "$summary"; fi
              if fits "$patch"; then
                fence="~~~$(grep -ao '~*' "$patch" | sort | tail -n 1 || true)"
                printf '\n<details><summary>The patch</summary>\n\n%%sdiff\n' "$fence"
                cat "$patch"
                printf '%%s\n\n</details>\n' "$fence"
              fi
              printf '\nFor %%s. The summary and the patch are artifacts of [this run](%%s).\n' "$COMMIT" "$RUN"
            } | gh pr comment "$REQUEST" --body-file -
          done
