import pytest

CELL = """
import leadline as ll

def make(offset):
    return lambda x: offset

print(ll.bayes_optimize(make(0.25), [(0, 1)], n_calls=3, workers=2, surrogate="random").fun)
"""


def test_a_notebooks_closure_runs_on_workers_under_a_bar(tmp_path, monkeypatch):
    pytest.importorskip("ipykernel")
    from jupyter_client.manager import run_kernel

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shown = []
    with run_kernel(cwd=str(tmp_path)) as kernel:
        reply = kernel.execute_interactive(
            CELL, output_hook=lambda message: shown.append(message["content"]), timeout=120
        )
    assert reply["content"]["status"] == "ok", reply["content"]
    assert "".join(content.get("text", "") for content in shown) == "0.25\n"
    bars = [content["data"].get("text/html") for content in shown if "data" in content]
    assert '<progress value="3" max="3">' in bars[-1] and "best value 0.25" in bars[-1]
