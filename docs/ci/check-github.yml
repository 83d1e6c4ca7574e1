# Judges each pull request by the registry's roles. Save it in .github/workflows/, and make
# `skillsync-check` a required check.
#
# Set the repository variable SKILLSYNC_URL to skillsync's Git URL, pinned to a commit:
# https://HOST/OWNER/skillsync.git@COMMIT
#
# A review starts a new run. If the run from before the approval still shows as failed, run it
# again: it reads the reviews afresh.
name: skillsync

on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  pull_request_review:
    types: [submitted, dismissed]

permissions:
  contents: read
  pull-requests: read

jobs:
  skillsync-check:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash # named, so that a failure inside a pipe fails the step
    steps:
      - name: Install skillsync
        env:
          SKILLSYNC_URL: ${{ vars.SKILLSYNC_URL }}
        run: pipx install "git+${SKILLSYNC_URL:?set this repository variable}"

      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false

      - name: Judge the change
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          AUTHOR: ${{ github.event.pull_request.user.login }}
          BASE: ${{ github.event.pull_request.base.ref }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
        run: |
          # Reviews come oldest first. Each person's last verdict counts, if it is of this commit.
          gh api --paginate "repos/$GITHUB_REPOSITORY/pulls/$NUMBER/reviews" |
            jq --raw-output --slurp --arg commit "$COMMIT" '
              add
              | map(select(.user and .state != "COMMENTED" and .state != "PENDING"))
              | group_by(.user.login)[] | last
              | select(.state == "APPROVED" and .commit_id == $commit)
              | "--approved-by=" + .user.login' >"$RUNNER_TEMP/approvers"
          mapfile -t approvers <"$RUNNER_TEMP/approvers"
          skillsync check --base "refs/remotes/origin/$BASE" --as "$AUTHOR" "${approvers[@]}"
