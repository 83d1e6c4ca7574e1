name: Install the locked skills
on: [push, pull_request]
permissions:
  contents: read
jobs:
  install:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false # its token would be sent instead of the registry's
      - name: Install skillsync
        env:
          SKILLSYNC_URL: ${{ vars.SKILLSYNC_URL }}
        run: pipx install "git+$SKILLSYNC_URL"
      - name: Install exactly the lock
        env:
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
          # Turn off any helper that might store the token, then offer it to this registry alone.
          GIT_CONFIG_COUNT: "2"
          GIT_CONFIG_KEY_0: credential.helper
          GIT_CONFIG_VALUE_0: ""
          GIT_CONFIG_KEY_1: credential.${{ vars.REGISTRY_URL }}.helper
          GIT_CONFIG_VALUE_1: '!f() { echo username=ci; echo "password=$REGISTRY_TOKEN"; }; f'
          # Set this variable to the registry's URL once its registry.toml has `allowed_sources`.
          ALLOWED_BY: ${{ vars.ALLOWED_BY }}
        run: |
          if [ -n "$ALLOWED_BY" ]; then skillsync check --allowed-by "$ALLOWED_BY"; fi
          skillsync install --frozen
      # Your own steps follow. They see the skills, and not the token.
