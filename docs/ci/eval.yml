# Runs the evals of each skill that a pull request changes, against the branch that it would be
# merged into. Save it in the registry's .github/workflows/, and make `skillsync-eval` a required
# check.
#
# Set the repository variable SKILLSYNC_URL to skillsync's Git URL, pinned to a commit:
# https://HOST/OWNER/skillsync.git@COMMIT
# Set the variable EVAL_MODEL to a model's name, and the secret ANTHROPIC_API_KEY to a key that has
# a spending limit. The pull request's skills run with that key. Those from forks get none, and fail.
name: skillsync evals

on: pull_request

permissions:
  contents: read

concurrency:
  group: evals-${{ github.ref }}
  cancel-in-progress: true

jobs:
  skillsync-eval:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    defaults:
      run:
        shell: bash # named, so that a failure inside a pipe fails the step
    env:
      SKILLSYNC_URL: ${{ vars.SKILLSYNC_URL }}
    steps:
      - name: Install skillsync and the agent
        run: |
          pipx install "git+${SKILLSYNC_URL:?set this repository variable}"
          npm install --global @anthropic-ai/claude-code@2.1.358

      # This checks out the merge, whose first parent is the base.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Run the evals of the changed skills
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          MODEL: ${{ vars.EVAL_MODEL }}
          SKILLSYNC_DATA_DIR: ${{ runner.temp }}/skillsync
        run: |
          : "${MODEL:?set the repository variable EVAL_MODEL}"
          base=$RUNNER_TEMP/base.git
          git init --quiet --bare --initial-branch main "$base"
          git push --quiet "$base" HEAD^1:refs/heads/main
          skillsync registry trust "$base" >/dev/null
          git ls-files -z ':(glob)**/SKILL.md' >"$RUNNER_TEMP/skills"
          mapfile -d '' files <"$RUNNER_TEMP/skills"
          status=0
          for file in "${files[@]}"; do
            skill=./$(dirname -- "$file")
            # A skill whose evals were deleted is run too, and fails.
            [ -d "$skill/evals" ] || git cat-file -e "HEAD^1:$skill/evals" 2>/dev/null || continue
            run=(skillsync eval "$skill" --from "$base" --agent claude --model "$MODEL")
            # One that is unchanged is run only if a skill that it requires has changed.
            if git --literal-pathspecs diff --quiet HEAD^1 HEAD -- "$skill"; then
              "${run[@]}" --dry-run --json | grep '"identical": false' >/dev/null || continue
            fi
            "${run[@]}" --yes || status=1
          done
          exit "$status"

      # Whoever can read the repository can download these, and an agent may have printed the key.
      - name: Keep the transcripts
        if: failure() && vars.KEEP_TRANSCRIPTS == 'true'
        uses: actions/upload-artifact@v4
        with:
          name: transcripts
          path: ${{ runner.temp }}/skillsync/evals
