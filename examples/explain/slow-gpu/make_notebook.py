"""Prints a made-up executed notebook whose five Keras epochs take that many seconds each."""

import json
import sys
from datetime import datetime, timedelta

seconds = int(sys.argv[1])
lines = []
for epoch, loss in enumerate([0.5012, 0.3321, 0.2874, 0.2590, 0.2381], start=1):
    lines.append(f"Epoch {epoch}/5\n")
    lines.append(f"469/469 - {seconds}s - loss: {loss:.4f} - accuracy: {1 - loss / 3:.4f}\n")

start = datetime(2024, 3, 1, 10)
end = start + timedelta(seconds=5 * seconds)
times = {
    "iopub.execute_input": f"{start.isoformat()}Z",
    "shell.execute_reply": f"{end.isoformat()}Z",
}
cell = {
    "cell_type": "code",
    "execution_count": 1,
    "metadata": {"execution": times},
    "source": ["model.fit(images, labels, epochs=5, verbose=2)  # made up by the example"],
    "outputs": [{"output_type": "stream", "name": "stdout", "text": lines}],
}
print(json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1))
