"""The training loop that the benchmark watches."""

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
# Threads that wait for each other would spin, and that would count as work.
torch.set_num_threads(1)
images = TensorDataset(torch.randn(2048, 3, 32, 32), torch.randint(10, (2048,)))
loader = DataLoader(images, batch_size=64, shuffle=True, num_workers=4)
model = nn.Sequential(
    nn.Conv2d(3, 32, 3, padding=1),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Conv2d(32, 64, 3, padding=1),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Flatten(),
    nn.Linear(64 * 8 * 8, 10),
)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for epoch in range(3):
    for step, (batch, labels) in enumerate(loader):
        loss = nn.functional.cross_entropy(model(batch), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"epoch {epoch} step {step} loss {loss.item():.3f}", flush=True)
