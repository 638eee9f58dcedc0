#!/usr/bin/env python3
"""Train samples/digits.net, and write its weights and its test data beside it.

It needs torch, scikit-learn and safetensors. The data is the copy in scikit-learn of "Optical Recognition of
Handwritten Digits", by E. Alpaydin and C. Kaynak (1998), from the UCI Machine Learning Repository, under CC BY 4.0.
"""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from sklearn.datasets import load_digits
from torch import nn

SAMPLES = Path(__file__).resolve().parent.parent / "samples"
EPOCHS, BATCH = 30, 64


def network() -> nn.Sequential:
    """The layers of digits.net, in its order: netc binds the keys of an nn.Sequential by position."""
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(512, 32),
        nn.ReLU(),
        nn.Linear(32, 10),
    )


def train(model: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=EPOCHS * -(-len(images) // BATCH))
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(images)).split(BATCH):
            noisy = images[rows] + torch.randn_like(images[rows])
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(noisy), labels[rows], label_smoothing=0.1).backward()
            optimizer.step()
            schedule.step()


def main() -> None:
    torch.manual_seed(0)
    digits = load_digits()
    images = torch.tensor(digits.images[:, None], dtype=torch.float32)
    labels = torch.tensor(digits.target)
    order = torch.randperm(len(images))
    held_out, seen = order[: len(order) // 4], order[len(order) // 4 :]

    model = network()
    train(model, images[seen], labels[seen])
    right = int((model(images[held_out]).argmax(1) == labels[held_out]).sum())
    print(f"{right} of {len(held_out)} held-out digits are right")

    save_file(model.state_dict(), SAMPLES / "digits.safetensors")
    np.save(SAMPLES / "digits-images.npy", images[held_out].numpy().astype(np.uint8))
    np.save(SAMPLES / "digits-labels.npy", labels[held_out].numpy().astype(np.uint8))


if __name__ == "__main__":
    main()
