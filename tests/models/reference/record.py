"""Records what transformers computes, for test_importer.py. The tests themselves need no PyTorch.

pip install torch transformers ml_dtypes
PYTHONPATH=tests python tests/models/reference/record.py
"""

import json
import tempfile
from pathlib import Path

import torch
import transformers
from transformers import AutoModelForCausalLM, AutoTokenizer

from models.folders import PROMPT, VARIANTS, write_folder

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTIONS = (
    "What is the capital of France?",
    "Write a Python function that adds two numbers.",
    "Explain in 2 sentences why 1234 + 56 isn't 1,000.",
)


def greedy_replies():
    tokenizer = AutoTokenizer.from_pretrained(REPO)
    model = AutoModelForCausalLM.from_pretrained(REPO, dtype=torch.float32)
    for question in QUESTIONS:
        chat = [{"role": "user", "content": question}]
        inputs = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt"
        )
        prompt = inputs["input_ids"][0].tolist()
        output = model.generate(**inputs, do_sample=False, max_new_tokens=12)[0].tolist()
        yield {"question": question, "prompt": prompt, "reply": output[len(prompt) :]}


def tiny_logits(changes):
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_folder(Path(scratch) / "model", **changes)
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        logits = model(torch.tensor([PROMPT])).logits[0, -1, :24]
    return [round(value, 3) for value in logits.tolist()]


if __name__ == "__main__":
    record = {
        "transformers": transformers.__version__,
        "greedy": list(greedy_replies()),
        "logits": {name: tiny_logits(changes) for name, changes in VARIANTS.items()},
    }
    text = json.dumps(record).replace("], ", "],\n").replace("}, ", "},\n")
    Path(__file__).with_name("transformers.json").write_text(text + "\n")
