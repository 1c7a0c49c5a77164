"""Each faulty test has an `xfail` in suite.yaml."""

import torch


def test_fault_of_an_index():
    torch.ones(1, device="cuda")[torch.tensor([5], device="cuda")]


def test_fault_of_a_stream():
    torch.cuda.set_stream(torch.cuda.Stream())


def test_a_stream_for_a_while():
    with torch.cuda.stream(torch.cuda.Stream()):
        assert torch.ones(3, device="cuda").sum().item() == 3


def test_fault_of_a_read():
    assert torch.empty(1 << 24, device="cuda").mul(0).sum().item() == 0


def test_graphs_and_statistics_work_with_poison():
    x = torch.ones(8, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = torch.empty_like(x).copy_(x * 2)
    graph.replay()
    assert y.sum().item() == 16 and torch.cuda.memory_allocated() > 0
