- id: validate
  name: skillsync validate
  description: Check every skill in the repository as `skillsync publish` would.
  entry: skillsync validate
  language: python
  # Any file can break a skill, and so can deleting one, which pre-commit does not list.
  pass_filenames: false
  always_run: true
