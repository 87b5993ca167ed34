"""A real Ollama server with a tiny model that writes nonsense. It tests the protocol, not the properties.

It needs `ollama` on PATH, and OLLAMA_TEST_MODEL set to a folder with HuggingFaceTB/SmolLM2-135M-Instruct.
"""

import os
import shutil
import signal
import socket
import subprocess
import time

import pytest

WEIGHTS = os.environ.get("OLLAMA_TEST_MODEL")
pytestmark = [
    pytest.mark.tools,
    pytest.mark.skipif(not (shutil.which("ollama") and WEIGHTS), reason="needs ollama and OLLAMA_TEST_MODEL"),
]
TEMPLATE = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)


@pytest.fixture
def ollama(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    env = {**os.environ, "HOME": str(tmp_path), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    env["OLLAMA_MODELS"] = str(tmp_path / "models")
    # One thread: with more, they spin while waiting for each other, and a busy machine makes no progress.
    parameters = "PARAMETER stop <|im_end|>\nPARAMETER num_thread 1\nPARAMETER seed 1\n"
    (tmp_path / "Modelfile").write_text(f'FROM {WEIGHTS}\nTEMPLATE """{TEMPLATE}"""\n{parameters}')
    quiet = {"env": env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["ollama", "serve"], start_new_session=True, **quiet) as server:
        try:
            while subprocess.run(["ollama", "list"], **quiet).returncode and server.poll() is None:
                time.sleep(0.1)
            subprocess.run(["ollama", "create", "tiny", "-f", tmp_path / "Modelfile"], check=True, **quiet)
            yield f"http://{host}/v1"
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def test_nonsense_neither_blocks_nor_crashes(repo, ollama):
    repo.stage(
        {
            "maths.py": '''
                def double(n: int) -> int:
                    """Twice the number."""
                    return n + n
            '''
        }
    )
    # The cap leaves room for one reply of some 600 tokens: a tiny model may never stop by itself.
    flags = ["--base-url", ollama, "--model", "tiny", "--max-tokens", "1500", "--trace"]
    result = repo.check(*flags, "--budget", "900", timeout=1000)
    assert result.status == 0 and result.verdicts["double"] in ("passed", "review"), result.output
    assert "THINK" in result.stderr and "Traceback" not in result.stderr, result.output
    [usage] = result.json["usage"]
    assert usage["model"] == "tiny" and usage["tokens"] > 0
