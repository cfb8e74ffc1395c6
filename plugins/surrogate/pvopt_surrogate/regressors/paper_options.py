"""The shape and options of the paper's network, which prediction and training share."""

from pydantic import Field

from pvopt_surrogate.regressors.base import Network

WIDTHS = (256, 256, 128)
NORM_EPSILON = 1e-5


class PaperOptions(Network):
    """How the network is trained."""

    folds: int = Field(5, ge=2, le=20, description="Folds; the one that validates best is kept.")
    batch_size: int = Field(128, ge=4, description="Rows in a step. The paper gives none.")
    max_epochs: int = Field(500, ge=1, description="A limit, if a fold never stops early.")
