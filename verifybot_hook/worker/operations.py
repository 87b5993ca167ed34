"""What a worker can be asked to do. Each is imported on first use."""

OPERATIONS = {
    "load": "importing:load",
    "survey": "survey:survey",
    "describe": "signatures:describe",
    "record": "recording:record",
    "run": "running:run",
    "replay": "scripts:replay",
    "run_given": "hypothesis_tests:run",
    "explain_given": "hypothesis_tests:explain",
    "contradict_given": "hypothesis_tests:contradicted",
    "swap_code": "mutant_trials:swap",
    "check_passes": "mutant_trials:passes",
    "run_cases": "cases:run",
    "screen_edits": "cases:screen",
}
