"""Times a loop in turns with another copy of itself, so that both meet the same machine.

    turns.py WORK MINE THEIRS

Rank 0 waits for a byte in the pipe MINE, and passes it on to THEIRS when its turn is over.
"""

import os
import sys
import time

import torch
import torch.distributed as dist

TURNS = 31
# rankle reads the memory at each of a job's first 64 steps, and then only a few times a second.
WARM_UP = 64
work, mine, theirs = sys.argv[1:4]
mine, theirs = os.open(mine, os.O_RDWR), os.open(theirs, os.O_RDWR)
samples = {}


def report(line):
    # One write, so that no other process's output lands inside the line.
    if os.environ["RANK"] == "0":
        os.write(1, f"{line}\n".encode())


def begin_turn():
    if dist.get_rank() == 0:
        os.read(mine, 1)
    if dist.get_world_size() > 1:
        dist.barrier(group=on_host)


def end_turn():
    if dist.get_rank() == 0:
        os.write(theirs, b".")


def measure(accel, turns, **loops):
    for turn in range(turns):
        begin_turn()
        for name, (call, count) in loops.items():
            for _ in range(1 if turn else WARM_UP):
                call()
            accel.synchronize()
            began = time.perf_counter()
            for _ in range(count):
                call()
            accel.synchronize()
            samples.setdefault(name, []).append((time.perf_counter() - began) / count)
        end_turn()


def join_on_gpu():
    global on_host
    # The ranks share the first GPU, which NCCL accepts of ranks that seem to be on two hosts.
    os.environ.update(NCCL_HOSTID=os.environ["RANK"], NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    kind = os.environ["RANKLE_BENCH_DEVICE"]
    getattr(torch, kind).set_device(0)
    dist.init_process_group(dist.Backend.default_device_backend_map[kind])
    on_host = dist.new_group(backend="gloo")
    return kind, getattr(torch, kind)


def all_reduce():
    kind, accel = join_on_gpu()
    x = torch.ones(1024, device=kind)
    blocking, waited = lambda: dist.all_reduce(x), lambda: dist.all_reduce(x, async_op=True).wait()
    # NCCL's watchdog goes over the calls every 100 ms. A shorter turn would meet it or miss it by chance.
    measure(accel, 15, blocking=(blocking, 10_000), waited=(waited, 10_000))


def llama(width, between, heads, words, batch, steps):
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
    from transformers import LlamaConfig, LlamaForCausalLM

    kind, accel = join_on_gpu()
    shape = {"hidden_size": width, "intermediate_size": between, "num_attention_heads": heads}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=words, num_hidden_layers=4, **shape)).to(kind)
    for part in [*model.model.layers, model]:
        fully_shard(part, mp_policy=MixedPrecisionPolicy(param_dtype=torch.bfloat16))
    optimizer, ids = torch.optim.AdamW(model.parameters()), torch.randint(words, batch, device=kind)

    def step():
        model(input_ids=ids, labels=ids).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    measure(accel, 19, step=(step, steps))
    report(f"peak {accel.max_memory_allocated() >> 20} MiB")


def healthy():
    global on_host
    sys.path.insert(0, os.getcwd())
    from minilm import config, data, loop, utils

    steps, began = 40, 0.0
    sys.argv[1:] = ["--out", os.environ["TMPDIR"], "--set", f"samples={4 * (steps * TURNS + 1)}"]
    cfg, (_, _, log) = config.parse(), utils.setup()
    on_host = dist.new_group()

    def after_step(step, **_):
        nonlocal began
        if step and step % steps == 0:
            samples.setdefault("step", []).append((time.perf_counter() - began) / steps)
            end_turn()
        if step < steps * TURNS and step % steps == 0:
            begin_turn()
            began = time.perf_counter()

    loop.train(cfg, data.loader(cfg), log, after_step=after_step)


{
    "all_reduce": all_reduce,
    "width256": lambda: llama(256, 512, 4, 1024, (4, 128), 5),
    "width512": lambda: llama(512, 1376, 8, 4096, (8, 512), 5),
    "width1024": lambda: llama(1024, 2816, 16, 8192, (8, 512), 4),
    "healthy": healthy,
}[work]()
for name, seconds in samples.items():
    report(f"turns {name} {' '.join(map(str, seconds))}")
if dist.is_initialized():
    dist.destroy_process_group()
