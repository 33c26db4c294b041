"""The speed baseline: the reference workload in careful eager PyTorch.

It has what an experienced user would write: length-sorted batches, the fused LSTM
encoder, one output projection a batch over the real tokens, fused Adam, inverse-CDF
sampling with an early exit, and sacrebleu for the reward. Needs torch and sacrebleu.

    python torch_mixer.py DATA/multi30k/tok [--bf16] [--device cuda] [--probe]

It times one epoch of cross-entropy, then REINFORCE from that model in two ways:
differentiating the rollout, and sampling first and scoring in a second pass. It prints
one JSON line of sentences a second, in which `reinforce` is the faster way. With --probe
it times a few batches of cross-entropy only.
"""

import argparse
import collections
import json
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
import torch.nn.functional as F
from sacrebleu.metrics import BLEU
from torch import Tensor, nn

PAD, UNK, BOS, EOS = range(4)
WIDTH, DROPOUT, BATCH, MAX_LENGTH = 256, 0.2, 64, 50
SENTENCE_BLEU = BLEU(tokenize="none", smooth_method="add-k", effective_order=True)

Side = list[list[int]]
Tensors = tuple[Tensor, ...]


def read_side(path: Path) -> tuple[Side, int]:
    """Token ids of each line, and the size of the vocabulary of words seen twice."""
    lines = [line.split() for line in path.read_text("utf-8").rstrip("\n").split("\n")]
    counts = collections.Counter(word for line in lines for word in line)
    ids = {w: i for i, w in enumerate((w for w, n in counts.items() if n >= 2), start=4)}
    return [[ids.get(w, UNK) for w in line] + [EOS] for line in lines], len(ids) + 4


