"""Drop-in replacements for scikit-learn's mutual-information scores."""

from .._extras import needs_extra

with needs_extra("sklearn", "infoxide.sklearn"):
    from ._scores import mutual_info_classif, mutual_info_regression
    from ._selector import MutualInfoSelector

__all__ = ["MutualInfoSelector", "mutual_info_classif", "mutual_info_regression"]
