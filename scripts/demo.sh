#!/bin/sh
# The main job, with the real commands, in a scratch home that is deleted afterwards.
set -eu

examples=$(cd "$(dirname "$0")/../example-repo" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME CLAUDE_CONFIG_DIR GIT_CONFIG_GLOBAL
unset SKILLSYNC_CONFIG_DIR SKILLSYNC_DATA_DIR SKILLSYNC_CACHE_DIR
export HOME="$scratch"

step() { printf '\n# %s\n' "$*"; }
run() { printf '$ %s\n' "$*"; "$@"; }
become() { git config --global user.name "$1"; git config --global user.email "$2"; }

cd "$scratch"
cp -R "$examples/skills" my-skills
git init --quiet --initial-branch=main project
# An empty repository, which Git reaches by a host's address, stands in for the team's Git host.
git init --quiet --bare --initial-branch=main host/skills.git
git config --global url."$scratch/host/".insteadOf git@git.example.com:acme/

step "Add the team's repository as a registry, and publish a folder of skills to it"
become "Demo Author" author@example.com
run skillsync registry add team git@git.example.com:acme/skills.git
run skillsync publish my-skills -m "Share our first skills"

step "Install two of them in a project"
cd project
run skillsync install code-review release-notes
run ls -A .claude/skills/release-notes .agents/skills

step "A colleague improves one and publishes it again"
become "Demo Colleague" colleague@example.com
printf '\nAsk for a test that fails without the change.\n' >>../my-skills/code-review/SKILL.md
run skillsync publish ../my-skills/code-review --bump minor -m "Ask for a failing test"

step "The project takes the new revision"
run skillsync outdated
run skillsync update
run skillsync status --check

step "Who changed what"
run skillsync log code-review
run skillsync diff code-review@r1 code-review@r2