def batches(sources: Side, targets: Side, stride: int) -> Iterator[Tensors]:
    """Shuffled batches of like length; every `stride`-th, so the mix of lengths is an epoch's."""
    order = random.sample(range(len(sources)), len(sources))
    order.sort(key=lambda i: (len(targets[i]), len(sources[i])))
    groups = [order[i : i + BATCH] for i in range(0, len(order), BATCH)][stride // 2 :: stride]
    for group in random.sample(groups, len(groups)):
        yield tuple(
            nn.utils.rnn.pad_sequence([torch.tensor(side[i]) for i in group], True, PAD)
            for side in (sources, targets)
        )


class Model(nn.Module):
    """BiLSTM encoder; LSTM decoder with dot-product attention and input feeding; baseline head."""

    def __init__(self, source_size: int, target_counts: Tensor) -> None:
        super().__init__()
        self.source_embedding = nn.Embedding(source_size, WIDTH)
        self.target_embedding = nn.Embedding(len(target_counts), WIDTH)
        for embedding in (self.source_embedding, self.target_embedding):
            nn.init.normal_(embedding.weight, std=0.1)
        self.encoder = nn.LSTM(WIDTH, WIDTH // 2, batch_first=True, bidirectional=True)
        self.keys = nn.Linear(WIDTH, WIDTH, bias=False)
        self.cell = nn.LSTMCell(2 * WIDTH, WIDTH)
        self.combine = nn.Linear(2 * WIDTH, WIDTH)
        self.output = nn.Linear(WIDTH, len(target_counts))
        self.output.bias.data = ((target_counts + 1e-3) / target_counts.sum()).log()
        self.baseline = nn.Linear(WIDTH, 1)
        self.dropout = nn.Dropout(DROPOUT)

    def encode(self, source: Tensor) -> tuple[Tensors, Tensors]:
        embedded = self.dropout(self.source_embedding(source))
        values = F.layer_norm(self.encoder(embedded)[0] + embedded, (WIDTH,))
        keys = self.keys(values) / 4
        zeros = keys.new_zeros(len(source), WIDTH)
        return (keys, values.to(keys.dtype), source == PAD), (zeros, zeros, zeros)

    def step(self, token: Tensor, memory: Tensors, state: Tensors) -> Tensors:
        keys, values, padding = memory
        feed, hidden, cell = state
        inputs = torch.cat([self.dropout(self.target_embedding(token)), feed], -1)
        hidden, cell = self.cell(inputs, (hidden, cell))
        scores = torch.bmm(keys, hidden[:, :, None])[..., 0].masked_fill(padding, -1e9)
        context = torch.bmm(scores.softmax(-1)[:, None], values)[:, 0]
        combined = self.combine(self.dropout(torch.cat([hidden, context], -1)))
        return F.layer_norm(combined, (WIDTH,)), hidden, cell

    def features(self, tokens: Tensor, memory: Tensors, state: Tensors) -> Tensor:
        """Output features under teacher forcing, for the real tokens only."""
        steps = []
        for token in F.pad(tokens[:, :-1], (1, 0), value=BOS).T:
            state = self.step(token, memory, state)
            steps.append(state[0])
        return torch.stack(steps, 1)[tokens != PAD]

    def sample(self, target: Tensor, memory: Tensors, state: Tensors) -> Tensors:
        """Sampled tokens, padded after their end, with their log-probabilities and features."""
        token = torch.full_like(target[:, 0], BOS)
        alive = torch.ones_like(token, dtype=torch.bool)
        steps = []
        for _ in range(min(MAX_LENGTH, target.shape[1] * 3 // 2 + 2)):
            state = self.step(token, memory, state)
            log_probs = self.output(state[0]).float().log_softmax(-1)
            cumulative = log_probs.detach().exp().cumsum(-1)
            total = cumulative[:, -1:]
            token = torch.searchsorted(cumulative, torch.rand_like(total) * total)[:, 0] * alive
            steps.append((token, log_probs.gather(1, token[:, None])[:, 0], state[0]))
            alive = alive & (token != EOS)
            if not alive.any():
                break
        return tuple(torch.stack(part, 1) for part in zip(*steps, strict=True))


def as_text(ids: list[int]) -> str:
    return " ".join(str(i) for i in ids if i not in (PAD, EOS))


def xent(model: Model, source: Tensor, target: Tensor) -> tuple[Tensor, int]:
    logits = model.output(model.features(target, *model.encode(source)))
    return F.cross_entropy(logits.float(), target[target != PAD]), target.shape[1]


def policy_loss(
    model: Model, tokens: Tensor, target: Tensor, log_prob: Tensor, features: Tensor
) -> tuple[Tensor, int]:
    pairs = zip(tokens.tolist(), target.tolist(), strict=True)
    scores = [SENTENCE_BLEU.sentence_score(as_text(h), [as_text(r)]).score for h, r in pairs]
    reward = (log_prob.new_tensor(scores)[:, None] / 100).expand_as(tokens)[tokens != PAD]
    advantage = reward - model.baseline(features.detach())[:, 0].float()
    loss = (advantage**2 - advantage.detach() * log_prob).sum() / (target != PAD).sum()
    return loss, tokens.shape[1]


def reinforce_one_pass(model: Model, source: Tensor, target: Tensor) -> tuple[Tensor, int]:
    tokens, log_prob, features = model.sample(target, *model.encode(source))
    return policy_loss(model, tokens, target, log_prob[tokens != PAD], features[tokens != PAD])


def reinforce_two_pass(model: Model, source: Tensor, target: Tensor) -> tuple[Tensor, int]:
    """Draws fresh dropout masks for the second pass: the same work, a slightly biased gradient."""
    encoded = model.encode(source)
    with torch.no_grad():
        tokens = model.sample(target, *encoded)[0]
    torch.clear_autocast_cache()  # its weights were cast without a gradient
    features = model.features(tokens, *encoded)
    logits = model.output(features).float()
    log_prob = -F.cross_entropy(logits, tokens[tokens != PAD], reduction="none")
    return policy_loss(model, tokens, target, log_prob, features)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train.de and train.en")
    parser.add_argument("--bf16", action="store_true")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--probe", action="store_true")
    args = parser.parse_args()

    random.seed(0)
    torch.manual_seed(0)
    sources, source_size = read_side(args.folder / "train.de")
    targets, _ = read_side(args.folder / "train.en")
    counts = torch.tensor([token for line in targets for token in line]).bincount().float()
    model = Model(source_size, counts).to(args.device)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)

    def train(loss_of: Callable[..., tuple[Tensor, int]], rate: float, stride: int) -> list[float]:
        """Sentences a second, and mean decoder steps a batch."""
        optimizer.param_groups[0]["lr"] = rate
        sentences, lengths, start = 0, [], time.perf_counter()
        for source, target in batches(sources, targets, stride):
            with torch.autocast(args.device, torch.bfloat16, enabled=args.bf16):
                loss, length = loss_of(model, source.to(args.device), target.to(args.device))
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            sentences += len(source)
            lengths.append(length)
        loss.item()  # waits for the device
        seconds = time.perf_counter() - start
        return [round(sentences / seconds, 1), round(sum(lengths) / len(lengths), 1)]

    if args.probe:
        train(xent, 1e-5, 450)  # warm-up
        print(json.dumps({"xent": train(xent, 1e-5, 150)[0]}))
        return

    result: dict[str, float] = {}
    for loss_of, rate, stride in (
        (xent, 2e-3, 1),
        (reinforce_one_pass, 1e-5, 5),
        (reinforce_two_pass, 1e-5, 5),
    ):
        train(loss_of, 1e-5, 60)  # warm-up
        name = loss_of.__name__
        result[name], result[f"{name}_steps"] = train(loss_of, rate, stride)
    result["reinforce"] = max(result["reinforce_one_pass"], result["reinforce_two_pass"])
    print(json.dumps(result))


if __name__ == "__main__":
    main()
