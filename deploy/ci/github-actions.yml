# Copy to .github/workflows/. The worker needs no GPU, only a route to the host.
# Set the variables ASSAY_SERVER and ASSAY_ARCHIVE_URL (your copy of `./dev package`'s archive),
# and the secret ASSAY_TOKEN.
name: kernels
on: [push, pull_request]

permissions:
  contents: read
  checks: write

jobs:
  assay:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Install the client
        env:
          ARCHIVE: ${{ vars.ASSAY_ARCHIVE_URL }}
        run: |
          curl -fsSL "$ARCHIVE" | tar -xz -C "$RUNNER_TEMP" --strip-components=1
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - name: Test the kernels
        env:
          ASSAY_SERVER: ${{ vars.ASSAY_SERVER }}
          ASSAY_TOKEN: ${{ secrets.ASSAY_TOKEN }}
        # With exec, cancelling the workflow reaches the client, which cancels the job.
        # A pull request is red only for the failures that its target does not have.
        run: >-
          exec assay run tests/kernels --tls --device cuda --keep-going
          ${GITHUB_BASE_REF:+--known-failures "branch=$GITHUB_BASE_REF"}
          --junit assay.xml --html assay.html --summary "$GITHUB_STEP_SUMMARY"
      - uses: mikepenz/action-junit-report@v5
        if: ${{ !cancelled() }}
        with:
          report_paths: assay.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: assay-report
          path: assay.html
