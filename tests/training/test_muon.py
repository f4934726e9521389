import pytest
import torch

from watermark_lab.training.muon import Muon, orthogonalised


@pytest.mark.parametrize("shape", [(32, 288), (96, 24), (64, 64)])
def test_orthogonalising_keeps_the_directions_and_evens_their_sizes(shape):
    left, _, right = torch.linalg.svd(torch.randn(shape, generator=torch.Generator().manual_seed(0)), False)
    sizes = left.T @ orthogonalised(left * torch.logspace(-4, -6, min(shape)) @ right) @ right.T
    assert sizes.diag().min() > 0.6 and sizes.diag().max() < 1.25
    assert (sizes - sizes.diag().diag()).abs().max() < 0.02


def test_a_gradient_of_low_or_no_rank_stays_bounded():
    assert not orthogonalised(torch.zeros(32, 64)).any()
    assert torch.linalg.matrix_norm(orthogonalised(torch.ones(256, 2304)), 2) < 1.25


def test_kernels_and_biases_both_learn():
    torch.manual_seed(0)
    teacher, student = torch.nn.Conv2d(8, 32, 3), torch.nn.Conv2d(8, 32, 3).to(memory_format=torch.channels_last)
    optimiser = Muon(student.parameters(), lr=5e-3, weight_decay=0)
    for image in torch.randn(200, 4, 8, 8, 8):
        optimiser.zero_grad()
        (student(image) - teacher(image).detach()).square().mean().backward()
        optimiser.step()
    torch.testing.assert_close(student.state_dict(), teacher.state_dict(), rtol=0, atol=0.02)
    assert "momentum" in optimiser.state[student.weight] and "exp_avg" in optimiser.state[student.bias]
