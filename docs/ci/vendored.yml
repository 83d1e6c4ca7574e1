name: Check the vendored skills
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install skillsync
        env:
          SKILLSYNC_URL: ${{ vars.SKILLSYNC_URL }}
        run: pipx install "git+$SKILLSYNC_URL"
      - name: Require the committed copies to match the lock
        run: skillsync status --check
