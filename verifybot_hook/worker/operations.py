"""What a worker can be asked to do. Each is imported on first use."""

OPERATIONS = {
    "load": "loading:load",
    "survey": "survey:survey",
    "describe": "signatures:describe",
    "record": "recording:record",
    "run": "running:run",
    "replay": "scripts:replay",
}
