name: Propose upstream's changes to our forks
on:
  schedule:
    - cron: "43 5 * * 1"
  workflow_dispatch:
permissions: {}
concurrency: fork-updates
jobs:
  update:
    runs-on: ubuntu-latest
    steps:
      - name: Install skillsync
        env:
          SKILLSYNC_URL: ${{ vars.SKILLSYNC_URL }}
        run: pipx install "git+$SKILLSYNC_URL"
      - name: Propose each update
        env:
          REGISTRY_URL: ${{ vars.REGISTRY_URL }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
          GIT_AUTHOR_NAME: skillsync
          GIT_AUTHOR_EMAIL: skillsync@example.com
          GIT_COMMITTER_NAME: skillsync
          GIT_COMMITTER_EMAIL: skillsync@example.com
          # Turn off any helper that might store the token, then offer it to this registry alone.
          GIT_CONFIG_COUNT: "2"
          GIT_CONFIG_KEY_0: credential.helper
          GIT_CONFIG_VALUE_0: ""
          GIT_CONFIG_KEY_1: credential.${{ vars.REGISTRY_URL }}.helper
          GIT_CONFIG_VALUE_1: '!f() { echo username=ci; echo "password=$REGISTRY_TOKEN"; }; f'
        run: skillsync fork --update --propose --to "$REGISTRY_URL"
