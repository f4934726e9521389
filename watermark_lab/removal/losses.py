"""The terms that a remover is trained with."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from watermark_lab.errors import InputError
from watermark_lab.nn.backbone import pretrained_backbone
from watermark_lab.nn.layers import IMAGENET_STD, Normalize
from watermark_lab.removal.published_losses import PUBLISHED
from watermark_lab.training.terms import Term

# The original VGG took pixels in 0..255, undivided by their spread. Only on features of that size does Cheng et al.'s
# α = 1e-6 matter; on timm's it would give the perceptual term 0.004% of the loss.
_ORIGINAL_VGG_SCALE = 255 * sum(IMAGENET_STD) / 3
_RELU2_2 = 8
# Errors below this MSE (45 dB) no longer count by their logarithm.
_NEGLIGIBLE_MSE = 3e-5
_DRAFT_WEIGHT = 0.3  # of a matte that the network goes on to refine
_MASK_WEIGHT, _ALPHA_WEIGHT, _BLEND_WEIGHT = 3, 10, 20
_DICE_SMOOTHING = 20  # pixels, so that a crop with hardly any mark does not dominate


class RemovalLoss(nn.Module):
    """Each number weighs one term, and 0 leaves it out. `alpha` weighs the `perceptual` term, if there is one.

    L1 and the perceptual term are Cheng et al.'s (2018). `published` adds the whole loss of the baseline of that name.
    `terms` are the user's own, by name.
    """

    def __init__(
        self,
        l1: float = 1.0,
        alpha: float = 0.0,
        log_mse: float = 0.0,
        matte: float = 0.0,
        pretrained: bool = True,
        perceptual: bool = True,
        terms: Mapping[str, Term] | None = None,
        published: str | None = None,
    ) -> None:
        super().__init__()
        alpha *= perceptual
        if min(l1, alpha, log_mse, matte) < 0 or not any((l1, alpha, log_mse, matte, terms, published)):
            raise InputError("the loss needs a positive weight, and no negative one")
        self.l1, self.alpha, self.log_mse, self.matte = l1, alpha, log_mse, matte
        self.terms = nn.ModuleDict(terms)
        if published and published not in PUBLISHED:
            raise InputError(f"loss.published is one of {', '.join(PUBLISHED)}, not {published!r}")
        self.published = PUBLISHED[published](pretrained) if published else None
        if alpha:
            vgg = pretrained_backbone("vgg16.tv_in1k", pretrained, features_only=True, out_indices=(1,))
            self.features = nn.Sequential(Normalize(), *list(vgg.children())[: _RELU2_2 + 1]).requires_grad_(False)

    def forward(self, output: dict[str, Tensor], truth: dict[str, Tensor]) -> dict[str, Tensor]:
        image, clean = output["image"], truth["clean"]
        terms: dict[str, Tensor] = {}
        if self.published is not None:
            if not self.published.outputs <= output.keys():
                raise InputError("loss.published is the loss of another model than this one")
            terms |= self.published(output, truth)
        if self.l1:
            terms["l1"] = self.l1 * F.l1_loss(image, clean)
        if self.alpha:
            # Not `mse_loss`, whose gradient leaves channels-last and slows the way back through VGG.
            distance = (self.features(image) - self.features(clean)).square().mean(dtype=torch.float32)
            terms["perceptual"] = self.alpha * _ORIGINAL_VGG_SCALE**2 * distance
        if self.log_mse:  # PSNR, as it is scored: every picture counts alike, however faint its mark.
            error = (image - clean).square().mean(dim=(1, 2, 3))
            terms["log_mse"] = self.log_mse * (error / _NEGLIGIBLE_MSE).log1p().mean()
        if self.matte:
            if not {"mask_logits", "alpha", "colour"} <= output.keys():
                raise InputError("loss.matte needs a model that predicts a matte, such as model=matte_net")
            terms |= {name: self.matte * term for name, term in _matte_terms(output, truth).items()}
            if draft := {name.removeprefix("draft_"): output[name] for name in output if name.startswith("draft_")}:
                terms["draft"] = _DRAFT_WEIGHT * self.matte * torch.stack([*_matte_terms(draft, truth).values()]).sum()
        for name, term in self.terms.items():
            if name in terms:
                raise InputError(f"the loss already has a term named {name}; give yours another name")
            terms[name] = term(image.float(), clean, output=output, batch=truth)
        return terms


def _matte_terms(output: dict[str, Tensor], truth: dict[str, Tensor]) -> dict[str, Tensor]:
    mask, found = truth["mask"], output["mask_logits"].sigmoid()
    squares = [x.sum(dim=(1, 2, 3)) for x in ((found - mask).square(), found.square() + mask.square())]
    blended_again = truth["clean"].lerp(output["colour"], output["alpha"])
    return {
        "mask": _MASK_WEIGHT * F.binary_cross_entropy_with_logits(output["mask_logits"], mask),
        "dice": (squares[0] / (squares[1] + _DICE_SMOOTHING)).mean(),
        "alpha": _ALPHA_WEIGHT * F.l1_loss(output["alpha"], truth["alpha"]),
        "blend": _BLEND_WEIGHT * F.l1_loss(blended_again, truth["marked"]),
    }
