# Copy to .github/workflows/. Label an issue `rx`, or start the workflow by hand: rx works on that
# goal until your check passes, and its changes become a draft pull request.
#
# Variables: RX_REPOSITORY and RX_REF (where rx's source is), RX_MODEL, RX_CHECK, and optionally
# RX_BASE_URL. Secrets: the model's key.
name: rx goal

on:
  workflow_dispatch:
    inputs:
      goal:
        description: What rx should do
        required: true
        type: string
  issues:
    types: [labeled]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  # What the model writes runs here, so this job can change nothing on GitHub.
  work:
    if: github.event_name == 'workflow_dispatch' || github.event.label.name == 'rx'
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    outputs:
      changed: ${{ steps.collect.outputs.changed }}
    steps:
      - name: Require the settings
        env:
          RX_REPOSITORY: ${{ vars.RX_REPOSITORY }}
          RX_REF: ${{ vars.RX_REF }}
          RX_MODEL: ${{ vars.RX_MODEL }}
          RX_CHECK: ${{ vars.RX_CHECK }}
        run: |
          for name in RX_REPOSITORY RX_REF RX_MODEL RX_CHECK; do
            if [[ -z ${!name} ]]; then
              echo "::error::Set the repository's variable $name."
              exit 2
            fi
          done

      - uses: actions/checkout@v6
        with:
          path: project
          persist-credentials: false

      - uses: actions/checkout@v6
        with:
          repository: ${{ vars.RX_REPOSITORY }}
          ref: ${{ vars.RX_REF }}
          path: rx-source
          persist-credentials: false

      - name: Install rx
        run: |
          rx-source/deploy/install "$RUNNER_TEMP/rx" mcp
          echo "RX=$RUNNER_TEMP/rx/bin/rx" >>"$GITHUB_ENV"

      # Add the steps here that install what your check needs.

      - name: Work on the goal
        id: goal
        working-directory: project
        env:
          # Anyone may have written these, so they stay in variables and reach rx on its input.
          GOAL: ${{ inputs.goal || github.event.issue.title }}
          DETAILS: ${{ github.event.issue.body }}
          RX_CHECK: ${{ vars.RX_CHECK }}
          RX_MODEL: ${{ vars.RX_MODEL }}
          RX_BASE_URL: ${{ vars.RX_BASE_URL }}
          RX_API_KEY: ${{ secrets.RX_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          # The runner obeys output that looks like one of its commands.
          resume=$(openssl rand -hex 16)
          echo "::stop-commands::$resume"
          trap 'echo "::$resume::"' EXIT
          # Naming the sandbox makes its absence an error. Nobody is here to approve a call.
          printf '%s\n\n%s\n' "$GOAL" "$DETAILS" |
            "$RX" run - --id ci --check "$RX_CHECK" --sandbox workspace --approvals deny \
              --max-steps 100 --max-time 30m 2>&1

      - name: Collect the changes and the log
        id: collect
        if: ${{ !cancelled() && steps.goal.outcome != 'skipped' }}
        run: |
          mkdir result
          "$RX" log ci --json >result/events.jsonl
          "$RX" wait ci >result/answer.md || true # it exits as the goal did
          "$RX" diff ci >result/changes.patch
          if [[ -s result/changes.patch ]]; then
            echo "changed=true" >>"$GITHUB_OUTPUT"
          fi

      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() && steps.collect.outcome != 'skipped' }}
        with:
          name: rx-result
          path: result
          overwrite: true

  # This job may push, so it runs nothing of the project's or the model's, and has no model's key.
  propose:
    needs: work
    if: needs.work.outputs.changed == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
        with:
          path: project

      - uses: actions/download-artifact@v7
        with:
          name: rx-result
          path: result

      - name: Open a draft pull request
        working-directory: project
        env:
          GOAL: ${{ inputs.goal || github.event.issue.title }}
          ISSUE: ${{ github.event.issue.number }}
          GH_TOKEN: ${{ github.token }}
        run: |
          branch=rx/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT
          title="rx: ${GOAL%%$'\n'*}"
          title=${title:0:72}
          git switch --quiet --create "$branch"
          git apply --index ../result/changes.patch
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --quiet --message "$title"
          git push --quiet origin "$branch"
          {
            echo "A model wrote this${ISSUE:+ for #$ISSUE}, and the check passed. Review it."
            echo "Its log: $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
            echo
            # Indented, so that it shows as text, with no mention or image.
            head -c 20000 ../result/answer.md | sed 's/^/    /'
          } >../body.md
          gh pr create --draft --base "$GITHUB_REF_NAME" --head "$branch" \
            --title "$title" --body-file ../body.md
