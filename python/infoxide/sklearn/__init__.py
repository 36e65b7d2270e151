"""Drop-in replacements for scikit-learn's mutual-information scores."""

from .._extras import needs_extra

with needs_extra("sklearn", "infoxide.sklearn"):
    from ._scores import mutual_info_classif, mutual_info_regression

__all__ = ["mutual_info_classif", "mutual_info_regression"]
