# Runs your exercises on every push. Red until they are solved, then green.
#
# Set these under Settings > Secrets and variables > Actions > Variables:
#   COURSE_URL      the address that you cloned the course from (required)
#   COURSE_REF      a branch or tag of the course (default: its main branch)
#   PYTEST_ADDOPTS  to run some chapters only, such as: -k "00_ or 01_"
name: Exercises

on:
  push:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  exercises:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Fetch the course
        env:
          COURSE_URL: ${{ vars.COURSE_URL }}
          COURSE_REF: ${{ vars.COURSE_REF }}
        run: |
          if [ -z "$COURSE_URL" ]; then
            echo "::error title=COURSE_URL is not set::Add a repository variable named COURSE_URL that holds the course's git URL, under Settings > Secrets and variables > Actions > Variables."
            exit 1
          fi
          git clone --quiet --depth 1 ${COURSE_REF:+--branch "$COURSE_REF"} -- "$COURSE_URL" "$RUNNER_TEMP/course"

      - name: Install the course
        run: python -m pip install --quiet -c "$RUNNER_TEMP/course/constraints.txt" "$RUNNER_TEMP/course"

      - name: Check the exercises
        env:
          PYTEST_ADDOPTS: ${{ vars.PYTEST_ADDOPTS }}
        run: pytest --nbval-lax exercises/
