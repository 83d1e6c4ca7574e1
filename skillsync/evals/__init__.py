"""Running a skill's evals: a candidate and a baseline, case by case, through an agent."""
