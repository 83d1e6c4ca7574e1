name: Propose skill updates
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
permissions:
  contents: write
  pull-requests: write
concurrency: skill-updates
jobs:
  update:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false # its token would be sent instead of the registry's
      - name: Install skillsync
        env:
          SKILLSYNC_URL: ${{ vars.SKILLSYNC_URL }}
        run: pipx install "git+$SKILLSYNC_URL"
      - name: Update the lock
        env:
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
          # Turn off any helper that might store the token, then offer it to this registry alone.
          GIT_CONFIG_COUNT: "2"
          GIT_CONFIG_KEY_0: credential.helper
          GIT_CONFIG_VALUE_0: ""
          GIT_CONFIG_KEY_1: credential.${{ vars.REGISTRY_URL }}.helper
          GIT_CONFIG_VALUE_1: '!f() { echo username=ci; echo "password=$REGISTRY_TOKEN"; }; f'
        run: skillsync update
      - name: Open or refresh the pull request
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: skillsync/update
        run: |
          git add --all # the lock, and the copies if they are vendored
          if git diff --cached --quiet; then exit 0; fi
          git switch --create "$BRANCH"
          git -c user.name=skillsync -c user.email=skillsync@example.com commit -m "Update skills"
          git -c credential.helper= -c credential.helper='!gh auth git-credential' \
            push --force origin "$BRANCH"
          open=$(gh pr list --head "$BRANCH" --json number --jq length)
          if [ "$open" = 0 ]; then
            gh pr create --head "$BRANCH" --title "Update skills" \
              --body "Moves skillsync.lock to the newest that skillsync.toml allows."
          fi
