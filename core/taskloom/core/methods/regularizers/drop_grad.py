"""DropGrad (Tseng et al. 2020), in its Gaussian form."""

from torch import Tensor

from taskloom.core.methods.regularizers.regularizer import Regularizer
from taskloom.spec import methods


class DropGrad(Regularizer[methods.DropGrad]):
    def inner_gradient(self, gradient: Tensor) -> Tensor:
        if self.noise is None:
            return gradient
        spread = (self.spec.rate / (1 - self.spec.rate)) ** 0.5
        return gradient.addcmul(gradient, self.noise.normal(*gradient.shape), value=spread)
