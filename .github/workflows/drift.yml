name: Drift

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  latest-sdk:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -c constraints.txt -e .
      - name: Run the course on the latest SDK
        id: drift
        continue-on-error: true
        shell: bash
        run: python -m companion.authoring.drift latest | tee drift.txt
      - name: Publish the report
        run: sed 's/^/    /' drift.txt >> "$GITHUB_STEP_SUMMARY"
      - if: steps.drift.outcome == 'failure'
        run: echo "::warning::The latest SDK differs from the course. See the summary."
